"""Everything that takes steps takes those that no profiler marked."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tracewh
from benchmarks import simulate
from benchmarks.simulate_server import Batch, Server
from tests.cli_support import cli, error, output
from tests.loops import MODEL, program
from tests.traces import rows, step, value, write_trace
from tracewh import TracewhError

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(example):
    return example("serving")


def serve(folder, **runs):
    for run, batches in runs.items():
        Server(batches).write(folder / run / "trace.json.gz")
    return tracewh.ingest([folder / run for run in runs], folder / "warehouse")


def test_the_path_of_a_step_tiles_its_period(server):
    periods = dict(rows(server, "SELECT step, period_ns FROM steps"))

    one, two = server.critical_path(step=5), server.critical_path(step=(12, 13))

    assert sum(one.segments()["dur_ns"].to_pylist()) == one.window_ns == periods[5]
    assert two.window_ns == periods[12] + periods[13]
    assert server.critical_path(annotation="ProfilerStep", instance=5).window_ns == periods[5]
    assert server.critical_path(annotation="ProfilerStep#13").window_ns == periods[13]
    products = "SELECT sum(dur_ns) / 2 FROM gpu_events WHERE step = 5 AND category = 'gemm'"
    gain_ns = one.window_ns - one.what_if({"nvjet": 0.5}).window_ns
    assert gain_ns == pytest.approx(value(server, products), abs=50)


def test_a_step_that_is_not_there_is_one_line(server):
    line = error(cli("critical-path", "--step", "24", "-w", server.path))

    assert line == "error: There is no step 24. The steps are: 0:23."
    assert (
        cli("critical-path", "--step", "2", "--annotation", "x", "-w", server.path).returncode == 2
    )


def test_an_exported_step_has_the_work_that_follows_its_mark(server, tmp_path):
    server.export(tmp_path / "step.json.gz", steps=[3])

    entries = json.loads(gzip.decompress((tmp_path / "step.json.gz").read_bytes()))["traceEvents"]

    assert sum(entry.get("cat") == "kernel" for entry in entries) == 8 * 6 + 1


def test_servers_are_compared_on_one_batch_type(tmp_path):
    decodes, prefill = [Batch(0, 8)] * 9, Batch(1024, 0)
    db = serve(
        tmp_path, a=[prefill, *decodes], b=[*[prefill] * 9, *decodes], c=[prefill], d=decodes
    )

    [changed] = (row for row in db.diff("a", "b").to_pylist() if row["kind"] == "step")

    assert (changed["batch_type"], changed["significant"]) == ("decode", False)
    assert changed["before_ns"] == value(db, "SELECT step_ns FROM efficiency WHERE run = 'a'")
    with pytest.raises(TracewhError, match="c has prefill steps and d has decode steps"):
        db.diff("c", "d")


def test_a_change_in_some_steps_shows_in_the_mean_and_fails_the_gate(tmp_path):
    for run, slow in ("before", 1000), ("after", 3000):
        marks = [step(n, 9000 * n, 1000 if n % 3 else slow) for n in range(1, 61)]
        write_trace(tmp_path / run / "t.json", marks)
    db = tracewh.ingest([tmp_path / "before", tmp_path / "after"], tmp_path / "warehouse")

    result = cli("diff", "before", "after", "--fail-over", "5", "-w", db.path)

    assert "1.00 ms -> 1.00 ms" in result.stdout
    assert "1.00 ms -> 1.67 ms for the mean: slower" in " ".join(result.stdout.split())
    assert (result.returncode, result.stderr[:39]) == (1, "failed: the mean step time grew by 66.6")


def test_a_straggler_is_found_over_inferred_steps(tmp_path):
    job = simulate.Job(has_step_marks=False, faults=[simulate.Fault(2, simulate.GEMM, 2)])
    simulate.write(job, tmp_path / "job")

    db = tracewh.ingest(tmp_path / "job", tmp_path / "warehouse")

    assert rows(db, "SELECT rank, cause FROM stragglers WHERE is_straggler") == [(2, simulate.GEMM)]


def test_steps_are_named_with_a_path_and_not_without(server, examples, tmp_path):
    printed = output("analyze", examples / "serving", "--steps", "top_k", "-w", tmp_path / "w")

    assert "24 steps" in printed
    assert "from --steps" in printed
    assert cli("analyze", "--steps", "top_k", "-w", server.path).returncode == 2


def test_a_rank_that_an_earlier_release_stored_gets_its_steps_from_a_new_ingest(tmp_path):
    trace = write_trace(tmp_path / "t.json", program(MODEL * 3))
    db = tracewh.ingest(trace, tmp_path / "warehouse")
    for table, dropped in ("events", ["step", "step_info"]), ("ranks", ["counted_starts"]):
        [file] = (db.path / table).rglob("*.parquet")
        stored = pq.ParquetFile(file).read().drop_columns(dropped)
        if table == "ranks":
            old = pa.array([1], stored["reader_version"].type)
            stored = stored.drop_columns("reader_version").append_column("reader_version", old)
        pq.write_table(stored, file)
    advice = "SELECT message FROM trace_health WHERE problem = 'no_steps'"
    assert "ingest it again" in value(tracewh.open(db.path), advice)

    db = tracewh.ingest(trace, db.path)

    assert (rows(db, advice), db.runs()["steps"].to_pylist()) == ([], [3])


def test_htas_iterations_are_the_profilers_alone(needs, examples):
    needs("pandas")
    from tracewh.hta import TraceAnalysis

    analysis = TraceAnalysis(trace_dir=examples / "serving")

    assert analysis.get_profiler_steps() == []
    assert set(analysis.t.get_trace(0)["iteration"]) == {-1}
