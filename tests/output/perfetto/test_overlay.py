import json

import pyarrow as pa
import pytest

from tests.traces import BASE_NS, call, frame, kernel, op, step
from tracewh.analysis.graph.model import Origin
from tracewh.output.perfetto.overlay import write_overlay
from tracewh.storage.store import store_of

TRACE = [
    step(1, 100, 100),
    call(110, 10, 1),
    kernel("gemm", 130, 70, 1),
    op("aside", 150, 5, tid=11),
    step(2, 200, 100),
    frame("f", 105, 50),
    {"ph": "s", "cat": "ac2g", "name": "ac2g", "pid": 10, "tid": 10, "ts": 110, "id": 1},
    {"ph": "M", "name": "process_name", "pid": 10, "args": {"name": "python"}},
]
# Rank, event, start, duration, and whether it is critical.
GRAPH = [(0, 0, 100, 100, False), (0, 1, 110, 10, True), (0, 2, 130, 70, True)]
GRAPH += [(0, 3, 150, 5, False)]
# The rank, event and time of each end.
LAUNCH = (0, 1, 120, 0, 2, 130)


@pytest.fixture
def overlay(warehouse, tmp_path):
    def draw(graph=GRAPH, edges=(LAUNCH,), offsets=(0,), only_critical=True, is_replayed=False):
        db = warehouse(*[TRACE] * len(offsets))
        names = ["rank", "event_id", "ts_ns", "dur_ns", "critical"]
        events = [(r, e, BASE_NS + ts * 1000, dur * 1000, on) for r, e, ts, dur, on in graph]
        table = {
            "kind": pa.array(["launch"] * len(edges), pa.string()).dictionary_encode(),
            "critical": pa.array([True] * len(edges), pa.bool_()),
            "inferred": pa.array([False] * len(edges), pa.bool_()),
            "weight_ns": pa.array([5] * len(edges), pa.int64()),
        }
        for i, name in enumerate(f"{side}_{key}" for side in ("from", "to") for key in names[:3]):
            values = [BASE_NS + edge[i] * 1000 if "ts" in name else edge[i] for edge in edges]
            table[name] = pa.array(values, pa.int64())
        ids = list(store_of(db.path).snapshot().values())
        origin = Origin(str(db.path), "job", [*range(len(ids))], ids, offsets, [], is_replayed)
        events = pa.table(list(zip(*events, strict=True)), names)
        write_overlay(tmp_path / "overlay.json", origin, events, pa.table(table), only_critical)
        return json.loads((tmp_path / "overlay.json").read_text())["traceEvents"]

    return draw


def arrows(entries):
    return [entry for entry in entries if entry["name"] == "critical_path"]


def others(entries):
    return [entry["name"] for entry in entries if entry["name"] != "critical_path"]


def test_only_the_path_its_annotations_and_metadata_are_kept(overlay):
    entries = overlay()
    assert others(entries) == ["ProfilerStep#1", "cudaLaunchKernel", "gemm", "process_name"]
    assert entries[1]["args"] == {"correlation": 1, "critical": 1}
    assert "args" not in entries[0]


def test_an_arrow_at_an_events_end_is_nudged_inside(overlay):
    start, finish = arrows(overlay())
    assert (start["ph"], start["cat"], start["tid"], start["ts"]) == ("s", "launch", 10, 119.999)
    assert (finish["ph"], finish["bp"], finish["tid"], finish["ts"]) == ("f", "e", 7, 130)
    assert start["id"] == finish["id"] != 1


def test_a_nudge_does_not_turn_an_arrow_round(overlay):
    start, finish = arrows(overlay(edges=[(0, 2, 155, 0, 3, 155)]))
    assert start["ts"] == finish["ts"] == 154.999


def test_an_arrow_off_the_path_brings_its_events(overlay):
    assert "aside" in others(overlay(edges=[(0, 1, 120, 0, 3, 150)]))


def test_the_whole_trace_gains_only_marks(overlay):
    entries = overlay(edges=[], only_critical=False)
    marked = [entry["name"] for entry in entries if entry.get("args", {}).pop("critical", 0)]
    assert marked == ["cudaLaunchKernel", "gemm"]
    assert entries == TRACE


@pytest.mark.slow
@pytest.mark.parametrize("only_critical", [True, False])
def test_a_prediction_has_only_the_graph_at_its_own_times(overlay, only_critical):
    graph = [(0, 0, 100, 60, False), GRAPH[1], (0, 2, 125, 35, True), GRAPH[3]]
    entries = overlay(graph, [(0, 1, 120, 0, 2, 125)], (0,), only_critical, is_replayed=True)
    spans = [(entry["ts"], entry["dur"]) for entry in entries if entry["ph"] == "X"]
    assert spans == [(100, 60), (110, 10), (125, 35)] + [(150, 5)] * (not only_critical)
    assert [arrow["ts"] for arrow in arrows(entries)] == [119.999, 125]


@pytest.mark.slow
def test_an_arrow_crosses_ranks_on_the_aligned_clock(overlay):
    entries = overlay([*GRAPH, (1, 2, 125, 70, True)], [(0, 1, 120, 1, 2, 125)], (0, 5000))
    names = {e["pid"]: e["args"]["name"] for e in entries if e["name"] == "process_name"}
    start, finish = arrows(entries)
    assert start["id"] == finish["id"]
    assert [names[end["pid"]][:6] for end in (start, finish)] == ["rank 0", "rank 1"]
    [target] = [e for e in entries if e["ph"] == "X" and e["pid"] == finish["pid"]]
    assert (target["name"], target["ts"], finish["ts"]) == ("gemm", 125, 125)
