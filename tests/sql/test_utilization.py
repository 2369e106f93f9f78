"""The views under sql/utilization: cases worked by hand, and torch-tb-profiler's figures."""

import random

import pytest

import tracewh
from tests.traces import LOADER, annotation, call, kernel, memcpy, op, rows, span, step, value

PARTS = (
    "kernel_ns, memcpy_ns, memset_ns, communication_ns, "
    "runtime_ns, data_loader_ns, cpu_exec_ns, other_ns"
)
# An entry of each category, in order of precedence.
MAKERS = [
    lambda ts, dur: kernel("gemm", ts, dur),
    memcpy,
    lambda ts, dur: kernel("Memset (Device)", ts, dur, cat="gpu_memset"),
    lambda ts, dur: kernel("ncclKernel_AllReduce", ts, dur, stream=8),
    lambda ts, dur: call(ts, dur, 99),
    lambda ts, dur: annotation(LOADER, ts, dur),
    lambda ts, dur: op("aten::add", ts, dur),
]


def categories(db):
    found = rows(db, f"SELECT dur_ns, {PARTS} FROM step_categories ORDER BY ts_ns, step")
    return [[ns / 1000 for ns in row] for row in found]


def loaded(name, ts, dur, blocks, occupancy, **more):
    figures = {"blocks per SM": blocks, "est. achieved occupancy %": occupancy}
    return kernel(name, ts, dur, **figures, **more)


def test_each_instant_goes_to_the_first_active_category(warehouse):
    spans = [make(100, dur) for make, dur in zip(MAKERS, (1, 3, 6, 10, 15, 21, 28), strict=True)]
    mirrored = kernel("ProfilerStep#1", 100, 90, cat="gpu_user_annotation")

    db = warehouse([step(1, 100, 36), mirrored, *spans])

    assert categories(db) == [[36, 1, 2, 3, 4, 5, 6, 7, 8]]


def test_categories_equal_a_count_of_every_microsecond(warehouse):
    draw = random.Random(0).randrange
    spans = [(draw(7), draw(50, 750), draw(25)) for _ in range(120)]
    steps = [step(n, 100 + 200 * n, 190) for n in range(3)]
    expected = [[190] + [0] * 8 for _ in steps]
    for row, mark in zip(expected, steps, strict=True):
        for now in range(mark["ts"], mark["ts"] + 190):
            row[1 + min((c for c, ts, dur in spans if ts <= now < ts + dur), default=7)] += 1

    assert categories(warehouse(steps + [MAKERS[c](ts, dur) for c, ts, dur in spans])) == expected


def test_a_step_stretches_and_those_it_covers_are_kept(warehouse):
    steps = [step(1, 100, 10), step(2, 110, 10), step(3, 120, 20)]
    gloo = annotation("gloo:all_reduce", 120, 8, tid=11)

    db = warehouse([*steps, call(101, 2, 1), kernel("gemm", 105, 20, 1), gloo])

    assert categories(db) == [[25, 20, 0, 0, 0, 2, 0, 0, 3], [0] * 9, [15, 0, 0, 0, 3, 0, 0, 0, 12]]


def test_a_repeated_step_number_keeps_its_own_work(warehouse):
    db = warehouse([step(1, 100, 10), step(1, 200, 10), call(201, 1, 1), kernel("k", 205, 9, 1)])

    assert [row[:2] for row in categories(db)] == [[10, 0], [14, 9]]


def test_v100_matches_torch_tb_profiler(reference):
    db = reference("traces/public/v100_2021")

    [means] = rows(db, f"SELECT avg(COLUMNS(*)) / 1000 FROM (SELECT {PARTS} FROM step_categories)")
    [summary] = rows(db, "SELECT COLUMNS('_pct$') FROM gpu_utilization")

    expected = (98588.7, 1915.3, 89.0, 0, 2907.5, 59261.8, 13674.2, 1155.7)
    assert means == pytest.approx(expected, abs=0.05)
    assert summary == pytest.approx((55.5, 54.7, 49.1, 0), abs=0.05)


def test_nccl_is_communication_and_device_annotations_are_no_steps(reference):
    found = categories(reference("traces/public/a100_ddp"))

    assert len(found) == 3
    assert all(row[4] > 0 and sum(row[1:]) == pytest.approx(row[0], abs=1e-6) for row in found)


def test_utilization_is_per_device_and_clipped_to_the_steps(warehouse):
    db = warehouse(
        [
            step(1, 100, 100),
            loaded("nvjet_tst", 90, 40, 0.5, 20),
            loaded("relu", 120, 20, 0.75, 70, stream=8),
            memcpy(150, 10),
            kernel("relu", 110, 10, device=1),
        ]
    )

    assert rows(db, "SELECT * EXCLUDE (run, rank) FROM gpu_utilization ORDER BY device") == [
        (0, 100_000, 40_000, 40, 20 * 0.5 + 10 * 1 + 10 * 0.75, 40, 60),
        (1, 100_000, 10_000, 10, None, None, 0),
    ]


def test_without_steps_the_span_is_the_trace(warehouse):
    db = warehouse([op("aten::mm", 100, 5), kernel("k", 115, 5)])

    assert rows(db, "SELECT span_ns, utilization_pct FROM gpu_utilization") == [(20_000, 25)]


def test_occupancy_is_weighted_and_skips_unusable_figures(warehouse):
    calls = [loaded("k", 100, 10, 1, 10), loaded("k", 110, 30, 5, 50)]
    db = warehouse([*calls, loaded("k", 140, 60, "inf", -1), loaded("k", 200, 1, "?", None)])

    assert rows(db, "SELECT * EXCLUDE (run, rank) FROM kernel_occupancy") == [
        ("k", 4, 101_000, 4, 40, False)
    ]


