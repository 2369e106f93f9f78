"""The memory cap: where it comes from, and what is done within it."""

import json
import tempfile

import pytest

import tracewh
from tests import cli_support
from tests.cli_support import error, output, run
from tests.traces import value
from tracewh import memory

LIMIT = "SELECT parse_formatted_bytes(current_setting('memory_limit'))"
SORT = (
    "SELECT count(*) FROM (SELECT md5(range::VARCHAR) m FROM range(6_000_000) ORDER BY m OFFSET 1)"
)


@pytest.fixture
def container(tmp_path, monkeypatch):
    def make(membership, **limits):
        (tmp_path / "cgroup").write_text(membership)
        for name, text in limits.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        memory._of_system.cache_clear()

    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.delenv(memory.VARIABLE, raising=False)
    yield make
    memory._of_system.cache_clear()


@pytest.mark.parametrize(
    ("membership", "limits", "expected"),
    [
        ("0::/\n", {"memory.max": "900000000\n"}, 9 * 10**8),
        (
            "0::/job/step\n",
            {"job/step/memory.max": "max", "job/memory.max": "800000000"},
            8 * 10**8,
        ),
        ("4:memory:/docker/a\n3:cpu:/\n", {"memory/memory.limit_in_bytes": "700000000"}, 7 * 10**8),
        ("4:memory:/\n", {"memory/memory.limit_in_bytes": str(2**63 - 4096)}, None),
        ("0::/\n", {"memory.max": "max"}, None),
    ],
)
def test_a_containers_limit_is_the_default(container, membership, limits, expected):
    container(membership, **limits)

    assert (memory.cap() and memory.cap().size) == expected


def test_the_lower_limit_holds_and_bounds_the_jobs(container, monkeypatch):
    container("0::/\n", **{"memory.max": "900000000"})
    monkeypatch.setenv(memory.VARIABLE, "64GB")
    assert (memory.cap().origin, memory.at_most(16, 200_000_000)) == ("the container", 3)
    monkeypatch.setenv(memory.VARIABLE, "300MB")
    assert (memory.cap().size, memory.at_most(16, 200_000_000)) == (3 * 10**8, 1)


@pytest.mark.slow
def test_sql_keeps_to_the_cap_and_spills_where_it_cleans_up(example, tmp_path):
    for name in ("here", "temporary"):
        (tmp_path / name).mkdir()
    options = {"cwd": tmp_path / "here", "TMPDIR": str(tmp_path / "temporary")}
    words = "sql", f"SELECT ({SORT}) AS n, current_setting('temp_directory') AS folder"

    [row] = cli_support.rows("--memory", "500MB", *words, "-w", example("balanced").path, **options)

    assert row["n"] == 5_999_999
    assert row["folder"].startswith(options["TMPDIR"])
    assert list(tmp_path.glob("*/*")) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "query", ["SELECT len(list(range)) FROM range(200_000_000)", "FROM range(200_000_000)"]
)
def test_what_cannot_fit_gets_one_line(example, query):
    result = cli_support.cli("sql", query, "-w", example("balanced").path, TRACEWH_MEMORY="400MB")

    assert "not enough memory for this within the 0.4 GB" in cli_support.error(result)


@pytest.mark.slow
@pytest.mark.parametrize("size", ["lots", "10MB", "-1GB", ""])
def test_a_size_that_cannot_be_is_wrong_usage(size):
    result = cli_support.cli("runs", "--memory", size)

    assert result.returncode == 2
    assert "memory" in result.stderr.splitlines()[-1]


@pytest.mark.slow
def test_python_keeps_to_the_cap_too(example, monkeypatch, tmp_path):
    monkeypatch.setenv(memory.VARIABLE, "1GB")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    assert value(tracewh.open(example("balanced").path), LIMIT) < 10**9 - memory.OWN_BYTES


@pytest.mark.slow
def test_a_tight_cap_changes_no_figure(examples, tmp_path):
    def analyzed(name, *options):
        where = ("-w", tmp_path / name, "--format", "json", *options)
        [found] = json.loads(output("analyze", examples / "slow_kernel_skewed", *where))
        return found, output("show", "gpu_gaps", *where)

    (tight, tight_gaps), (free, gaps) = analyzed("tight", "--memory", "700MB"), analyzed("free")

    assert (tight["plan"], tight["health"], tight_gaps) == (free["plan"], free["health"], gaps)
    assert free["plan"] and json.loads(gaps)


@pytest.mark.slow
def test_too_low_a_ulimit_gets_one_line(examples, tmp_path):
    script = 'ulimit -v 600000; exec tracewh ingest "$0" -w "$1"'

    assert "ulimit" in error(run("bash", "-c", script, examples / "balanced", tmp_path / "w"))
