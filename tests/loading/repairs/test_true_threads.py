"""Runtime calls under another thread id."""

from tests.traces import call, frame, kernel, op, rows


def test_calls_nest_under_the_ops_that_they_name_and_other_threads_stay_apart(warehouse):
    first, second = {"External id": 1}, {"External id": 2}
    db = warehouse(
        [
            op("aten::mm", 10, 10, **first),
            op("aten::add", 30, 10, **second),
            frame("train.py(1): main", 1, 90),
            call(12, 4, 7, tid=-99, **first),
            call(13, 1, 8, "cudaEventQuery", tid=5, **first),
            call(50, 1, 9, "cudaHostAlloc", tid=6, **second),
            kernel("gemm", 20, 5, 7),
        ]
    )

    query = "SELECT tid, true_tid, parent_id, frame_id FROM events WHERE kind = 'runtime'"
    assert rows(db, query) == [("-99", "10", 0, 2), ("5", *[None] * 3), ("6", *[None] * 3)]
    assert rows(db, "SELECT self_ns FROM events WHERE name = 'aten::mm'") == [(6000,)]