def test_tensor_core_names(warehouse):
    yes = {
        "volta_fp16_s884gemm_fp16_128x128",
        "cutlass_80_wmma_tensorop_bf16_s161616gemm",
        "sm80_xmma_fprop_implicit_gemm_tf32f32",
        "void pytorch_flash::flash_fwd_kernel<64>",
        "nvjet_tst_192x8_64x8_4x1_v_bz_TNT",
        "bmm_Bfloat16_MxE2m1MxE4m3_Fp32_t128x16x256u2_m128x16x32_cga1",
        "Cijk_Ailk_Bljk_BBS_BH_MT32x32x64_MI16x16x16x1_SN",
        "kernel_grouped_conv_fwd_xdl_cshuffle_v3",
        "Custom_Cijk_Alik_Bljk_F8BS_BH_MT256x256x128_MI16x16x1_SN",
        "_ZN7cutlass13device_kernelINS_4gemm6kernel13GemmUniversalIiEEEEvNT_6ParamsE",
        "void flashinfer::BatchPrefillWithPagedKVCacheKernel<64>(int)",
        "kernel_unified_attention_2d",
        "_matmul_ogs_NNT_bf16xbf16xmxfp4_16x256x128x1",
        "triton_tem_fused_mm_0",
        "_ZN5aiter41mla_a16w8_qh16_m16x4_n16x1_coex0_mask1_psE",
    }
    no = {
        "ampere_sgemm_32x128_nt",
        "cutlass_80_simt_sgemm_128x32_8x5_nn",
        "sm80_xmma_gemm_f32f32_f32f32_f32_nn_n_ffma",
        "vllm::reshape_and_cache_flash_kernel<cutlass::bfloat16_t>",
        "flash_fwd_splitkv_combine_kernel",
        "triton_poi_fused_flash_attn_0",
        "GammaBetaBackwardCUDAKernel",
        "Cijk_Ailk_Bljk_SB_MT64x64x8_SN",
        "void deep_gemm::transpose_fp32<512>(float const*)",
        "void marlin::gptq_marlin_repack_kernel<256>(int)",
        "void flashinfer::BatchDecodeWithPagedKVCacheKernel<64>(int)",
    }
    db = warehouse([kernel(name, 100, 1) for name in sorted(yes | no)])

    assert {n for (n,) in rows(db, "SELECT name FROM kernel_occupancy WHERE tensor_cores")} == yes


def test_the_tensor_core_macro_can_be_replaced(warehouse):
    path = warehouse([kernel("mine", 100, 1), kernel("nvjet", 101, 3)]).path
    (path / "sql").mkdir(exist_ok=True)
    (path / "sql/mine.sql").write_text("CREATE MACRO uses_tensor_cores(name) AS name = 'mine';")

    assert value(tracewh.open(path), "SELECT tensor_core_pct FROM gpu_utilization") == 25


def test_sequences_follow_launch_order_and_full_names(warehouse):
    entries = [step(1, 50, 900)]
    for n, last in enumerate(["b<1>", "b<1>", "b<2>"], 1):
        ts = 100 * n
        entries += [op("outer", ts, 20), op("outer", ts + 1, 18), op("inner", ts + 2, 4)]
        entries += [call(ts + 3, 1, ts), kernel("a", ts + 50, 2, ts)]
        entries += [call(ts + 8, 1, ts + 1), kernel(last, ts + 30, 5, ts + 1, stream=8)]
    entries += [op("graph", 500, 9), call(501, 1, 7, "cudaGraphLaunch")]
    entries += [kernel("y", 520, 1, 7), kernel("x", 510, 1, 7), kernel("orphan", 530, 1)]

    query = "SELECT name, kernels, calls, gpu_ns, host_ns, sequence FROM kernel_sequences"

    assert rows(warehouse(entries), f"{query} ORDER BY gpu_ns DESC") == [
        ("outer", 2, 2, 14_000, 40_000, "a -> b"),
        ("outer", 2, 1, 7_000, 20_000, "a -> b"),
        ("graph", 2, 1, 2_000, 9_000, "x -> y"),
    ]


def test_counters_are_paired_only_with_as_many_launches(warehouse):
    host = [op("mm", 100, 9), call(101, 1, 1), call(103, 1, 2), op("add", 110, 9), call(111, 1, 3)]
    ranges = [
        span("cuda_profiler_range", "k", 200 + n, 1, pid=0, tid=0, device=0, sm__x=2**n)
        for n in range(3)
    ]

    db = warehouse(host + ranges, host + ranges[1:])

    assert rows(db, "SELECT * EXCLUDE (run) FROM hardware_counters ORDER BY rank, op") == [
        (0, "add", "k", "sm__x", 1, 4, 4),
        (0, "mm", "k", "sm__x", 2, 3, 1.5),
        (1, None, "k", "sm__x", 2, 6, 3),
    ]


def test_a100_counters_land_on_their_ops(reference):
    db = reference("traces/public/a100_cupti")
    ffma = "FROM hardware_counters WHERE counter LIKE '%ffma%'"

    assert value(db, "SELECT sum(calls) FROM hardware_counters WHERE op IS NOT NULL") == 77 * 9
    assert rows(db, f"SELECT op, total {ffma} AND kernel LIKE '%distribution%'") == [
        ("aten::uniform_", 38_731_776)
    ]
    assert rows(db, f"SELECT op {ffma} AND kernel LIKE 'ampere_sgemm%'") == [("aten::addmm",)]


def test_tensor_core_use_is_unknown_on_other_accelerators(warehouse):
    db = warehouse([kernel("pe_exe", 10, 5, cat="mtia_ccp_events")])

    assert db.view("gpu_utilization")["tensor_core_pct"].to_pylist() == [None]
