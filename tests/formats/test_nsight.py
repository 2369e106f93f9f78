"""Nsight Systems' exports: what their tables become."""

import json
import sqlite3
from contextlib import closing

import pytest

import tracewh
from tests.formats.nsight_files import CUPTI, EPOCH_NS, Export
from tests.traces import rows
from tracewh.formats.nsight import database

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<(int)4096>)"


@pytest.fixture
def export():
    return Export()


@pytest.fixture
def load(export, tmp_path):
    def load(without=(), **options):
        file = export.write(tmp_path / "job.sqlite", without)
        return tracewh.ingest(file, tmp_path / "wh", **options)

    return load


def test_device_work_has_its_name_size_launch_and_epoch_time(export, load):
    export.gpu()
    job = export.process()
    job.launch("gemm", 0, 1)
    job.call(100, 110, 2, "cudaMemcpyAsync_v3020")
    job.on_device("MEMCPY", 120, 130, 2, bytes=4096, copyKind=1, srcKind=0, dstKind=2)
    job.call(200, 210, 3, "cudaStreamGetCaptureInfo_v2_v11030")
    job.on_device("MEMSET", 220, 230, 3, bytes=8, memKind=2)

    db = load()

    query = f"""SELECT g.kind, g.name, g.ts_ns - {EPOCH_NS}, g.dur_ns, g.bytes, e.name
        FROM gpu_events g JOIN events e ON e.event_id = g.launch_id ORDER BY 3"""
    assert rows(db, query) == [
        ("kernel", "gemm", 20, 50, None, "cudaLaunchKernel"),
        ("memcpy", "Memcpy HtoD (Pageable -> Device)", 120, 10, 4096, "cudaMemcpyAsync"),
        ("memset", "Memset (Device)", 220, 10, 8, "cudaStreamGetCaptureInfo_v2"),
    ]
    assert rows(db, "SELECT blocks_per_sm FROM kernel_occupancy") == [(2.0,)]
    facts = f"SELECT host, profiler, start_ns - {EPOCH_NS}, devices ->> '$[0].name' FROM ranks"
    assert rows(db, facts) == [("node", "nsight", 0, "NVIDIA A100-SXM4-80GB")]


def test_normalized_times_get_no_second_epoch(export, load):
    export.add("META_DATA_EXPORT", name="EXPORT_PARAM_TIME_NORMALIZE", value="true")
    export.process().launch("gemm", EPOCH_NS, 1)

    assert rows(load(), "SELECT ts_ns FROM gpu_events") == [(EPOCH_NS + 20,)]


def test_columns_that_a_version_lacks_are_ordinary(export, load):
    job = export.process()
    job.launch("gemm", 0, 1)
    job.sync("cudaDeviceSynchronize_v3020", 30, 80, 2)
    job.range("forward", 0, 90)

    db = load(without=("eventSyncId", "graphNodeId", "gridX", "textId", "domainId", "contextId"))

    assert rows(db, "SELECT name, annotation FROM kernel_context JOIN gpu_events USING (name)") == [
        ("gemm", "forward")
    ]


def test_each_process_with_device_work_is_a_rank_in_the_order_of_its_gpu(export, load, caplog):
    export.gpu(0, "first")
    export.gpu(1, "second")
    for pid, gpu in ((100, 1), (200, 0)):
        # Each sees only its own GPU, and counts its launches by itself.
        export.add("TARGET_INFO_CUDA_DEVICE", pid=pid, cudaId=0, gpuId=gpu)
        export.process(pid).launch(f"of_{pid}", pid * 1000, 1)
    export.process(50).call(0, 10, 1, "cuInit")

    db = load()

    query = """SELECT rank, name, launch_delay_ns, devices ->> '$[0].name' FROM ranks JOIN (
        SELECT g.rank, g.name, g.ts_ns - e.ts_ns AS launch_delay_ns FROM gpu_events g
        JOIN events e ON e.rank = g.rank AND e.event_id = g.launch_id) USING (rank) ORDER BY 1"""
    assert rows(db, query) == [(0, "of_200", 20, "first"), (1, "of_100", 20, "second")]
    assert caplog.text.count("states no rank") == 1


