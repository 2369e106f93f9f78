import re
import shutil
from pathlib import Path

import networkx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tracewh
from tests.critical_paths import WHAT_IF, assert_tiles
from tests.traces import annotation, call, kernel, memcpy, op, step, write_trace

US = 1000
CALLS = ["cudaLaunchKernel"] * 4 + [
    "cudaMemcpyAsync",
    "cudaDeviceSynchronize",
    "hipStreamSynchronize",
    "cudaEventSynchronize",
    "cudaFree",
]


def stretches(path):
    return [(s["name"], s["bound_by"], s["dur_ns"] // US) for s in path.segments().to_pylist()]


@st.composite
def tangled_traces(draw):
    """Few distinct times make ties, overlaps and kernels before their launch common."""
    times, lengths = (
        st.integers(1, 12).map(lambda t: 20 * t),
        st.integers(0, 4).map(lambda d: 20 * d),
    )
    entries = [step(1, draw(times), 120)]
    for correlation in range(1, draw(st.integers(1, 10))):
        name, tid = draw(st.sampled_from(CALLS)), draw(st.sampled_from([10, 10, 11]))
        entries.append(call(draw(times), draw(lengths), correlation, name, tid=tid))
        for _ in range(draw(st.integers(0, 2))):
            work = memcpy if "Memcpy" in name else lambda *a, **k: kernel("k", *a, **k)
            entries.append(
                work(draw(times), draw(lengths), correlation, stream=draw(st.integers(1, 2)))
            )
    for name, tid in draw(
        st.lists(st.sampled_from([("mm", 10), ("MmBackward0", 11), ("gloo:x", 12)]))
    ):
        entries.append(op(name, draw(times), draw(lengths), tid=tid))
    return entries


@pytest.mark.slow
@settings(max_examples=30)
@given(tangled_traces(), st.sampled_from([None, "ProfilerStep"]))
def test_invariants_hold_on_any_trace(tmp_path_factory, entries, window):
    base = tmp_path_factory.getbasetemp() / "tangled"
    db = tracewh.ingest(write_trace(base / "t.json", entries), base / "wh", replace=True)

    path = db.critical_path(annotation=window)

    graph = path.to_networkx()
    assert_tiles(path)
    assert networkx.dag_longest_path_length(graph) == path.window_ns >= 120 * US
    assert [n for n in graph if not graph.in_degree(n)] == [graph.graph["source"]]
    assert [n for n in graph if not graph.out_degree(n)] == [graph.graph["sink"]]
    assert path.what_if({".": 1}).segments() == path.segments()
    assert min(filter(None, path.slack()["slack_ns"].to_pylist()), default=0) >= 0
    for name in {name for name in path.segments()["name"].to_pylist() if name}:
        replays = [path.what_if({re.escape(name): factor}) for factor in (0, 0.3, 1, 2.5)]
        windows = [replay.window_ns for replay in replays]
        assert windows == sorted(windows)
        for replay in replays:
            assert_tiles(replay)
        assert networkx.dag_longest_path_length(replays[1].to_networkx()) == windows[1]


def test_the_backward_thread_carries_the_path(warehouse):
    backward = op("autograd::engine::evaluate_function: MmBackward0", 130, 50, tid=11)
    poller = call(90, 500, 9, "cudaEventQuery", tid=12)
    db = warehouse([step(1, 100, 100), op("forward", 100, 20), backward, poller])

    path = db.critical_path()

    assert [(name, dur) for name, _, dur in stretches(path)] == [
        ("forward", 20),
        (None, 10),
        (backward["name"], 50),
        ("ProfilerStep#1", 20),
    ]
    assert path.what_if({"Backward": 0.5}).window_ns == 75 * US


@pytest.mark.slow
@pytest.mark.parametrize(
    ("copy", "window_us"),
    [("Memcpy DtoH (Device -> Pageable)", 80), ("Memcpy DtoH (Device -> Pinned)", 100)],
)
def test_only_a_pageable_async_copy_blocks(warehouse, copy, window_us):
    db = warehouse(
        [step(1, 100, 100), call(110, 50, 1, "cudaMemcpyAsync"), memcpy(115, 40, 1, copy)]
    )

    assert db.critical_path().what_if({"^Memcpy": 0.5}).window_ns == window_us * US


def test_an_unrecorded_wait_between_streams_is_inferred_and_counted(warehouse):
    db = warehouse(
        [
            call(100, 5, 1),
            call(110, 5, 2),
            kernel("gemm", 120, 100, 1),
            kernel("ncclDevKernel_AllReduce", 222, 50, 2, stream=20),
        ]
    )

    path = db.critical_path()

    assert path.inferred_edges == 1
    assert stretches(path) == [
        ("cudaLaunchKernel", "cpu_bound", 5),
        ("gemm", "gpu_kernel_launch_overhead", 15),
        ("gemm", "gpu_compute_bound", 100),
        ("ncclDevKernel_AllReduce", "gpu_kernel_kernel_overhead", 2),
        ("ncclDevKernel_AllReduce", "gpu_communication_bound", 50),
    ]


def test_clock_anomalies_warn(warehouse):
    db = warehouse([op("a", 100, 50), op("b", 140, 30), call(200, 5, 1), kernel("k", 190, 30, 1)])

    path = db.critical_path()

    assert_tiles(path)
    assert ["before their launch" in w or "outlast" in w for w in path.warnings] == [True, True]


def test_a_pattern_counts_once_and_two_multiply(warehouse):
    path = warehouse([op("aten::sum", 100, 100), op("aten::sum", 110, 80)]).critical_path()

    assert path.what_if({"sum": 0.5}).window_ns == 50 * US
    assert path.what_if({"sum": 0.5, "aten": 0.5}).window_ns == 25 * US


def test_a_pair_of_instances_spans_both(warehouse):
    db = warehouse([annotation("iter", 100 * n, 60) for n in (1, 2, 3)])

    assert db.critical_path(annotation="iter", instance=(1, 2)).window_ns == 160 * US


def test_slack_breakdown_and_ranking(tmp_path):
    db = tracewh.ingest(WHAT_IF / "second_stream.json", tmp_path)
    path = db.critical_path(annotation="ProfilerStep")

    slack = {row["name"]: row["slack_ns"] for row in path.slack().to_pylist()}
    gains = {row["name"]: row["gain_ns"] for row in path.ranking().to_pylist()}

    assert (slack["main_kernel"], slack["side_kernel"]) == (0, 4900 * US)
    assert path.breakdown().to_pylist()[0]["name"] == "main_kernel"
    assert next(iter(gains.items())) == ("main_kernel", 3000 * US)
    assert "side_kernel" not in gains
    query = "SELECT sum(s.dur_ns) FROM s JOIN gpu_events USING (run, rank, event_id)"
    assert db.sql(query, tables={"s": path.segments()})[0][0].as_py() >= 6000 * US


def test_the_ranking_equals_trying_every_name(example):
    path = example("balanced").critical_path(rank=0, annotation="ProfilerStep", instance=2)
    names = {n for n in path.slack()["name"].to_pylist() if not n.startswith("ProfilerStep")}

    gains = [path.window_ns - path.what_if({f"^{re.escape(n)}$": 0.5}).window_ns for n in names]

    assert sum(gain > 0 for gain in gains) > 4
    assert path.ranking(top=4)["gain_ns"].to_pylist() == sorted(gains, reverse=True)[:4]


def test_a_saved_path_needs_no_warehouse(tmp_path):
    db = tracewh.ingest(WHAT_IF / "late_launch.json", tmp_path / "wh")
    path = db.critical_path(annotation="ProfilerStep").what_if({"first_kernel": 0.9})
    path.save(tmp_path / "path")
    shutil.rmtree(db.path)

    loaded = tracewh.load_critical_path(tmp_path / "path")

    assert loaded.segments() == path.segments()
    assert loaded.what_if({"first_kernel": 0.1}).window_ns == 7095 * US
    with pytest.raises(tracewh.TracewhError, match="no longer holds"):
        loaded.overlay(tmp_path / "overlay.json")


@pytest.mark.parametrize("content", [b"", b"\x80\x04K\x01.", b"PK\x03\x04 cut", b"{}"])
def test_other_files_are_not_loaded_as_paths(tmp_path, content):
    (tmp_path / "path").write_bytes(content)

    with pytest.raises(tracewh.TracewhError, match="not a saved critical path"):
        tracewh.load_critical_path(tmp_path / "path")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda db: db.critical_path(rank=0, annotation="Stpe"), r"has: 'ProfilerStep' \(2\)"),
        (lambda db: db.critical_path("job", 0, "Step", 2), "2 times: instances 0 to 1"),
        (lambda db: db.critical_path("job", 0, "Step", -1), "instances 0 to 1"),
        (lambda db: db.critical_path("job", 0, "Step", (1, 0)), "instances 0 to 1"),
        (lambda db: db.critical_path(), "The ranks are: 0, 1"),
        (lambda db: db.critical_path(rank=0).what_if({"gem": 2, "nope": 2}), "'nope' matches no"),
        (lambda db: db.critical_path(rank=0).what_if({"gemm": -1}), "not negative"),
        (lambda db: db.critical_path(rank=0).what_if({"gemm": float("nan")}), "finite"),
        (lambda db: db.critical_path(rank=0).what_if({"(": 1}), "not a regular expression"),
    ],
)
def test_a_mistake_says_what_exists(warehouse, ask, message):
    entries = [step(1, 10, 10), step(2, 20, 10), kernel("gemm", 15, 1)]

    with pytest.raises(tracewh.TracewhError, match=message):
        ask(warehouse(entries, entries[::-1]))


