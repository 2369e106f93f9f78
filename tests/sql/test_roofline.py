"""FLOPs, bytes and peaks: published figures, torch's own counts and cases worked by hand."""

import json

import pytest

import tracewh
from tests.traces import H100, call, kernel, op, rows, write_trace

HALF, LONG = "c10::BFloat16", "long int"


def aten(name, *inputs, ts=10, dur=8, strides=None):
    """An input is a float tensor's shape, a (shape, type) pair, a concrete value or None."""

    def recorded(given):
        if isinstance(given, str):
            return [], "ScalarList" if given.startswith("[") else "Scalar", given
        if isinstance(given, tuple):
            return *given, ""
        return ([], "", "") if given is None else (given, "float", "")

    columns = zip(*map(recorded, inputs), strict=True)
    keys = ("Input Dims", "Input type", "Concrete Inputs")
    args = dict(zip(keys, columns, strict=True)) | ({"Input Strides": strides} if strides else {})
    return op(f"aten::{name}", ts, dur) | {"args": args}


def conv(x, w, bias=None, s="[1]", p="[0]", d="[1]", transposed="False", extra="[0]", groups="1"):
    return "convolution", x, w, bias, s, p, d, transposed, extra, groups


def conv_backward(grad, x, w, transposed, mask):
    return (
        "convolution_backward",
        grad,
        x,
        w,
        "[0]",
        "[1]",
        "[0]",
        "[1]",
        transposed,
        "[0]",
        "1",
        mask,
    )


def attention(name, tensors, causal_at, causal="True"):
    return name, *tensors, *[None] * (causal_at - len(tensors)), causal


def windowed(causal, left, right, queries=8):
    """One head of size 1 on eight keys, so that a pair of query and key takes four FLOPs."""
    tensors = [[1, queries, 1, 1], [1, 8, 1, 1], [1, 8, 1, 1]]
    return *attention("_flash_attention_forward", tensors, 8, causal), None, None, left, right


def scaled_v2(name, a, b, *rest):
    scales = ([[4, 4], []], "TensorList"), "[2, 0]", "[]"
    return name, a, b, *scales, *scales, *rest