def test_mpi_states_the_ranks(export, load, caplog):
    for pid, rank in ((100, 9), (200, 8)):
        job = export.process(pid)
        job.launch(f"of_{pid}", 0, 1)
        export.add("MPI_RANKS", globalTid=job.global_pid | pid, rank=rank)

    assert sorted(rows(load(), "SELECT rank, name FROM gpu_events")) == [
        (8, "of_200"),
        (9, "of_100"),
    ]
    assert not caplog.text


@pytest.mark.parametrize("batch_rows", [1, 1000])
def test_emit_nvtx_gives_ops_shapes_and_backward_links(export, load, monkeypatch, batch_rows):
    monkeypatch.setattr(database, "BATCH_ROWS", batch_rows)
    job = export.process()
    job.range("MmBackward0, seq = 5, op_id = 4", 1010, 1090, tid=101)
    job.range("my block, op_id = 1", 0, 200)
    shapes = "sizes = [[2, 3], [3, 4]], input_op_ids = [(7,0), (0,-1)]"
    job.range(f"aten::mm, seq = 5, op_id = 2, {shapes}", 10, 100)
    job.range(None, 15, 40, domainId=2, textId=export.string("cublasLtMatmul"))
    job.launch("gemm", 20, 1)
    job.range("autograd::engine::evaluate_function: MmBackward0, op_id = 3", 1000, 1100, tid=101)
    job.range("loss, seq = high", 300, 310)
    job.range("a mark", 400, None, eventType=34)
    job.range("cuBLAS", 0, None, eventType=75, domainId=2)

    db = load()

    query = """SELECT kind, name, sequence_number, input_dims FROM events
        WHERE kind IN ('op', 'annotation', 'instant') ORDER BY ts_ns"""
    assert rows(db, query) == [
        ("annotation", "my block", None, None),
        ("op", "aten::mm", 5, "[[2,3],[3,4]]"),
        ("annotation", "loss, seq = high", None, None),
        ("instant", "a mark", None, None),
        ("op", "autograd::engine::evaluate_function: MmBackward0", 5, None),
        ("op", "MmBackward0", 5, None),
    ]
    assert rows(db, "SELECT name, flops, bytes, gpu_ns FROM op_roofline") == [
        ("aten::mm", 48, None, 50)
    ]
    assert rows(db, "SELECT name FROM backward_links JOIN events ON event_id = forward_id") == [
        ("aten::mm",)
    ]
    assert rows(db, "SELECT name FROM op_breakdown WHERE gpu_self_ns > 0 AND kind = 'op'") == [
        ("aten::mm",)
    ]


def test_started_ranges_leave_their_thread_only_if_they_cross(export, load):
    job = export.process()
    job.launch("gemm", 10, 1)
    for name, start, end, tid in (("a", 0, 99, 100), ("b", 0, 60, 7), ("c", 50, 90, 7)):
        job.range(name, start, end, eventType=60, tid=tid)

    query = "SELECT name, tid FROM events WHERE kind = 'annotation' ORDER BY name"
    assert rows(load(), query) == [("a", "100"), ("b", "7 ranges"), ("c", "7 ranges")]


def test_a_name_that_is_not_utf8_is_kept(export, tmp_path):
    job = export.process()
    job.launch("gemm", 10, 1)
    job.range("x", 0, 99)
    file = export.write(tmp_path / "job.sqlite")
    with closing(sqlite3.connect(file)) as raw, raw:
        raw.execute("UPDATE NVTX_EVENTS SET text = CAST(x'6361ff65' AS TEXT)")

    db = tracewh.ingest(file, tmp_path / "wh")

    assert rows(db, "SELECT name FROM events WHERE kind = 'annotation'") == [("ca\ufffde",)]


