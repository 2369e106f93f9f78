"""What tracewh says of the examples, so that no change to it goes unseen."""

import hashlib

import pytest

from tests import snapshots
from tests.cli_support import output

pytestmark = pytest.mark.slow

RUNS = ["balanced", "ddp_straggler", "serving", "slow_kernel_skewed", "transformer"]


@pytest.fixture(scope="module")
def ingested(example):
    return example(".")


@pytest.mark.parametrize(
    "words",
    [
        *(f"analyze --run {run}" for run in RUNS),
        "analyze",
        "diff balanced slow_kernel_skewed",
        "diff transformer transformer --by module",
    ],
)
def test_a_command_prints_what_it_did(ingested, words):
    printed = output(*words.split(), cwd=ingested.path.parent)

    name = "-".join(word for word in words.split() if not word.startswith("--"))
    snapshots.assert_as_recorded(f"{name}.txt", printed)


def digest(table):
    """Threads sum floats in any order, so their last digits do not count."""
    columns = (column.to_pylist() for column in table.columns)
    rows = (
        [f"{cell:.6g}" if isinstance(cell, float) else cell for cell in row]
        for row in zip(*columns, strict=True)
    )
    return hashlib.sha256("\n".join(sorted(map(repr, rows))).encode()).hexdigest()[:12]


def test_every_view_has_the_rows_that_it_had(ingested):
    names = {row["name"] for row in ingested.views().to_pylist() if row["kind"] == "view"}

    tables = {name: ingested.view(name) for name in sorted(names)}

    lines = (f"{name} {table.num_rows} {digest(table)}\n" for name, table in tables.items())
    snapshots.assert_as_recorded("view-rows.txt", "".join(lines))
