import json

import pytest

pytest.importorskip("pandas", reason="tracewh.hta needs pandas")

from tests.traces import annotation, call, kernel, memcpy, op, span, step, write_trace
from tracewh.errors import TracewhError
from tracewh.hta import TraceAnalysis

pytestmark = pytest.mark.slow


def load(folder, *ranks):
    files = {n: write_trace(folder / f"rank{n}.json", entries) for n, entries in enumerate(ranks)}
    return TraceAnalysis(files)


def linear(at, first):
    return [
        op("aten::linear", at, 50),
        op("aten::addmm", at + 2, 40),
        annotation("inner", at + 3, 30),
        call(at + 5, 2, first),
        call(at + 10, 2, first + 1),
        call(at + 15, 2, first + 2),
        kernel("void gemm<1>()", at + 20, 4, first),
        kernel("bias", at + 25, 1.5, first + 1),
        memcpy(at + 30, 1, first + 2, name="Memcpy"),
    ]


MODEL = [
    *linear(100, 1),
    *linear(200, 4),
    op("aten::relu", 300, 10),
    call(301, 2, 9),
    kernel("void relu<2>()", 310, 2, 9),
]


def test_shortest_overlapping_annotation_on_the_stream(tmp_path):
    marks = [("outer", 120, 106, 7), ("short", 124, 1.5, 7), ("elsewhere", 300, 20, 8)]
    drawn = [kernel(n, ts, dur, stream=s, cat="gpu_user_annotation") for n, ts, dur, s in marks]
    analyzer = load(tmp_path, MODEL + drawn)
    frame = analyzer.get_gpu_kernels_with_user_annotations(0)
    assert frame["s_user_annotation"].tolist() == ["outer", "short", *["outer"] * 3, "", ""]
    ids = frame["user_annotation"].tolist()
    assert (analyzer.t.symbols[ids[1]], ids[-1], frame["s_name"].iloc[0]) == ("short", -1, "gemm")
    for flag in ("shortern_names", "shorten_names"):
        full = analyzer.get_gpu_kernels_with_user_annotations(0, **{flag: False})
        assert full["s_name"].iloc[0] == "void gemm<1>()"


def test_aten_delays(tmp_path):
    analyzer = load(tmp_path, MODEL)
    assert analyzer.get_aten_op_kernels_and_delay()[0].to_numpy().tolist() == [
        ["aten::addmm", "void gemm<1>() -> bias", 2, 3, 15],
        ["aten::relu", "void relu<2>()", 1, 1, 9],
    ]
    with pytest.raises(TracewhError, match="Cannot sort by speed"):
        analyzer.get_aten_op_kernels_and_delay(sort_by=["speed"])


@pytest.mark.parametrize(("compress", "relu"), [(True, "relu"), (False, "void relu<2>()")])
def test_sequences_and_their_overlay_is_plain_as_named(tmp_path, compress, relu):
    frame = load(tmp_path, MODEL).get_frequent_cuda_kernel_sequences(
        "aten::", tmp_path / "out", compress_other_kernels=compress
    )
    pattern = "aten::linear|void gemm<1>()|bias|Memcpy"
    assert frame.to_numpy().tolist() == [[pattern, 2, 13, 100]]
    entries = json.loads((tmp_path / "out/overlaid_rank0.json").read_text())["traceEvents"]
    marks = [entry.get("args", {}).get("Patterns") for entry in entries]
    assert marks == [{pattern: 2}] * 18 + [None] * 3
    assert (entries[-1]["name"], entries[-1]["ts"]) == (relu, 310)


def test_straggler_starts_last_whatever_the_prefix(tmp_path, monkeypatch):
    def rank(late):
        for n, at in enumerate((1000, 2000, 3000)):
            yield from (step(n, at, 1000), call(at + 1, 2, n + 1))
            # The late rank's own kernel is under 1% of the step.
            yield kernel("ncclDevKernel_AllReduce", at + 10 + late, 305 - late, n + 1)

    shown = []
    monkeypatch.setattr(
        "plotly.graph_objects.Figure.show", lambda figure, **_: shown.append(figure)
    )
    analyzer = load(tmp_path, rank(0), rank(300), rank(20))
    assert analyzer.get_potential_stragglers(num_candidates=1, visualize=True) == [1]
    assert len(shown) == 1
    assert analyzer.get_potential_stragglers([1]) == [1, 2]
    with pytest.raises(TracewhError, match="no step 9"):
        analyzer.get_potential_stragglers([9])


def test_no_straggler_on_rocm(shared):
    analyzer = TraceAnalysis(trace_dir=shared / "traces/public/mi300_resnet_checkpoint")
    assert analyzer.warehouse.sql("FROM collectives WHERE step IS NOT NULL").num_rows > 0
    assert analyzer.get_potential_stragglers() == []


@pytest.mark.parametrize("extra", [0, 1])
def test_counters_pair_in_order_or_not_at_all(tmp_path, extra):
    entries = [op("aten::linear", 10, 20), op("aten::mm", 11, 5), call(12, 1, 1), call(20, 1, 2)]
    entries += [
        span("cuda_profiler_range", "k", 50 + n, 1, pid=0, tid=0, sm__flops=n + 5)
        for n in range(2 + extra)
    ]
    [frame] = load(tmp_path, entries).get_cupti_counter_data_with_operators()
    assert frame["sm__flops"].tolist() == [5, 6, 7][: 2 + extra]
    paired = [["aten::linear", "aten::mm"], ["aten::linear"]]
    assert frame["op_stack"].tolist() == ([[]] * 3 if extra else paired)


def test_no_gpu_steps_or_rank_zero(tmp_path):
    analyzer = TraceAnalysis({3: write_trace(tmp_path / "a.json", [op("aten::mm", 1, 2)])})
    assert analyzer.get_gpu_kernels_with_user_annotations(3) is None
    assert analyzer.get_aten_op_kernels_and_delay()[3].shape == (0, 5)
    assert analyzer.get_frequent_cuda_kernel_sequences("aten", tmp_path).shape == (0, 4)
    assert analyzer.get_potential_stragglers() == []
    assert analyzer.get_cupti_counter_data_with_operators()[0].empty


def test_backward_thread_is_not_shallower_than_the_step(tmp_path):
    backward = [op("aten::view", 400, 1, tid=11), op("autograd::engine", 410, 5, tid=11)]
    analyzer = load(tmp_path, [step(1, 50, 500), *MODEL, *backward])
    found = analyzer.get_frequent_cuda_kernel_sequences("aten::", tmp_path / "out")
    assert found["count"].tolist() == [2]