def test_syncs_take_their_type_from_the_call_and_their_source_from_the_event(export, load):
    job = export.process(device=3)
    job.launch("early", 0, 1, dur=10, stream=9)
    job.record(40, 2, stream=9, event=1)
    job.launch("producer", 100, 3, dur=100_000)
    job.record(200, 4, stream=7, event=1)
    job.sync("cudaStreamWaitEvent_v3020", 300, 310, 5, stream=8, event=1)
    job.call(400, 410, 6)
    job.kernel("consumer", 100_130, 200_000, 6, stream=8)
    job.sync("cudaStreamSynchronize_v3020", 500, 200_010, 7, stream=8)

    db = load()

    query = """SELECT name, device, stream, args ->> 'wait_on_stream',
        args ->> 'wait_on_cuda_event_record_corr_id'
        FROM events JOIN args USING (event_id) WHERE kind = 'sync' ORDER BY ts_ns"""
    assert rows(db, query) == [
        ("Stream Wait Event", 3, 8, "7", "4"),
        ("Stream Sync", 3, 8, None, None),
    ]
    path = db.critical_path()
    assert path.window_ns - path.what_if({"producer": 0.5}).window_ns == 50_000


def test_a_wait_whose_record_was_lost_names_no_older_one(export, load):
    job = export.process()
    job.launch("gemm", 0, 1)
    job.record(40, 2, stream=9, event=1, eventSyncId=1)
    job.sync("cudaStreamWaitEvent_v3020", 300, 310, 5, stream=8, event=1, eventSyncId=2)

    assert rows(load(), "FROM args WHERE contains(args, 'wait_on')") == []


def test_a_whole_graph_is_busy_time_and_asks_for_its_nodes(export, load):
    job = export.process()
    job.call(0, 10, 1, "cudaGraphLaunch_v10000")
    job.on_device("GRAPH_TRACE", 20, 1020, 1, graphId=4)

    db = load()

    assert rows(db, "SELECT name, dur_ns, launch_id FROM gpu_events") == [("CUDA graph 4", 1000, 0)]
    [(message,)] = rows(db, "SELECT message FROM trace_health WHERE problem = 'whole_graphs'")
    assert message.startswith("100% of the kernel time")
    assert "--cuda-graph-trace=node" in message


def test_the_nodes_of_a_graph_share_its_launch(export, load):
    job = export.process()
    job.call(0, 10, 1, "cudaGraphLaunch_v10000")
    for node in (1, 2):
        job.kernel(f"node{node}", 100 * node, 100 * node + 50, 1, graphNodeId=node)

    db = load()

    assert rows(db, "SELECT DISTINCT launch_id FROM gpu_events") == [(0,)]
    assert rows(db, "FROM trace_health WHERE problem = 'whole_graphs'") == []


def test_nccl_ranges_give_collectives_their_sizes(export, load):
    job, group = export.process(), 2**63 + 10
    job.nccl("ncclCommInitRankConfig", 0, 50, group, ranks=4)
    job.nccl("ncclAllReduce", 100, 150, group, 1000)
    job.launch(ALL_REDUCE, 110, 1)
    # A call of one rank launches nothing, and must not count towards the next.
    job.nccl("ncclAllReduce", 160, 170, 5, 999)
    job.nccl("ncclGroupStart", 200, 205)
    job.nccl("ncclAllGather", 210, 215, group, 100)
    job.nccl("ncclAllGather", 220, 225, group, 200)
    job.nccl("ncclGroupEnd", 230, 280)
    job.launch("ncclDevKernel_AllGather_RING_LL", 240, 2)
    # With no record of this group's size, one rank's share tells nothing.
    job.nccl("ncclAllGather", 400, 450, 6, 100)
    job.launch("ncclDevKernel_AllGather_RING_LL", 410, 3)

    query = "SELECT operation, bytes, group_size, process_group FROM collectives ORDER BY ts_ns"
    assert rows(load(), query) == [
        ("all_reduce", 1000, 4, "0x800000000000000a"),
        ("all_gather", 1200, 4, "0x800000000000000a"),
        ("all_gather", None, None, "0x6"),
    ]


