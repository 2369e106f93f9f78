"""Which copies do a collective's work, and how they then count."""

import pytest

from tests.traces import annotation, call, kernel, memcpy, op, rows, step

pytestmark = pytest.mark.slow

PEER, LOCAL = "Memcpy PtoP (Device -> Device)", "Memcpy DtoD (Device -> Device)"
FUSED = "symm_mem::fused_all_gather_matmul"
# The ops around the launches, outermost first; the copies; and which of them communicate.
CALLS = [
    (["c10d::_allgather_base_", "nccl:_all_gather_base"], [PEER, PEER], [True, True]),
    (["c10d::_allgather_base_"], [LOCAL], [True]),
    ([FUSED, "aten::copy_"], [LOCAL, PEER], [False, True]),
    (["mylib::all_to_all"], [PEER], [True]),
    (["mylib::all_to_all"], [LOCAL], [False]),
    (["aten::to", "aten::copy_"], [PEER], [False]),
    (["c10d::allgather_", "aten::clone", "aten::copy_"], [LOCAL], [False]),
    (["c10d::allgather_", "aten::copy_"], [LOCAL], [False]),
    (["c10d::allgather_"], ["Memcpy HtoD (Pinned -> Device)"], [False]),
]


def test_only_a_collectives_own_copies_communicate(warehouse):
    entries = [step(1, 5, 1000)]
    for nth, (ops, copies, _) in enumerate(CALLS):
        at = 100 * nth + 10
        entries += [op(name, at + depth, 30 - 2 * depth) for depth, name in enumerate(ops)]
        for place, name in enumerate(copies):
            entries += [
                call(at + 10 + place, 1, at + place, "hipMemcpyAsync"),
                memcpy(at + 40 + 5 * place, 10, at + place, name, stream=place, bytes=30_000),
            ]

    db = warehouse(entries)

    assert rows(db, "SELECT class, category FROM gpu_events ORDER BY ts_ns") == [
        ("communication", "communication") if counts else ("memory", "copy")
        for *_, each in CALLS
        for counts in each
    ]
    assert rows(db, "SELECT dur_ns, bytes, bus_gb_per_s FROM collectives ORDER BY ts_ns") == [
        (15_000, None, 4),
        *[(10_000, None, 3)] * 3,
    ]


def test_without_peer_copies_one_that_only_feeds_a_kernel_is_memory(warehouse):
    staging = [call(11, 1, 1, "cudaMemcpyAsync"), memcpy(20, 5, 1, LOCAL)]
    reducing = [call(13, 1, 2), kernel("ncclDevKernel_AllReduce", 25, 5, 2)]
    barrier = [call(13, 1, 2), kernel("c10d::symmetric_memory::barrier_kernel", 25, 5, 2)]

    db = warehouse(
        [annotation("nccl:all_reduce", 10, 9), *staging, *reducing],
        [op(FUSED, 9, 9), op("aten::copy_", 10, 2), *staging, *barrier],
    )

    query = "SELECT class FROM _device_events WHERE kind = 'memcpy' ORDER BY rank"
    assert rows(db, query) == [("memory",), ("communication",)]