FP4, OFFSETS = "c10::Float4_e2m1fn_x2", ([7], "int")
SDPA = "_scaled_dot_product_"
Q, KV, FP8 = [2, 4, 8, 16], [2, 2, 8, 16], "c10::Float8_e4m3fn"
SCORES = 2 * 4 * 8 * 8
CASES = [
    (("mm", [2, 3], [3, 5]), 60, 4 * (6 + 15 + 10)),
    (("mm", [2, 3], [3, 5], [2, 5]), 60, 4 * (6 + 15 + 10)),
    (("mm", [0, 3], [3, 5]), 0, 4 * 15),
    (("bmm", [7, 2, 3], [7, 3, 5]), 420, 7 * 4 * 31),
    (("addmm", [5], [2, 3], [3, 5], "1", "1"), 70, 4 * 36),
    (("baddbmm", [1], [7, 2, 3], [7, 3, 5], "1", "1"), 490, 4 + 7 * 4 * 31),
    (("_scaled_mm", ([2, 3], FP8), ([3, 5], FP8), [], [], None, None, "15"), 60, 21 + 8 + 20),
    (("_scaled_mm", ([2, 3], FP4), ([3, 5], FP4), [], [], None, None, "15"), 120, 21 + 8 + 20),
    (scaled_v2("_scaled_mm_v2", ([2, 3], FP4), ([3, 5], FP4), ([5], HALF), "6"), 120, 21 + 10 + 40),
    (scaled_v2("_scaled_mm_v2", ([2, 3], FP8), ([3, 5], FP8), None, None), 60, 21 + 10),
    (("_grouped_mm", [2, 3], [7, 3, 5], OFFSETS, None, None), 60, 4 * (6 + 105 + 7 + 10)),
    (("_grouped_mm", [7, 2, 3], [3, 5], OFFSETS, None, "15"), 60, 4 * (42 + 15 + 7) + 20),
    (("_grouped_mm", [2, 3], [3, 5], OFFSETS, None, None), 60, 4 * (6 + 15 + 7 + 70)),
    (("_grouped_mm", [7, 2, 3], [7, 3, 5], None, None, None), 420, 7 * 4 * 31),
    (("_scaled_grouped_mm", ([2, 3], FP8), ([3, 5], FP8), [], [], OFFSETS), 60, 21 + 36 + 140),
    (
        scaled_v2("_scaled_grouped_mm_v2", ([2, 3], FP8), ([7, 3, 5], FP8), OFFSETS, None, "6"),
        *(60, 111 + 28 + 40),
    ),
    (conv([2, 3, 8, 8], [4, 3, 3, 3], [4], "[2, 2]", "[1, 1]"), 2 * 2 * 16 * 108, 4 * 624),
    (conv([1, 4, 9], [4, 1, 3], d="[2]", groups="4"), 2 * 5 * 12, 4 * (36 + 12 + 20)),
    (conv([1, 4, 5], [4, 3, 3], s="[2]", transposed="True", extra="[1]"), 360, 4 * (56 + 36)),
    (conv_backward([1, 2, 3], [1, 4, 5], [2, 4, 3], "False", "[True, True, True]"), 288, 4 * 96),
    (conv_backward([1, 2, 3], [1, 4, 5], [2, 4, 3], "False", "[False, True, False]"), 144, 200),
    (conv_backward([1, 2, 7], [1, 4, 5], [4, 2, 3], "True", "[True, False, False]"), 240, 232),
    (attention(SDPA + "flash_attention", [Q, KV, KV], 4, "False"), 2 * SCORES * 32, 4 * 3072),
    (attention(SDPA + "efficient_attention", [Q] * 3, 6), SCORES * 32, 4 * 4096),
    (attention(SDPA + "cudnn_attention", [Q, Q, [2, 4, 8, 4]], 6), SCORES * 20, 4 * 2560),
    (attention("_flash_attention_forward", [[2, 8, 4, 16]] * 3, 8), SCORES * 32, 4 * 4096),
    (attention(SDPA + "flash_attention_backward", [Q] * 4, 11), SCORES * 80, 4 * 8192),
    (attention(SDPA + "efficient_attention_backward", [Q] * 4, 11), SCORES * 80, 4 * 8192),
    (attention(SDPA + "cudnn_attention_backward", [Q] * 4, 14), SCORES * 80, 4 * 8192),
    (windowed("True", "2", "-1"), 4 * (1 + 2 + 6 * 3), 128),
    (windowed("True", "0", "0"), 4 * 8, 128),
    (windowed("False", "2", "1"), 4 * (2 + 3 + 5 * 4 + 3), 128),
    (windowed("False", None, "1"), 4 * (2 + 3 + 4 + 5 + 6 + 7 + 8 + 8), 128),
    (windowed("True", "2", None, queries=2), 4 * 6, 80),
    (windowed("True", "8", "0"), 4 * 32, 128),
    (windowed("False", "-1", "-1"), 4 * 64, 128),
    (
        (*attention("_flash_attention_backward", [[1, 8, 1, 1]] * 4, 11), *[None] * 3, "2", "0"),
        *(10 * 21, 256),
    ),
    (("add", [3, 1], ([2, 1, 5], HALF), "1"), 30, 12 + 20 + 120),
    (("mul", ([6], HALF), ([], "double"), ([6], HALF)), 6, 12 + 8 + 12),
    (("add_", ([6], HALF), [6], "1"), 6, 12 + 24 + 12),
    (("div", ([6], LONG), ([6], LONG)), 6, 96 + 24),
    (("eq", [6], "1"), 6, 24 + 6),
    (("where", ([6], "bool"), ([6], HALF), ([1], HALF)), 6, 6 + 12 + 2 + 12),
    (("copy_", ([6], HALF), [6], "False"), 6, 24 + 12),
    (("zero_", [6]), 6, 24),
    (("sqrt", []), 1, 8),
    (("sum", [2, 3, 5], "[0, -1]", "False", None), 30, 120 + 12),
    (("sum", ([2, 3], HALF), "6"), 6, 12 + 4),
    (("max", [2, 3], "1", "False"), 6, 24 + 2 * 12),
    (("argmax", [2, 3], "0", "False"), 6, 24 + 3 * 8),
    (("native_layer_norm", [2, 5], "[5]", [5], [5], "1e-05"), 50, 4 * 30),
    (("_softmax", ([2, 5], HALF), "1", "True"), 50, 20 + 40),
    (("_softmax_backward_data", [2, 5], [2, 5], "1", "6"), 100, 4 * 30),
    # What cannot be derived.
    (("mm", [2, 3], [4, 5]), None, None),
    (("_grouped_mm", [2, 3], [7, 4, 5], OFFSETS), None, None),
    (("mm", [2, 3]), None, None),
    (("mm", [2**40, 2**40], [2**40, 2**40]), None, None),
    (("mm", ([2, 3], "mystery"), ([3, 5], "mystery")), 60, None),
    (("add", [2], [3]), None, None),
    (("add", [[2], [3, 4]], [3]), None, None),
    (("relu", [-1, 4]), None, None),
    (("relu", [None, "x"]), None, None),
    (("convolution", [1, 4, 9], [4, 4, 3]), None, None),
    (conv([1, 4, 9], [4, 4, 3], s="[0]"), None, None),
    (attention(SDPA + "flash_attention", [Q] * 3, 4, None), None, 4 * 4096),
    (attention("_flash_attention_forward", [[16, 4, 16]] * 3, 8), None, None),
]


