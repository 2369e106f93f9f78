"""The breakdowns and series of tracewh.hta, against HTA's outputs and its known faults."""

import gzip
import json
from functools import cache

import pytest

pd = pytest.importorskip("pandas", reason="tracewh.hta needs pandas")

from tracewh.hta.trace_analysis import TimeSeriesTypes, TraceAnalysis  # noqa: E402

KEYS = ("rank", "stream", "name", "kernel_type", "idle_category")


@pytest.fixture(scope="module")
def load(shared):
    @cache
    def load(name, last=False):
        return TraceAnalysis(None, shared / "traces/public" / name, last)

    return load


def tolerance(call, column):
    if "queue" in call:
        return {"mean": 0.1, "std": 0.1, "25%": 1, "50%": 1, "75%": 1}.get(column, 0)
    return 0.001 if "memory_bw" in call else 0.1 if column == "percentage" else 0.01


@pytest.mark.parametrize("place", range(5))
def test_values_of_hta(shared, load, place):
    run = json.loads((shared / "reference/hta_values.json").read_text())["runs"][place]
    analysis = load(run["trace"], "step=True" in run["constructor"])
    assert len(run["results"]) >= 7
    for call, expected in run["results"].items():
        got = eval(f"analysis.{call}", {"analysis": analysis})
        if isinstance(expected, list):
            assert got == expected
            continue
        want = pd.DataFrame(expected["rows"], columns=expected["columns"])
        if isinstance(got, dict):
            rows = [(rank, len(f), *f.drop(columns="correlation").sum()) for rank, f in got.items()]
            got = pd.DataFrame(rows, columns=want.columns)
        elif "summary" in call:
            got = got.droplevel(0, axis=1).reset_index()
        assert list(got) == list(want), call
        keys = [key for key in KEYS if key in want]
        got, want = (f.set_index(keys).sort_index() for f in (got, want))
        if "idle_time" in want:
            got, want = (f[f["idle_time"] > 0] for f in (got, want))
        assert list(got.index) == list(want.index) != [], call
        for column in want:
            near = pytest.approx(list(want[column]), abs=tolerance(call, column) + 1e-9)
            assert list(got[column]) == near, (call, column)


def test_times_are_not_rounded(load):
    kernels = load("h100_bert").get_gpu_kernel_breakdown(False)[1]
    assert kernels["sum (us)"].sum() == pytest.approx(309.437)
    assert load("h100_qwen").get_temporal_breakdown(False)["idle_time(us)"][0] == 4005.532


@pytest.mark.parametrize("name", ["mi300_bert", "h100_bert"])
def test_launches_of_any_api(load, name):
    assert len(load(name).get_cuda_kernel_launch_stats(visualize=False)[0]) == 61


def test_sync_records_are_not_work(load):
    assert load("a100_event_sync").get_temporal_breakdown(False)["idle_time(us)"][0] == 212


def test_statistics_survive_folding(load):
    kernels = load("sampled_2_of_128").get_gpu_kernel_breakdown(False)[1].query("rank == 0")
    assert list(kernels[kernels["name"].str.contains("permute_pooled")]["mean (us)"]) == [2211.5]
    others = kernels[kernels["name"] == "others"].iloc[0, 1:6]
    work = load("sampled_2_of_128").t.frame("FROM gpu_events WHERE class = 'compute'", rank=0)
    pooled = work[~work["name"].isin(kernels["name"])]["dur_ns"] / 1000
    assert list(others) == pytest.approx([59998, *pooled.agg(["max", "min", "std", "mean"])])


def test_multimem_is_communication(load):
    kernels = load("b200_vllm").get_gpu_kernel_breakdown(False)[1]
    total = kernels.groupby("kernel_type")["sum (us)"].sum()["COMMUNICATION"]
    assert total == pytest.approx(2141.5, abs=0.05)


def test_gaps_and_full_queues(load):
    analysis = load("sampled_2_of_128")
    stats = analysis.get_idle_time_breakdown(None, [25], False, show_idle_interval_stats=True)[1]
    assert list(stats.loc["other"]) == [0, 25, 6, 7977.5, 13282.95, 32, 274, 590, 10368, 32857]
    full = analysis.get_time_spent_blocked_on_full_queue(analysis.get_queue_length_time_series(), 8)
    row = full.set_index("stream").loc[25]
    assert list(row) == pytest.approx([0, 14657, 0.024307], abs=1e-6)


def test_allowed_annotations_never_fold(load):
    breakdown = load("sampled_2_of_128").get_gpu_user_annotation_breakdown
    rows = breakdown(False, False, num_kernels=0, allowlist_patterns=["backward ##"])
    assert set(rows["name"]) == {"## backward ##", "others"}


@pytest.mark.parametrize("name", ["cpu_only", "legacy_autograd", "mi210_gpu_only", "a100_rank3"])
def test_every_method_answers_and_draws(load, name, monkeypatch):
    shown = []
    monkeypatch.setattr("plotly.io.show", lambda figure, **_: shown.append(figure))
    analysis, has_gpu = load(name), name in ("mi210_gpu_only", "a100_rank3")
    queues = analysis.get_queue_length_time_series()
    assert list(queues) == analysis.t.get_ranks()
    assert analysis.get_time_spent_blocked_on_full_queue(queues, 10**6).empty
    frames = [
        analysis.get_temporal_breakdown(),
        analysis.get_comm_comp_overlap(),
        *analysis.get_gpu_kernel_breakdown(),
        *analysis.get_idle_time_breakdown(show_idle_interval_stats=True),
    ]
    assert {not frame.empty for frame in frames} == {bool(shown)} == {has_gpu}
    rest = [
        analysis.get_gpu_user_annotation_breakdown(),
        analysis.get_queue_length_summary(),
        analysis.get_memory_bw_summary(),
        *analysis.get_cuda_kernel_launch_stats().values(),
    ]
    assert has_gpu or all(frame is None or frame.empty for frame in rest)


@pytest.mark.parametrize(
    ("ending", "flag", "series"),
    [
        (".json", None, {"Queue Length", "Memcpy BW"}),
        (".json.gz", TimeSeriesTypes.QUEUE_LENGTH, {"Queue Length"}),
    ],
)
def test_counters_are_written_as_named(shared, tmp_path, ending, flag, series):
    packed = (shared / "traces/public/a100_event_sync/event_sync_trace.json.gz").read_bytes()
    (tmp_path / f"x{ending}").write_bytes(gzip.decompress(packed) if ending == ".json" else packed)
    TraceAnalysis(trace_dir=tmp_path).generate_trace_with_counters(flag)
    data = (tmp_path / f"x_with_counters{ending}").read_bytes()
    events = json.loads(data if ending == ".json" else gzip.decompress(data))["traceEvents"]
    assert {key for event in events if event["ph"] == "C" for key in event["args"]} == series
    original = json.loads(gzip.decompress(packed))["traceEvents"]
    assert sum(event["ph"] != "C" for event in events) == len(original)
