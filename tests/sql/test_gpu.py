import pytest

from tests.traces import BASE_NS, call, kernel, memcpy, rows, span, step, value

NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*)"


def test_each_instant_goes_to_the_first_active_class(warehouse):
    db = warehouse(
        [
            kernel("gemm", 100, 30),
            kernel("overlaps_gemm", 110, 10, stream=8),
            kernel(NCCL, 120, 30, stream=20),
            memcpy(140, 20, stream=9),
            kernel("last", 190, 10),
            kernel("other_device", 100, 5, device=1),
            span("gpu_user_annotation", "not busy", 100, 500, pid=0, tid=7),
            kernel("Stream Sync", 160, 30, cat="cuda_sync"),
        ]
    )

    assert rows(db, "SELECT * EXCLUDE (run, rank) FROM temporal_breakdown ORDER BY device") == [
        (0, 100_000, 40_000, 20_000, 10_000, 30_000),
        (1, 5_000, 5_000, 0, 0, 0),
    ]
    assert rows(db, "SELECT * EXCLUDE (run, rank) FROM comm_overlap") == [
        (0, 30_000, 10_000, pytest.approx(100 / 3))
    ]


def test_kernel_classes(warehouse):
    expected = {
        "ncclKernel_SendRecv_RING_SIMPLE_Sum_int8_t(ncclWorkElem)": "communication",
        "rccl_main_kernel": "communication",
        "void (anonymous namespace)::multimem_all_reduce_kernel<half, 16>(int)": "communication",
        "void vllm::cross_device_reduce_1stage<half, 8>(int)": "communication",
        "void dpsk::ep::internode::dispatch<false, 4>(int4*)": "communication",
        "void dpsk::ep::internode::notify_dispatch<false, 4>(int*)": "communication",
        "void dpsk::ep::internode::get_dispatch_layout<256>(long*)": "compute",
        "void at::native::reduce_kernel<512, AllReduceOp>(nccl_like)": "compute",
        "void cub::cccl_scan<int>()": "compute",
        "flash_fwd_splitkv_combine_kernel": "compute",
    }
    db = warehouse([kernel(name, 10, 1) for name in expected])

    assert dict(rows(db, "SELECT name, class FROM gpu_events")) == expected


def test_kernel_share_is_per_rank(warehouse):
    db = warehouse(
        [kernel("gemm", 10, 10), kernel("gemm", 30, 20), kernel("relu", 60, 10)],
        [kernel("gemm", 10, 5)],
    )

    assert [tuple(row.values())[1:] for row in db.view("kernel_breakdown").to_pylist()] == [
        (0, "compute", "gemm", 2, 30_000, 15_000, 15_000, 20_000, 75, "gemm"),
        (0, "compute", "relu", 1, 10_000, 10_000, 10_000, 10_000, 25, "elementwise"),
        (1, "compute", "gemm", 1, 5_000, 5_000, 5_000, 5_000, 100, "gemm"),
    ]


def test_idle_gaps_by_cause(warehouse):
    db = warehouse(
        [
            kernel("long", 100, 100),
            kernel("inside_long", 110, 10),
            call(200, 1, correlation=1),
            kernel("launched_as_the_gap_began", 229, 1, correlation=1),
            kernel("no_launch_after_30", 260, 40),
            call(301, 1, correlation=2),
            kernel("launched_in_the_gap", 305, 1, correlation=2),
        ]
    )

    query = "SELECT host_wait_ns, kernel_wait_ns, other_wait_ns FROM idle_breakdown"
    assert rows(db, query) == [(5_000, 29_000, 30_000)]


def test_queue_and_delays_of_a_graph_launch(warehouse):
    db = warehouse(
        [
            call(100, 15, correlation=1, name="cudaGraphLaunch"),
            kernel("a", 110, 10, correlation=1),
            kernel("b", 130, 10, correlation=1),
            call(200, 5, correlation=2),
            kernel("before_its_launch", 190, 1, correlation=2),
            kernel("no_launch", 300, 1, correlation=99),
        ]
    )

    assert rows(db, "SELECT name, delay_ns FROM launch_delays ORDER BY event_id") == [
        ("a", 0),
        ("b", 15_000),
        ("before_its_launch", 0),
    ]
    query = f"SELECT (ts_ns - {BASE_NS}) // 1000, queue_length FROM queue_length ORDER BY 1"
    assert rows(db, query) == [(100, 2), (110, 1), (130, 0)]
    assert rows(db, "SELECT max_length, mean_length FROM queue_summary") == [
        (2, pytest.approx(40 / 30))
    ]


def test_a_reused_correlation_links_to_the_latest_call_before(warehouse):
    calls = [call(ts, 1, correlation=5) for ts in (300, 100, 200)]
    db = warehouse([*calls, *(kernel("k", ts, 1, correlation=5) for ts in (50, 150, 250, 350))])

    assert rows(db, "SELECT launch_id FROM gpu_events ORDER BY ts_ns") == [(1,), (1,), (2,), (0,)]


def test_bandwidth_counts_only_copies_of_known_size(warehouse):
    db = warehouse(
        [
            memcpy(10, 2, bytes=8000),
            memcpy(20, 6),
            kernel("Memset (Device)", 30, 0, cat="gpu_memset", bytes=4),
        ]
    )

    query = "SELECT direction, calls, bytes, total_ns, gb_per_s FROM memory_bandwidth ORDER BY 1"
    assert rows(db, query) == [("HtoD", 2, 8000, 8000, 4.0), ("memset", 1, 4, 0, None)]


def test_device_work_belongs_to_the_step_of_its_launch(warehouse):
    db = warehouse(
        [
            step(3, 100, 100),
            step(4, 200, 100),
            span("gpu_user_annotation", "ProfilerStep#3", 210, 40, pid=0, tid=7),
            call(150, 1, correlation=1, tid=11),
            call(199, 5, correlation=2),
            kernel("gemm", 210, 10, correlation=1),
            kernel(NCCL, 230, 20, correlation=2),
            call(300, 1, correlation=3),
            kernel("after_the_steps", 310, 1, correlation=3),
        ]
    )

    columns = "step, dur_ns, gpu_events, COLUMNS('^(span|compute|exposed_.*|idle)_ns')"
    assert rows(db, f"SELECT {columns} FROM steps ORDER BY step") == [
        (3, 100_000, 2, 40_000, 10_000, 20_000, 0, 10_000),
        (4, 100_000, 0, None, None, None, None, None),
    ]
    assert value(db, "SELECT step FROM gpu_events WHERE name = 'after_the_steps'") is None


def test_steps_that_share_a_number_claim_no_device_work(warehouse):
    db = warehouse([step(0, 10, 10), step(0, 30, 10), call(12, 1, 1), kernel("k", 15, 1, 1)])

    assert rows(db, "SELECT gpu_events, span_ns FROM steps") == [(None, None)] * 2


def test_mtia_gives_a_copys_direction_in_its_args(warehouse):
    db = warehouse(
        [span("mtia_ccp_events", "dma_request", 5, 1, direction="DEVICE_TO_HOST", size=8)]
    )

    assert rows(db, "SELECT direction, bytes FROM memory_bandwidth") == [("DtoH", 8)]