def steps_named(export, *names):
    job = export.process()
    for n, name in enumerate(names):
        job.range(name, 1000 * n, 1000 * n + 900)
        job.range("Forward", 1000 * n + 10, 1000 * n + 400)
        job.launch(f"kernel{n}", 1000 * n + 20, 2 * n + 1)
        job.range("optimizer step", 1000 * n + 500, 1000 * n + 800)
        job.launch("adam", 1000 * n + 520, 2 * n + 2)


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["iteration 7", "iteration 8", "evaluate"], [(7, 0, 2), (8, 1000, 2)]),
        (["train_step", "train_step"], [(0, 0, 2), (1, 1000, 2)]),
        (["Warm-up Step 1", "Warm-up Step 2", "Step 1", "Step 2"], [(1, 2000, 2), (2, 3000, 2)]),
        (["ProfilerStep#4, op_id = 1", "ProfilerStep#5, op_id = 9"], [(4, 0, 2), (5, 1000, 2)]),
        (["layer 1", "footstep"], []),
    ],
)
def test_steps_come_from_ranges_that_are_named_so(export, load, names, expected):
    steps_named(export, *names)

    query = f"SELECT step, ts_ns - {EPOCH_NS}, gpu_events FROM steps ORDER BY step"
    assert rows(load(), query) == expected


def test_other_ranges_can_be_asked_for_and_name_phases(export, load):
    steps_named(export, "round", "round")

    db = load(steps="^round$")

    query = "SELECT phase, gpu_ns FROM phase_breakdown WHERE step = 1 AND gpu_ns > 0 ORDER BY 1"
    assert rows(db, query) == [("forward", 50), ("optimizer", 50)]


def test_a_range_counts_what_a_thread_with_no_ranges_launches_meanwhile(export, load):
    job = export.process()
    job.range("Backward", 0, 500)
    job.range("left open", 10**12, 10**12)
    for correlation, start in ((1, 100), (2, 600)):
        job.call(start, start + 10, correlation, tid=101)
        job.kernel("gemm", start + 20, start + 70, correlation)

    db = load()

    assert rows(db, "SELECT name, gpu_total_ns FROM annotation_breakdown") == [("Backward", 50)]
    assert rows(db, "SELECT end_ns - start_ns FROM ranks") == [(670,)]


def test_only_a_stall_between_a_threads_calls_is_blamed_on_the_profiler(export, load):
    job = export.process()
    for n in range(4):
        job.launch("gemm", 10_000 * n, n + 1)
    for name, start, tid in (
        ("CUPTI Buffer flush", 1000, 100),
        ("CUPTI Buffer flush", 11_000, 7),
        ("dlopen(libcuda.so)", 21_000, 100),
    ):
        job.on_host("PROFILER_OVERHEAD", start, start + 5000, tid, nameId=export.string(name))

    query = f"SELECT ts_ns - {EPOCH_NS}, dur_ns FROM gpu_gaps WHERE cause = 'profiler'"
    assert rows(load(), query) == [(1000, 5000)]


def test_threads_have_their_names_in_an_export(export, load, tmp_path):
    job = export.process()
    job.launch("gemm", 0, 1)
    export.add("ThreadNames", globalTid=job.global_pid | 100, nameId=export.string("python"))

    load().export(tmp_path / "out.json")

    entries = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    named = {(e["pid"], e["args"]["name"]) for e in entries if e["name"] == "thread_name"}
    assert named == {(100, "python"), (0, "stream 7")}
    assert f"{CUPTI}KERNEL" not in str(entries)
