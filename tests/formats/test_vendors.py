import json

import pytest

import tracewh
from tests.traces import memory, op, rows, span, value


def ingest(tmp_path, entries):
    (tmp_path / "trace.json").write_text(json.dumps(entries))
    return tracewh.ingest(tmp_path / "trace.json", tmp_path / "wh")


@pytest.mark.parametrize(
    ("folder", "device_events", "launched", "ops"),
    [
        ("kineto_2020", 10133, 10133, 33535),
        ("v100_2021", 9096, 9096, 23646),
        ("legacy_autograd", 0, 0, 3126),
        ("begin_end_pairs", 0, 0, 28),
        ("ascend", 276, 274, 711),
        ("mtia", 974, 730, 10346),
    ],
)
def test_real_traces_of_each_vendor_give_device_work_and_ops(
    reference, folder, device_events, launched, ops
):
    db = reference(f"traces/public/{folder}")

    assert rows(db, "SELECT count(*), count(launch_id) FROM gpu_events") == [
        (device_events, launched)
    ]
    assert value(db, "SELECT count(*) FROM op_tree WHERE kind = 'op'") == ops


def test_begins_and_ends_pair_by_a_stack_on_each_thread(tmp_path):
    marks = [
        ("E", 1, 1),
        ("B", 1, 10),
        ("B", 2, 11),
        ("B", 1, 12),
        ("E", 1, 15),
        ("E", 2, 16),
        ("E", 1, 20),
        ("B", 1, 20),
    ]
    db = ingest(
        tmp_path, [{"ph": p, "name": "f", "pid": 0, "tid": t, "ts": ts} for p, t, ts in marks]
    )

    assert rows(db, "SELECT kind, dur_ns, parent_id FROM events ORDER BY event_id") == [
        ("end", None, None),
        ("op", 10_000, None),
        ("op", 5_000, None),
        ("op", 3_000, 1),
        ("end", None, None),
        ("end", None, None),
        ("end", None, None),
        ("op", None, None),
    ]


def test_ascend_work_is_known_by_its_process_and_linked_by_flows(tmp_path):
    def entry(ph, name, pid, ts, **more):
        return {"ph": ph, "name": name, "pid": pid, "tid": 3, "ts": ts} | more

    flow = {"cat": "HostToDevice", "id": "77"}
    processes = {1: "CANN", 800: "Ascend Hardware", 9: "Overlap Analysis"}
    db = ingest(
        tmp_path,
        [
            entry("X", "AscendCL@aclnnMm", 1, "1704161511422896.956", dur=21.100210791105802),
            entry("s", "flow", 1, "1704161511422898.906", **flow),
            entry("f", "flow", 800, "1704161511422904.204", **flow),
            entry("X", "MatMul", 800, "1704161511422904.204", dur=1.35),
            entry("X", "MEMCPY_ASYNC", 800, "1704161511422910.001", dur=1),
            entry("X", "Computing", 9, "1704161511422904.204", dur=1.35),
            *(
                {"ph": "M", "name": "process_name", "pid": p, "args": {"name": n}}
                for p, n in processes.items()
            ),
        ],
    )

    assert rows(db, "SELECT kind, stream, ts_ns, dur_ns, launch_id FROM gpu_events") == [
        ("kernel", 3, 1704161511422904204, 1350, 0),
        ("memcpy", 3, 1704161511422910001, 1000, None),
    ]


def test_keys_with_no_column_are_kept(tmp_path):
    flow = {"ph": "s", "id": 1, "ts": 1, "dur": 4}
    db = ingest(tmp_path, [op("a", 1, 1) | {"tts": 5, "attr": {"k": None}}, op("b", 2, 1), flow])

    assert rows(db, "SELECT extra FROM events") == [('{"tts":5,"attr":{"k":null}}',), (None,)]
    assert value(db, "SELECT extra FROM flows") == '{"dur":4}'


def test_intel_calls_queues_and_copies(tmp_path):
    queue = {"pid": 0, "tid": 0, "device": 0, "sycl queue": 64}
    entries = [
        op("aten::copy_", 1, 50),
        span("xpu_runtime", "urEnqueueUSMMemcpy", 2, 8, correlation=1),
        span("xpu_driver", "zeCommandListAppendMemoryCopy", 3, 5, correlation=1),
        span("gpu_memcpy", "Memcpy M2D (MEMORY -> DEVICE)", 12, 9, correlation=1, **queue),
        span("xpu_driver", "zeEventHostSynchronize", 11, 12, correlation=2),
        span("xpu_sync", "zeEventHostSynchronize", 11, 12, pid=-1, correlation=2),
    ]

    db = ingest(tmp_path, entries)

    assert rows(db, "SELECT kind, device, stream, launch_id FROM events WHERE event_id > 1") == [
        ("runtime", None, None, None),
        ("memcpy", 0, 64, 1),
        ("runtime", None, None, None),
        ("sync", None, None, 4),
    ]
    assert value(db, "SELECT direction FROM memory_bandwidth") == "HtoD"


def test_a_memory_event_written_as_a_span_is_one(tmp_path):
    db = ingest(tmp_path, [op("aten::empty", 1, 9), memory(2, 512) | {"ph": "X", "dur": 0}])

    assert rows(db, "SELECT bytes, parent_id FROM events WHERE kind = 'memory'") == [(512, 0)]