@pytest.fixture(scope="module")
def costs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("costs")
    for rank, (inputs, _, _) in enumerate(CASES):
        write_trace(folder / "job" / f"{rank}.json", [aten(*inputs)], rank=rank)
    db = tracewh.ingest(folder / "job", folder / "warehouse")
    return {row[0]: row[1:] for row in rows(db, "SELECT rank, flops, bytes FROM op_roofline")}


@pytest.mark.slow
@pytest.mark.parametrize("case", range(len(CASES)), ids=[case[0][0] for case in CASES])
def test_a_formula_by_hand(costs, case):
    assert costs[case] == CASES[case][1:]


@pytest.mark.parametrize(
    ("trace", "gpu", "times", "rates"),
    [
        ("h100", "H100 SXM", [4055251, 1835287, 2329075, 2722705], [610.5, 674.5, 580.1, 90.3]),
        ("mi300", "MI300X", [5308273, 2374795, 2954763, 4016343], [466.4, 521.3, 457.3, 61.2]),
    ],
)
def test_the_published_figures(reference, trace, gpu, times, rates):
    qkv = "[16,16,559,64]," * 3
    expected = {
        ("mm", "[[8944,1024],[1024,2816]]"): (48, 2_475_914_428_416, 3_573_940_224),
        ("mm", "[[8944,2816],[2816,1024]]"): (24, 1_237_957_214_208, 1_786_970_112),
        ("addmm", "[[1024],[8944,1024],[1024,1024],[],[]]"): (72, 1_351_158_202_368, 2_788_835_328),
        (SDPA + "flash_attention", f"[{qkv}[],[],[],[]]"): (24, 245_745_057_792, 1_758_461_952),
    }
    query = "SELECT name[7:], shapes, calls, flops, bytes, gpu_ns, round(tflops, 1), gpu"

    found = rows(reference(f"traces/public/{trace}_qwen"), f"{query} FROM op_roofline")

    for (key, counts), ns, rate in zip(expected.items(), times, rates, strict=True):
        assert [row[2:] for row in found if row[:2] == key] == [(*counts, ns, rate, gpu)]


def test_flops_equal_torchs_on_a_cpu_trace(reference, truth_of):
    counted = truth_of("transformer")["files"]["trace.json.gz"]["key_averages"]
    query = "SELECT name, shapes, calls, flops, tflops FROM op_roofline"

    ours = {}
    for name, shapes, calls, flops, tflops in rows(reference("traces/recorded/transformer"), query):
        dims = json.loads(shapes)
        # torch leaves out the addition of the bias.
        bias = calls * dims[1][0] * dims[2][1] if name == "aten::addmm" else 0
        ours[name] = ours.get(name, 0) + flops - bias
        assert tflops is None

    expected = {row["name"]: row["flops"] for row in counted if row["flops"]}
    assert len(expected) == 3
    assert {name: ours[name] for name in expected} == expected