def test_step_1_is_not_step_10(warehouse):
    with pytest.raises(tracewh.TracewhError, match="No host event"):
        warehouse([step(10, 5, 5)]).critical_path(annotation="ProfilerStep#1")


def test_no_output_overwrites_an_ingested_trace(tmp_path):
    trace = write_trace(tmp_path / "trace.json", [step(1, 5, 5)])
    db, before = tracewh.ingest(trace, tmp_path / "wh"), trace.read_bytes()

    for write in (db.critical_path().overlay, db.export, db.report):
        with pytest.raises(tracewh.TracewhError, match="was ingested"):
            write(trace)

    assert trace.read_bytes() == before


def test_a_path_of_mostly_gaps_warns(warehouse):
    path = warehouse([op("a", 10, 1), op("b", 100, 1)]).critical_path()

    assert ["between host events" in warning for warning in path.warnings] == [True]


def test_a_path_that_the_last_release_saved_loads_and_replays(tmp_path):
    now = tracewh.ingest(WHAT_IF / "late_launch.json", tmp_path).critical_path(
        annotation="ProfilerStep"
    )

    then = tracewh.load_critical_path(Path(__file__).with_name("saved") / "version1.path")

    assert (then.segments(), then.doubt) == (now.segments(), None)
    assert (
        then.what_if({"first_kernel": 0.1}).window_ns
        == now.what_if({"first_kernel": 0.1}).window_ns
    )
