"""The memory views, on synthetic traces and against what PyTorch itself counted."""

import pytest

from tests.traces import BASE_NS, annotation, frame, memory, op, rows

ORIGINS = "SELECT origin, sum(bytes) FROM memory_at_peak GROUP BY ALL"


def test_each_device_has_its_own_total_and_the_first_peak_counts(warehouse):
    db = warehouse(
        [
            op("aten::empty", 1, 20),
            memory(2, 8, 1, 8),
            memory(3, 512, 1, 1536, gpu=0),
            memory(4, 64, 1, 64, gpu=1),
            memory(5, -512, 1, 1024, gpu=0),
            memory(6, 512, 1, 1536, gpu=0),
        ]
    )

    columns = f"device, device_type, ts_ns - {BASE_NS}, allocated_bytes, start_bytes, op"
    assert rows(db, f"SELECT {columns} FROM memory_peak ORDER BY device") == [
        (-1, "cpu", 2000, 8, 0, "aten::empty"),
        (0, "cuda", 3000, 1536, 1024, "aten::empty"),
        (1, "cuda", 4000, 64, 0, "aten::empty"),
    ]


def test_without_totals_the_timeline_counts_from_zero_and_names_no_owner(warehouse):
    db = warehouse([op("aten::add", 1, 9), memory(4, -30), memory(2, 10), memory(3, 40)])

    timeline = "SELECT allocated_bytes, is_relative FROM memory_timeline ORDER BY ts_ns"
    assert rows(db, timeline) == [(10, True), (50, True), (20, True)]
    assert rows(db, "SELECT allocated_bytes, start_bytes FROM memory_peak") == [(50, None)]
    assert rows(db, ORIGINS) == [("unknown", 50)]


def test_a_reused_address_belongs_to_its_last_owner(warehouse):
    db = warehouse(
        [
            op("aten::add", 1, 4),
            memory(2, 10, 1, 110),
            memory(6, -10, 1, 100),
            memory(7, -30, 9, 70),
            frame("nn.Module: Norm_0", 9, 12),
            annotation("forward", 10, 10),
            op("aten::layer_norm", 11, 8),
            op("aten::empty", 12, 2),
            memory(13, 60, 1, 130),
            memory(30, 5, 2, 135),
            memory(31, -60, 1, 75),
        ]
    )

    columns = "origin, op, outer_op, module, blocks, bytes"
    assert rows(db, f"SELECT {columns} FROM memory_at_peak ORDER BY bytes") == [
        ("traced", None, None, None, 1, 5),
        ("traced", "aten::empty", "aten::layer_norm", "Norm_0", 1, 60),
        ("before_trace", None, None, None, None, 70),
    ]


def test_growth_with_no_event_is_not_put_before_the_trace(warehouse):
    db = warehouse([op("aten::add", 1, 9), memory(2, 10, 1, 110), memory(3, 10, 2, 127)])

    assert dict(rows(db, ORIGINS)) == {"traced": 20, "before_trace": 100, "unknown": 7}


@pytest.mark.parametrize(
    "folder",
    ["transformer", "checkpoint_reentrant", "checkpoint_nonreentrant", "tensorboard_repeat"],
)
def test_the_peak_and_its_owners_are_pytorchs(reference, truth_of, folder):
    for file, truth in truth_of(folder)["files"].items():
        db = reference(f"traces/recorded/{folder}/{file}")
        peak, live = truth["peak_allocated_bytes"], truth["live_at_peak_by_op"]
        rest = peak - sum(live.values())

        found = rows(
            db, "SELECT origin, coalesce(op, ''), sum(bytes) FROM memory_at_peak GROUP BY ALL"
        )

        assert rows(db, "SELECT allocated_bytes FROM memory_peak") == [(peak,)]
        assert {name: size for origin, name, size in found if origin == "traced"} == live != {}
        others = [row for row in found if row[0] != "traced"]
        assert others == ([("before_trace", "", rest)] if rest else [])


@pytest.mark.parametrize("folder", ["checkpoint_two_threads", "compiled"])
def test_a_recording_without_memory_has_no_peak(reference, folder):
    db = reference(f"traces/recorded/{folder}")

    assert db.view("op_breakdown").num_rows > 0
    assert db.view("memory_peak").num_rows == db.view("memory_at_peak").num_rows == 0


def test_the_peak_on_a_real_gpu(reference):
    db = reference("traces/public/h100_bert")

    assert rows(db, "SELECT allocated_bytes FROM memory_peak WHERE device = 0") == [(101_305_344,)]
    assert rows(db, "SELECT sum(bytes) FROM memory_at_peak WHERE device = 0") == [(101_305_344,)]


def test_a_real_trace_with_no_totals(reference):
    db = reference("traces/public/v100_2021")
    sums = """
        SELECT device, max(total), true FROM (
            SELECT device, sum(bytes) OVER (PARTITION BY device ORDER BY ts_ns, event_id) AS total
            FROM events WHERE kind = 'memory'
        ) GROUP BY device ORDER BY device
    """

    peaks = rows(db, "SELECT device, allocated_bytes, is_relative FROM memory_peak ORDER BY device")

    assert [device for device, *_ in peaks] == [-1, 0]
    assert peaks == rows(db, sums)