def product(name="gemm"):
    return [aten("mm", [1000, 1000], [1000, 1000]), call(11, 1, 1), kernel(name, 20, 100, 1)]


@pytest.mark.slow
def test_nested_ops_count_once_and_the_rest_is_uncovered(warehouse):
    entries = [
        aten("linear", [2, 3], [5, 3], [5], ts=1, dur=30),
        aten("addmm", [5], [2, 3], [3, 5], ts=2, dur=20),
        aten("copy_", [2, 5], [2, 5], ts=3, dur=5),
        aten("mm", [2, 3], [4, 5], ts=40),
    ]
    for number, (ts, dur) in enumerate([(4, 1), (10, 2), (25, 4), (41, 5)], 1):
        entries += [call(ts, 1, number), kernel("k", 100 * number, dur, number)]

    db = warehouse(entries)

    assert rows(db, "SELECT name, flops, gpu_ns FROM op_roofline ORDER BY name") == [
        ("aten::addmm", 70, 3000),
        ("aten::mm", None, 5000),
    ]
    assert rows(db, "FROM roofline_coverage") == [("job", 0, 12000, 3000, 9000, 75)]
    assert rows(db, "FROM shape_breakdown WHERE name = 'aten::addmm'")[0][3:10] == (
        *("[[5],[2,3],[3,5]]", '["float","float","float"]'),
        *(1, 20000, 14000, 3000, 2000),
    )


def test_an_expanded_input_is_read_once(warehouse):
    expanded = aten("div", [10, 3, 7], [], strides=[[3, 1, 0], []])
    whole = aten("div", [10, 3, 7], [], strides=[[30, 10, 1], []])

    db = warehouse([expanded], [whole])

    assert rows(db, "SELECT flops, bytes FROM op_roofline ORDER BY rank") == [
        (210, 4 * (30 + 1 + 210)),
        (210, 4 * (210 + 1 + 210)),
    ]


def test_a_product_under_autocast_has_the_type_that_it_ran_in(warehouse):
    outer = aten("mm", [2, 3], [3, 5], ts=1, dur=30)

    db = warehouse([outer, aten("mm", ([2, 3], HALF), ([3, 5], HALF))])

    assert rows(db, "SELECT dtype, calls FROM op_roofline") == [(HALF, 1)]


def test_fp4_has_a_peak_of_its_own(warehouse):
    entries = [aten("_scaled_mm", ([2, 3], FP4), ([3, 5], FP4)), *product()[1:]]

    db = warehouse(entries, deviceProperties=[{"id": 0, "name": "NVIDIA B200"}])

    assert rows(db, "SELECT peak_tflops FROM op_roofline") == [(9000,)]


@pytest.mark.slow
def test_a_rank_without_shapes_has_no_rows(warehouse):
    db = warehouse([op("aten::mm", 10, 8), *product()[1:]], product())

    for view in ("op_roofline", "roofline_coverage", "shape_breakdown"):
        assert rows(db, f"SELECT rank FROM {view}") == [(1,)], view


def test_the_kernel_tells_tf32_from_fp32(warehouse):
    db = warehouse(product("sgemm"), product("xmma_gemm_tf32f32"), deviceProperties=H100)

    assert rows(db, "SELECT tflops, pct_of_peak, bound FROM op_roofline ORDER BY rank") == [
        (20, pytest.approx(2000 / 67), "compute"),
        (20, pytest.approx(2000 / 494.5), "compute"),
    ]


