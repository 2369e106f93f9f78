"""Why a device is idle."""

import pytest

from tests.traces import (
    LOADER,
    annotation,
    call,
    frame,
    kernel,
    memcpy,
    op,
    rows,
    span,
    step,
    value,
)

# The device is idle from 2,000 to 200,000 us, and the next launch ends at 199,990.
AROUND = [
    step(1, 1000, 300_000),
    call(1010, 5, 1),
    kernel("first", 1020, 980, 1),
    call(199_980, 10, 2),
    kernel("next", 200_000, 100, 2),
]


def gaps(db):
    """Return each one's cause, length in us, and the name of the event to blame."""
    return rows(
        db,
        "SELECT cause, gap.dur_ns // 1000, name FROM gpu_gaps AS gap LEFT JOIN "
        "(SELECT event_id, name FROM events UNION ALL SELECT event_id, name FROM frames) "
        "USING (event_id) ORDER BY device, ts_ns",
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (annotation(LOADER, 10_000, 60_000), "data_loading"),
        (frame("Python GC", 10_000, 60_000), "garbage_collection"),
        (call(10_000, 60_000, 9, "cudaFree"), "warm_up"),
        (annotation("backend_compile", 10_000, 60_000), "warm_up"),
        (span("overhead", "Lazy Function Loading", 10_000, 60_000, pid=-1, tid=0), "warm_up"),
        (span("overhead", "Activity Buffer Request", 10_000, 60_000, pid=-1, tid=0), "profiler"),
    ],
)
def test_a_gap_is_cut_where_its_cause_changes(warehouse, event, cause):
    db = warehouse([*AROUND, op("aten::sort", 80_000, 100_000), event])

    assert gaps(db) == [
        ("host_work", 8_000, "ProfilerStep#1"),
        (cause, 60_000, event["name"]),
        ("host_work", 129_990, "aten::sort"),
        ("queued", 10, "cudaLaunchKernel"),
    ]
    assert value(db, "SELECT sum(dur_ns) FROM gpu_gaps") == value(
        db, "SELECT idle_ns FROM temporal_breakdown"
    )


def test_a_collection_inside_the_loader_is_the_collectors(warehouse):
    db = warehouse([*AROUND, annotation(LOADER, 1500, 198_400), frame("Python GC", 3000, 500)])

    assert [gap[:2] for gap in gaps(db)[:3]] == [
        ("data_loading", 1000),
        ("garbage_collection", 500),
        ("data_loading", 196_400),
    ]


def test_a_blocking_call_is_to_blame_for_no_more_than_it_blocked(warehouse):
    db = warehouse([*AROUND, call(1200, 810, 9, "cudaStreamSynchronize")])

    assert gaps(db)[:2] == [
        ("host_sync", 800, "cudaStreamSynchronize"),
        ("host_work", 197_190, "ProfilerStep#1"),
    ]


def test_a_gap_is_across_streams_and_not_across_devices(warehouse):
    launches = [call(10 + n, 1, n) for n in range(1, 6)]
    work = [kernel("a", 100, 10, 1), kernel("b", 105, 15, 2, stream=9), kernel("c", 150, 5, 3)]
    other = [kernel("d", 120, 10, 4, device=1), kernel("e", 137, 10, 5, device=1)]

    assert [gap[:2] for gap in gaps(warehouse(launches + work + other))] == [
        ("queued", 30),
        ("queued", 7),
    ]


def test_a_wait_behind_unrecorded_work_is_not_the_hosts(warehouse):
    copy = [call(10, 3, 1, "cudaMemcpyAsync"), memcpy(15, 5, 1, stream=9)]

    db = warehouse([*copy, call(95, 5, 2), kernel("gemm", 40_000, 900, 2)])

    assert [gap[:2] for gap in gaps(db)] == [("host_work", 80), ("earlier_work", 39_900)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "entries",
    [
        [kernel("a", 1000, 1000), kernel("b", 200_000, 5)],
        AROUND + [call(5000 + 100 * n, 5, 10 + n) for n in range(5)],
    ],
    ids=["no host", "dropped kernels"],
)
def test_what_was_not_recorded_is_unknown(warehouse, entries):
    assert gaps(warehouse(entries)) == [("unknown", 198_000, None)]


def test_a_long_time_with_no_host_event_is_unknown(warehouse):
    assert gaps(warehouse(AROUND[1:]))[0] == ("unknown", 197_980, None)
