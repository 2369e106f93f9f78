import gzip
import json
import shutil
import zipfile
from pathlib import Path

import networkx
import numpy as np
import pytest

pytest.importorskip("pandas", reason="needs the hta extra")

from tests.critical_paths import WHAT_IF
from tests.traces import call, frame, kernel, op, step, write_trace
from tracewh.errors import TracewhError
from tracewh.hta import TraceAnalysis
from tracewh.hta.analyzers.critical_path_analysis import CPEdgeType, restore_cpgraph

pytestmark = pytest.mark.slow

FORWARD = "[param|pytorch.model.alex_net|0|0|0|measure|forward]"


def public(shared, name):
    return TraceAnalysis(trace_dir=shared / "traces/public" / name)


def case(name):
    return TraceAnalysis({0: WHAT_IF / f"{name}.json"})


def total(graph, prefix=""):
    rows = graph.get_critical_path_breakdown()
    return round(rows.duration[rows.bound_by.str.startswith(prefix)].sum(), 3)


def run_of(graph, name):
    (index,) = graph.trace_df.index[graph.trace_df.s_name == name]
    (edge,) = (
        e for e in graph.critical_path_edges_set if graph.get_events_for_edge(e) == (index, index)
    )
    return graph.edges[edge.begin, edge.end]


@pytest.fixture
def small(tmp_path):
    entries = [
        step(1, 0, 100),
        frame("train.py(3): main", 1, 60),
        op("load", 2, 20),
        op("decode", 5, 10),
        call(30, 5, 1),
        kernel("gemm", 40, 160, 1),
        call(45, 5, 2),
        kernel("aside", 50, 5, 2, stream=8),
    ]
    write_trace(tmp_path / "in/small.json", [e | {"ts": e["ts"] + 1000} for e in entries])
    return TraceAnalysis(trace_dir=tmp_path / "in")


@pytest.mark.parametrize(
    ("name", "annotation", "instance", "prefix", "expected"),
    [
        ("h100_bert", "ProfilerStep#6", None, "", 4426.114),
        ("mi300_vllm_graph", "", None, "gpu_com", 19088.586),
        ("a100_simple_add", FORWARD, 1, "gpu_com", 0),
        ("v100_2021", "ProfilerStep", 1, "", 186955),
        ("cpu_only", "ProfilerStep", 0, "", 210109.162),
    ],
)
def test_paths_that_hta_gets_wrong(shared, name, annotation, instance, prefix, expected):
    graph, found = public(shared, name).critical_path_analysis(None, annotation, instance)
    assert found
    assert total(graph, prefix) == expected
    assert graph.summary().sum() == pytest.approx(100)
    assert networkx.path_weight(graph, graph.critical_path_nodes, "weight") == pytest.approx(
        total(graph)
    )


def test_paths_that_hta_raises_on(shared):
    for analysis, name in (
        (case("graph_launch"), "ProfilerStep"),
        (public(shared, "v100_2021"), "ProfilerStep#5"),
    ):
        graph, _ = analysis.critical_path_analysis(None, name, 0)
        assert total(graph) == graph.path.window_ns / 1000 > 0


def test_an_edit_is_replayed_and_can_be_undone():
    graph, _ = case("late_launch").critical_path_analysis(0, "ProfilerStep", 0)
    edge, before = run_of(graph, "first_kernel"), graph.summary()
    edge["weight"] /= 2
    assert graph.critical_path()
    assert total(graph) == 8200 - 1105
    assert graph.summary()["gpu_compute_bound"] == pytest.approx(100 * 3000 / 7095)
    edge["weight"] *= 2
    graph.critical_path()
    assert graph.summary().equals(before)


def test_members(small):
    graph, _ = small.critical_path_analysis(0, "ProfilerStep", None, data_load_events=["^lo"])
    assert " ".join(graph.get_critical_path_breakdown()) == (
        "event_idx duration type s_name cat pid tid stream index bound_by"
    )
    assert graph.summary().to_dict() == {
        "": 0,
        "cpu_bound": 7.5,
        "data_loading": 10,
        "gpu_compute_bound": 80,
        "gpu_kernel_launch_overhead": 2.5,
    }
    edge = run_of(graph, "gemm")["object"]
    assert (edge.weight, edge.type) == (160, CPEdgeType.OPERATOR_KERNEL)
    assert graph.node_list[edge.begin][2:] == (40, True)
    assert networkx.dag_longest_path_length(graph.copy()) == 200


