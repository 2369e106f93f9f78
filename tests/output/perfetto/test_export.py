import json

import pytest
from click.testing import CliRunner

import tracewh
from tests.traces import call, flow, frame, kernel, memcpy, op, rows, step
from tracewh.cli.export import export
from tracewh.errors import TracewhError

# Each step's kernel runs during the next step.
TRACE = [
    *(step(n, 100 * n, 100) for n in (1, 2, 3, 7)),
    *(op(f"op{n}", 100 * n + 5, 20) for n in (1, 2, 3)),
    *(frame(f"f{n}", 100 * n + 1, 50) for n in (1, 2, 3)),
    *(call(100 * n + 10, 5, n) for n in (1, 2, 3)),
    *(kernel(f"k{n}", 100 * n + 150, 100, n) for n in (1, 2, 3)),
    *(flow("s", 100 * n + 10, n) for n in (1, 2, 3)),
    *(flow("f", 100 * n + 150, n, 0, 7) for n in (1, 2, 3)),
    flow("s", 105, 9),
    flow("f", 205, 9),
    frame("main", 50, 900),
    call(230, 5, 20, "cudaMemcpyAsync"),
    memcpy(240, 10, 20, stream=8, bytes=20_000),
]


def exported(db, folder, **cut):
    db.export(folder / "out.json", **cut)
    return json.loads((folder / "out.json").read_text())["traceEvents"]


def test_a_step_keeps_what_it_launched_and_whole_flows(warehouse, tmp_path):
    entries = exported(warehouse(TRACE), tmp_path, steps=[2])
    names = {e["name"] for e in entries if e["ph"] == "X" and not e["name"].startswith("cuda")}
    assert names == {"ProfilerStep#2", "op2", "f2", "main", "k2", "Memcpy HtoD (Pinned -> Device)"}
    assert [(e["ph"], e["id"]) for e in entries if "id" in e] == [("s", 2), ("f", 2)]


def test_counters_show_the_true_queue_and_the_bandwidth(warehouse, tmp_path):
    entries = exported(warehouse(TRACE), tmp_path, steps=[2], counters=True)

    def track(name):
        return [(e["ts"], *e["args"].values()) for e in entries if e["name"] == name]

    assert track("Copies HtoD") == [(240, 2), (250, 0)]
    assert track("Queue of stream 7") == [(210, 2), (250, 1), (310, 2), (350, 1), (450, 0)]


def test_an_unknown_step_lists_those_that_exist(warehouse, tmp_path):
    with pytest.raises(TracewhError, match=r"no step 4:5\. The steps are: 1:3, 7\."):
        exported(warehouse(TRACE), tmp_path, steps=[3, 4, 5])


@pytest.mark.slow
def test_a_rank_named_only_by_its_file_comes_back_the_same(warehouse, tmp_path):
    db = warehouse(TRACE, TRACE)
    exported(db, tmp_path, ranks=[1], counters=True)
    again = tracewh.ingest(tmp_path / "out.json", tmp_path / "again", run="job")
    for view in ("steps", "temporal_breakdown", "op_breakdown", "launch_delays"):
        assert again.view(view).num_rows > 0
        assert again.view(view).equals(db.view(view, rank=1))


def test_merged_ranks_are_on_aligned_clocks(reference, tmp_path):
    db = reference("cases/ranks/balanced_skewed")
    starts = rows(
        db,
        "SELECT step, ts_ns - shift_ns FROM steps JOIN clock_offsets USING (run, rank) "
        "WHERE step = (SELECT max(step) FROM steps) ORDER BY rank",
    )
    entries = exported(db, tmp_path, steps=[starts[0][0]], counters=True)
    times = [e["ts"] for e in entries if e.get("cat") == "user_annotation" and "Step#" in e["name"]]
    assert len(starts) == 4
    assert [round((ts - times[0]) * 1000) for ts in times] == [
        ns - starts[0][1] for _, ns in starts
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("steps", "code"), [("1:2", 0), ("2:1", 2), ("x", 2), ("1:9999999", 2)])
def test_the_command_reads_ranges(warehouse, tmp_path, steps, code):
    words = ["-o", f"{tmp_path}/t.json", "--step", steps, "-w", str(warehouse(TRACE).path)]
    assert CliRunner().invoke(export, words).exit_code == code
    assert (tmp_path / "t.json").exists() == (code == 0)
