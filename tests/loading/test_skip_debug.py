"""`skip_debug` leaves out Python frames and call stacks, and nothing else."""

import tracewh
from tests.traces import call, frame, kernel, op, rows, step, value, write_trace

JOB = [step(1, 10, 100), op("mm", 15, 10), call(20, 2, 1), kernel("gemm", 30, 10, 1)]


def test_skip_debug_drops_only_frames_and_call_stacks(tmp_path):
    stacked = op("add", 26, 1, **{"Call stack": "a.py(1): f", "External id": 4})
    path = write_trace(tmp_path / "trace.json", [frame("main", 5, 200), *JOB, stacked])
    full = tracewh.ingest(path, tmp_path / "full")
    lean = tracewh.ingest(path, tmp_path / "lean", skip_debug=True)

    for query in ("SELECT * EXCLUDE (frame_id) FROM events", "SELECT start_ns, entries FROM ranks"):
        assert lean.sql(query) == full.sql(query)
    sizes = "SELECT count(*), (SELECT count(*) FROM frames) FROM events"
    assert (rows(full, sizes), rows(lean, sizes)) == ([(5, 1)], [(5, 0)])
    assert value(lean, "SELECT args FROM args WHERE event_id = 5") == '{"External id":4}'


def test_skip_debug_shrinks_a_trace_of_mostly_frames(reference, shared, tmp_path):
    folder = "traces/public/mi300_vllm_graph_capture"
    full, lean = reference(folder), tracewh.ingest(shared / folder, tmp_path, skip_debug=True)

    sizes = [sum(file.stat().st_size for file in db.path.rglob("*.parquet")) for db in (full, lean)]

    assert sizes[0] > 3 * sizes[1]
    for view in ("op_breakdown", "kernel_breakdown", "idle_breakdown", "trace_health"):
        assert full.view(view).num_rows > 0
        assert lean.view(view) == full.view(view)
