"""What holds for each view under sql/, whatever it computes."""

import gzip
import json

import duckdb
import pytest

import tracewh
from tests.traces import call, kernel, op, rows, step, write_trace
from tracewh.query.library import Library

pytestmark = pytest.mark.slow

LIBRARY = Library()
ENTRIES = [entry for entry in Library().describe() if entry.kind != "macro"]
PARTITIONED = [
    entry.name for entry in ENTRIES if [c.name for c in entry.columns[:2]] == ["run", "rank"]
]
RECURSIVE = {"op_tree"}


@pytest.fixture(scope="module")
def several_runs(examples, tmp_path_factory):
    """Two runs of two ranks, in which every table has rows."""
    folder = tmp_path_factory.mktemp("several")
    entries = []
    for example in ("transformer/trace.json.gz", "slow_kernel_skewed/rank-0.pt.trace.json.gz"):
        entries += json.loads(gzip.decompress((examples / example).read_bytes()))["traceEvents"]
    for run in ("wanted", "other"):
        for rank in range(2):
            write_trace(folder / "in" / run / f"{rank}.json", entries, rank=rank)
    return tracewh.ingest(folder / "in", folder / "warehouse").path


def files_per_scan(root, query):
    """Return how many files the widest Parquet scan reads, from Python and in the shell."""

    def scans(node):
        if node.get("extra_info", {}).get("Function") == "READ_PARQUET":
            yield int(node["extra_info"].get("Scanning Files", "4/4").split("/")[0])
        for child in node["children"]:
            yield from scans(child)

    explain = f"EXPLAIN (FORMAT json) {query}"
    with duckdb.connect(tracewh.open(root).catalog, read_only=True) as shell:
        plans = [rows(tracewh.open(root), explain)[0][1], shell.execute(explain).fetchone()[1]]
    return [max(scans({"children": json.loads(plan)})) for plan in plans]


@pytest.mark.parametrize("view", sorted(set(PARTITIONED) - RECURSIVE))
def test_a_filter_reads_only_that_ranks_files(several_runs, view):
    files = 2 if LIBRARY.scope_of(view) == "run" else 1

    query = f"FROM {view} WHERE run = 'wanted' AND rank = 1"

    assert files_per_scan(several_runs, query) == [files, files]


def test_all_files_are_read_without_a_filter(several_runs):
    assert files_per_scan(several_runs, "FROM temporal_breakdown") == [4, 4]


def test_the_tree_macro_reads_only_one_rank(several_runs):
    assert files_per_scan(several_runs, "FROM op_tree_of('wanted', 1)") == [1, 1]


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
def test_the_header_gives_the_real_columns(several_runs, entry):
    described = tracewh.open(several_runs).sql(f"DESCRIBE {entry.name}").to_pylist()

    assert entry.doc
    assert [(row["column_name"], row["column_type"]) for row in described] == [
        (column.name, column.type) for column in entry.columns
    ]


@pytest.mark.parametrize(
    ("entries", "filled"),
    [
        ([op("aten::add", 10, 5)], {"op_tree", "op_breakdown"}),
        ([kernel("gemm", 10, 5)], {"gpu_events", "temporal_breakdown", "idle_breakdown"}),
        ([step(1, 5, 50), call(6, 1, 1), kernel("k", 10, 0, 1)], {"steps", "queue_summary"}),
    ],
    ids=["no GPU", "no host", "no copies"],
)
def test_every_view_runs_on_a_sparse_trace_with_no_rank(tmp_path, entries, filled):
    warehouse = tracewh.ingest(write_trace(tmp_path / "trace.json", entries), tmp_path / "wh")

    sizes = {entry.name: warehouse.view(entry.name).num_rows for entry in ENTRIES}

    assert all(sizes[view] for view in filled)
    assert sizes["memory_bandwidth"] == sizes["comm_overlap"] == 0


def test_an_emptied_warehouse_has_every_view_and_no_rows(warehouse):
    db = warehouse([op("aten::add", 10, 5)])
    assert db.view("op_breakdown").num_rows == 1
    assert {"events", "op_breakdown", "stragglers"} < set(PARTITIONED)

    db.drop("job")

    with duckdb.connect(db.catalog, read_only=True) as shell:
        for view in PARTITIONED:
            assert db.view(view).num_rows == 0
            assert shell.sql(f"SELECT run, rank FROM {view}").fetchall() == []