@pytest.mark.slow
def test_devices_are_matched_by_name_memory_and_id(tmp_path):
    parts = [
        ([("NVIDIA A100-PG509-200", 39.4)], "A100 40 GB"),
        ([("NVIDIA A100-SXM4-80GB", 79.2)], "A100 SXM 80 GB"),
        ([("NVIDIA GH200", 96)], None),
        ([("NVIDIA H20", 96)], "H20"),
        ([("NVIDIA L40", 48)], None),
        ([("NVIDIA L40S", 48)], "L40S"),
        ([("NVIDIA GB200", 186)], "GB200"),
        ([("NVIDIA GB300", 279)], "GB300"),
        ([("NVIDIA B300 SXM6 AC", 268)], "B300 SXM"),
        ([("AMD Instinct MI355 OAM", 288)], "MI355X"),
        ([("AMD Instinct MI325X", 32)], None),
        ([("NVIDIA H100 PCIe", 80), ("NVIDIA H200", 140)], "H100 PCIe"),
        ([("Unknown", 80), ("NVIDIA H200", 140)], None),
    ]
    for rank, (devices, _) in enumerate(parts):
        header = [
            {"id": index, "name": name, "totalGlobalMem": int(gib * 2**30)}
            for index, (name, gib) in enumerate(devices)
        ]
        write_trace(tmp_path / "job" / f"{rank}.json", product(), rank, deviceProperties=header)

    db = tracewh.ingest(tmp_path / "job", tmp_path / "warehouse")

    assert rows(db, "SELECT gpu FROM op_roofline ORDER BY rank") == [(gpu,) for _, gpu in parts]


def unnamed(name, minor, sms, gib):
    properties = {"computeMajor": 9, "computeMinor": minor, "numSms": sms}
    return [{"id": 0, "name": name, "totalGlobalMem": gib * 2**30} | properties]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("devices", "name", "gpu"),
    [
        (unnamed("", 4, 304, 192), "AMD Instinct MI300X", "MI300X"),
        (unnamed("AMD Radeon Graphics", 4, 304, 256), "AMD Instinct MI325X", "MI325X"),
        (unnamed(None, 5, 256, 288), "AMD Instinct MI350X or MI355X", "MI355X"),
        (unnamed("AMD Instinct MI350X", 5, 256, 288), "AMD Instinct MI350X", "MI350X"),
        (unnamed("AMD Radeon Graphics", 4, 38, 24), None, None),
    ],
)
def test_a_device_with_no_name_is_told_by_its_properties(warehouse, devices, name, gpu):
    db = warehouse(product(), deviceProperties=devices)

    query = "SELECT device, gpu FROM op_roofline LEFT JOIN _device_names USING (run, rank)"
    assert rows(db, query) == [(name, gpu)]


@pytest.mark.slow
@pytest.mark.parametrize("view", ["own_gpu_peaks", "gpu_peaks"])
def test_peaks_written_before_fp4_still_match_the_recorded_name(warehouse, view):
    root = warehouse(product(), deviceProperties=unnamed("AMD Radeon Graphics", 4, 304, 192)).path
    peaks = ", ".join(f"40 AS {each}_tflops" for each in ("fp32", "tf32", "fp16", "bf16", "fp8"))
    (root / "sql").mkdir(exist_ok=True)
    (root / f"sql/{view}.sql").write_text(
        "SELECT 'AMD Radeon Graphics' AS gpu, NULL::VARCHAR AS pattern, 192 AS memory_gib, "
        f"{peaks}, 100 AS gb_per_s" + ", false AS is_own" * (view == "gpu_peaks")
    )

    assert rows(tracewh.open(root), "SELECT pct_of_peak FROM op_roofline") == [(50,)]


def test_own_peaks_extend_and_outrank_the_built_in_ones(warehouse):
    root = warehouse(product(), deviceProperties=H100).path
    (root / "sql").mkdir(exist_ok=True)
    (root / "sql/own_gpu_peaks.sql").write_text(
        "SELECT 'NVIDIA H100 80GB HBM3' AS gpu, 40 AS fp32_tflops, 100 AS gb_per_s"
    )

    db = tracewh.open(root)

    assert rows(db, "SELECT pct_of_peak, bound FROM op_roofline") == [(50, "memory")]
    assert rows(db, "SELECT is_own FROM gpu_peaks WHERE gpu LIKE '%H200%'") == [(False,)]
