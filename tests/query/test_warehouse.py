import json
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tracewh
from tests.traces import call, in_shell, kernel, op, rows, step, value, write_trace

JOB = [step(3, 10, 100), op("mm", 15, 10), call(20, 2, 1), kernel("gemm", 30, 40, 1)]
QUERY = "SELECT run, rank, step, name, dur_ns FROM gpu_events"


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["step=500", "run=x/rank=9", "it's [a] *?", "größe 模型 %41"])
@pytest.mark.parametrize("run", ["2026", "a/b=c 100%", "NULL", "../é'"])
def test_no_name_confuses_the_partitions(tmp_path, folder, run):
    trace = write_trace(tmp_path / folder / "trace.json", JOB, rank=2)

    db = tracewh.ingest(trace, tmp_path / folder / "wh", run=run)

    assert rows(db, QUERY) == in_shell(db, QUERY) == [(run, 2, 3, "gemm", 40_000)]
    assert db.view("steps", run=run, rank=2)["step"].to_pylist() == [3]


@pytest.mark.slow
def test_a_copy_answers_from_its_own_files(warehouse, tmp_path):
    original = warehouse(JOB)
    copy = tracewh.open(shutil.copytree(original.path, tmp_path / "copy"))
    original.drop("job")

    assert rows(copy, QUERY) == in_shell(copy, QUERY) == [("job", 0, 3, "gemm", 40_000)]


@pytest.mark.slow
def test_parquet_is_readable_without_tracewh(warehouse):
    db = warehouse(JOB, [kernel("relu", 5, 1)])
    program = f"""
import json, sys, polars
events = polars.scan_parquet("{db.path}/events/*/*/*.parquet", hive_partitioning=True)
kernels = events.filter(kind="kernel").select("run", "rank", "name", "dur_ns").sort("rank")
assert "tracewh" not in sys.modules
print(json.dumps(kernels.collect().rows()))
"""

    printed = subprocess.check_output([sys.executable, "-c", program])

    assert json.loads(printed) == [["job", 0, "gemm", 40_000], ["job", 1, "relu", 1000]]


def test_results_are_arrow_and_take_parameters(warehouse):
    db = warehouse(JOB, [kernel("relu", 5, 1)])

    result = db.sql("SELECT name FROM kernel_breakdown WHERE rank = ?", [1])

    assert result == pa.table({"name": ["relu"]})


def test_symbols_name_every_event(warehouse):
    db = warehouse([*JOB, kernel("void at::fill<float>(float*)", 80, 1)])

    assert value(db, "SELECT count(*) FROM events JOIN symbols USING (symbol_id, name)") == 5
    query = "SELECT short_name FROM symbols WHERE name ^@ 'void'"
    assert value(db, query) == "at::fill"


def test_a_file_from_before_a_column_was_added_reads_it_as_null(warehouse):
    db = warehouse(JOB)
    [file] = db.path.glob("events/*/*/*.parquet")
    pq.write_table(pq.ParquetFile(file).read().drop_columns("bytes"), file)

    query = "SELECT name, bytes FROM gpu_events"
    assert rows(db, query) == in_shell(db, query) == [("gemm", None)]


def test_a_newer_format_is_refused_by_name(warehouse):
    db = warehouse(JOB)
    (db.path / "tracewh.json").write_text('{"format": 7}')

    with pytest.raises(tracewh.TracewhError, match="format 7"):
        tracewh.open(db.path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda db: db.sql("FROM kernel_brekdown"), "Did you mean kernel_breakdown"),
        (lambda db: db.view("queue_sumary"), "Did you mean queue_summary"),
        (lambda db: db.sql("SELECT totl_ns FROM kernel_breakdown"), "Did you mean total_ns"),
        (lambda db: db.sql("SELECT k.cals FROM kernel_breakdown k"), "Did you mean calls"),
        (lambda db: db.sql("FROM op_tree_of"), "is a macro"),
        (lambda db: db.sql("SELEC 1"), "syntax error"),
        (lambda db: db.sql("SELECT ?, ?", [1]), "param"),
        (lambda db: db.view("steps", run="jbo"), "The runs are: job"),
        (lambda db: db.view("steps", rank=4), "The ranks are: 0"),
        (lambda db: db.drop("jbo"), "no run jbo"),
    ],
)
def test_a_mistake_gets_one_helpful_line(warehouse, ask, message):
    with pytest.raises(tracewh.TracewhError, match=message) as error:
        ask(warehouse(JOB))

    assert "\n" not in str(error.value)


def test_local_outputs_refuse_a_store(warehouse, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = warehouse([op("a", 1, 2)]).critical_path()
    for write in (path.save, path.overlay, lambda target: tracewh.save_xspace(b"", target)):
        with pytest.raises(tracewh.TracewhError, match="give a local file or folder"):
            write("s3://bucket/out")
    assert not (tmp_path / "s3:").exists()
