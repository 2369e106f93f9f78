"""Warehouses that earlier releases wrote. Those under formats/ are never regenerated.

Format 1 holds two synthetic GPU ranks and one recorded CPU trace. The figures come from their JSON.
"""

import shutil
from pathlib import Path

import duckdb
import pytest

import tracewh
from tests.traces import rows, value
from tracewh.query.library import Library

pytestmark = pytest.mark.slow

FORMATS = Path(__file__).with_name("formats")
DEVICE_TIME = "SELECT run, rank, sum(total_ns) FROM kernel_breakdown GROUP BY ALL ORDER BY ALL"


def test_format_1_opens_with_unchanged_figures(tmp_path, examples):
    db = tracewh.open(shutil.copytree(FORMATS / "1", tmp_path / "warehouse"))
    device_time = [("gpu", 0, 242_467_268), ("gpu", 1, 210_728_985)]

    assert rows(db, DEVICE_TIME) == device_time
    with duckdb.connect(db.catalog, read_only=True) as shell:
        assert shell.sql(DEVICE_TIME).fetchall() == device_time
    assert value(db, "SELECT sum(self_ns) FROM op_tree_of('cpu', 0)") == 10_201_136
    counts = ", ".join(f"(SELECT count(*) FROM {table})" for table in ("events", "flows", "frames"))
    [(events, flows, frames)] = rows(db, f"SELECT {counts}")
    assert (events + flows + frames, frames) == (1569 + 2 * 1471, 818)
    for entry in Library().describe():
        if entry.kind != "macro":
            assert db.view(entry.name).column_names == [column.name for column in entry.columns]

    tracewh.ingest(examples / "balanced", db.path)
    assert rows(db, DEVICE_TIME)[-2:] == device_time