def test_bad_input(small):
    assert small.critical_path_analysis(0, "absent", 0) is None
    with pytest.raises(TracewhError, match="no instance 3"):
        small.critical_path_analysis(0, "ProfilerStep", 3)
    graph, _ = small.critical_path_analysis(0, "", 0)
    for weight in (-1, float("nan"), "fast"):
        run_of(graph, "gemm")["weight"] = weight
        with pytest.raises(TracewhError, match="has weight"):
            graph.critical_path()
    graph.remove_edge(*graph.critical_path_nodes[:2])
    with pytest.raises(TracewhError, match="added or removed"):
        graph.critical_path()


@pytest.mark.parametrize("entry", [op("add", 1, 9), kernel("gemm", 1, 9)])
def test_no_steps_and_no_gpu_or_no_host(tmp_path, entry):
    write_trace(tmp_path / "t.json", [entry])
    analysis = TraceAnalysis(trace_dir=tmp_path)
    assert analysis.critical_path_analysis(0, "ProfilerStep", 0) is None
    graph, _ = analysis.critical_path_analysis(0, "", None)
    assert total(restore_cpgraph(graph.save(tmp_path / "g"), analysis.t, 0)) == 9
    file = analysis.overlay_critical_path_analysis(0, graph, tmp_path / "out")
    assert entry["name"] in Path(file).read_text()


def test_saved_graphs_are_plain_data_and_outlive_the_cache(small, tmp_path, examples):
    graph, _ = small.critical_path_analysis(0, "ProfilerStep", 0, ["load"])
    run_of(graph, "gemm")["weight"] = 80
    file = graph.save(tmp_path / "saved")
    assert file == f"{tmp_path}/saved.zip"
    with zipfile.ZipFile(file) as archive:
        for name in archive.namelist():
            with archive.open(name) as member:
                is_json = name.endswith(".json")
                data = json.load(member) if is_json else np.load(member, allow_pickle=False)
                assert len(data) or name.startswith("shares.")
    shutil.rmtree(small.warehouse.path)
    again = TraceAnalysis(trace_dir=tmp_path / "in")
    restored = restore_cpgraph(file, again.t, 0)
    assert (total(restored), total(restored, "data_loading")) == (120, 20)
    text = Path(again.overlay_critical_path_analysis(0, restored, tmp_path)).read_text()
    assert [e["dur"] for e in json.loads(text)["traceEvents"] if e["name"] == "gemm"] == [80]
    with pytest.raises(TracewhError, match="not a graph of"):
        restore_cpgraph(file, TraceAnalysis(trace_dir=examples / "transformer").t, 0)
    with pytest.raises(TracewhError, match="not a saved critical path"):
        restore_cpgraph(tmp_path / "in/small.json", again.t, 0)


def test_overlay(small, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    graph, _ = small.critical_path_analysis(0, "ProfilerStep", 0)

    def drawn(*flags):
        file = small.overlay_critical_path_analysis(0, graph, "~/new", *flags)
        assert file == f"{tmp_path}/new/overlaid_critical_path_small.json"
        events = json.loads(Path(file).read_text())["traceEvents"]
        spans = {e["name"]: e.get("args", {}).get("critical") for e in events if e["ph"] == "X"}
        flows = [e["cat"] for e in events if e["ph"] == "s" and e["name"] == "critical_path"]
        return spans, flows.count("critical_path_kernel_launch_delay")

    spans, launches = drawn()
    assert (spans["gemm"], launches) == (1, 1)
    assert "aside" not in spans
    spans, launches = drawn(False, True)
    assert (spans["aside"], spans["train.py(3): main"], launches) == (None, None, 1)
    monkeypatch.setenv("CRITICAL_PATH_SHOW_ZERO_WEIGHT_LAUNCH_EDGE", "1")
    assert drawn(False, True)[1] == 2


def test_the_last_step_has_a_path_and_a_gz_overlay_is_gzip(examples, tmp_path):
    analysis = TraceAnalysis(trace_dir=examples / "transformer")
    graph, _ = analysis.critical_path_analysis(0, "ProfilerStep", 2)
    assert graph.get_critical_path_breakdown().s_name.str.startswith("aten::").any()
    with gzip.open(analysis.overlay_critical_path_analysis(0, graph, tmp_path)) as stream:
        marked = [e for e in json.load(stream)["traceEvents"] if e["ph"] == "X"]
    count = sum(e.get("args", {}).get("critical", 0) for e in marked)
    assert count == len(graph.critical_path_events_set) > 0
