"""The benchmarks' workload maker: a repeated trace is what a longer recording would be."""

import gzip
import json
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

from benchmarks import BenchmarkError
from benchmarks.template import GAP_US
from benchmarks.workloads import repeated, write_repeated

# The times have 19 digits, which a double cannot hold.
EVENTS = r"""
  {"ph": "X", "cat": "user_annotation", "name": "ProfilerStep#7",
   "ts": 1712195495519000.047, "dur": 100.5, "args": {"External id": 1, "Ev Idx": 0}},
  {"name": "thread_name", "ph": "M", "ts": 1712195495519000, "args": {"name": "main"}},
  {"ph": "X", "cat": "cpu_op", "name": "100%d {\"ts\": 5}]", "ts": 1712195495519010.001, "dur": 9,
   "args": {"External id": 2, "Sequence number": 0, "Ev Idx": 1}},
  {"ph": "X", "cat": "cuda_runtime", "name": "launch", "ts": 1712195495519011.999, "dur": 1,
   "args": {"External id": 0, "correlation": 40}},
  {"ph": "s", "cat": "ac2g", "name": "flow", "id": 40, "ts": 1712195495519011.999},
  {"ph": "X", "cat": "cuda_sync", "name": "wait", "ts": 1712195495519020, "dur": 1,
   "args": {"correlation": 44, "wait_on_cuda_event_record_corr_id": 40, "stream": 7}},
  {"ph": "X", "cat": "python_function", "name": "outer", "ts": 1712195495519001, "dur": 5,
   "args": {"Python id": 1, "Python parent id": null}},
  {"ph": "X", "cat": "python_function", "name": "inner", "ts": 1712195495519002, "dur": 1,
   "args": {"Python id": 2, "Python parent id": 1}},
  {"ph": "X", "cat": "kernel", "name": "lost", "ts": 0, "dur": 1, "args": {"correlation": -1}}
"""
TRACE = '{\n  "deviceProperties": [{"id": 0}],\n  "traceEvents": [' + EVENTS + '],\n  "a": 1\n}'
PERIOD_US = 102 + GAP_US


def repeat(folder: Path, text: str, times: int, rank: int | None = None) -> str:
    source, target = folder / "in.json", folder / "out.json.gz"
    source.write_text(text)
    size = write_repeated(source, target, times, rank=rank)
    result = gzip.decompress(target.read_bytes())
    assert size == len(result)
    return result.decode()


@pytest.fixture
def events(tmp_path: Path) -> list[dict[str, Any]]:
    return json.loads(repeat(tmp_path, TRACE, 3), parse_float=Decimal)["traceEvents"]


def values(events: list[dict[str, Any]], name: str, key: str) -> list[Any]:
    return [(event | event.get("args", {}))[key] for event in events if event["name"] == name]


def test_one_copy_is_the_trace_itself(tmp_path):
    assert repeat(tmp_path, TRACE, 1) == TRACE


def test_copies_keep_the_layout(tmp_path):
    line = '\n  {"ph": "s", "cat": "ac2g", "name": "flow", "id": 45, "ts": 1712195495520113.999},\n'
    assert line in repeat(tmp_path, TRACE, 2)


def test_times_advance_exactly(events):
    first = Decimal("1712195495519011.999")
    assert values(events, "launch", "ts") == [first + copy * PERIOD_US for copy in range(3)]


def test_steps_go_on_counting(events):
    steps = [event["name"] for event in events if event.get("cat") == "user_annotation"]
    assert steps == ["ProfilerStep#7", "ProfilerStep#8", "ProfilerStep#9"]


def test_ids_advance_with_what_refers_to_them(events):
    assert values(events, "launch", "correlation") == [40, 45, 50]
    assert values(events, "flow", "id") == [40, 45, 50]
    assert values(events, "wait", "wait_on_cuda_event_record_corr_id") == [40, 45, 50]
    assert values(events, "outer", "Python id") == [1, 3, 5]
    assert values(events, "inner", "Python parent id") == [1, 3, 5]


def test_op_ids_advance_and_names_stay_text(events):
    name = '100%d {"ts": 5}]'
    assert values(events, name, "External id") == [2, 4, 6]
    assert values(events, name, "Sequence number") == [0, 1, 2]
    assert values(events, name, "Ev Idx") == [1, 3, 5]


def test_values_that_mean_none_stay(events):
    assert values(events, "launch", "External id") == [0] * 3
    assert values(events, "outer", "Python parent id") == [None] * 3
    assert values(events, "lost", "ts") == [0] * 3
    assert values(events, "lost", "correlation") == [-1] * 3


def test_metadata_is_written_once(events):
    assert [event["ph"] for event in events].count("M") == 1
    assert len(events) == 1 + 3 * 8


def test_zero_is_a_time_where_the_trace_starts_there(tmp_path):
    result = json.loads(repeat(tmp_path, '[{"ph":"X","ts":0,"dur":9}]', 2))
    assert [event["ts"] for event in result] == [0, 10 + GAP_US]


@pytest.mark.parametrize(
    "shape",
    [
        "[%s]",
        '{"traceEvents": [%s]}',
        '{"distributedInfo": {}, "traceEvents": [%s]}',
        '{"distributedInfo": {"backend": "nccl"}, "traceEvents": [%s]}',
        '{"distributedInfo": {"backend": "nccl", "rank": 1}, "traceEvents": [%s]}',
        '{"traceEvents": [%s], "distributedInfo": {"rank": 1}}',
    ],
)
def test_rank_is_set(tmp_path, shape):
    result = json.loads(repeat(tmp_path, shape % EVENTS, 2, rank=12))
    assert result["distributedInfo"]["rank"] == 12


@pytest.mark.parametrize("text", ["", '{"nodes": []}', '{"traceEvents": []}', TRACE[:400]])
def test_what_is_no_whole_trace_is_refused(tmp_path, text):
    with pytest.raises(BenchmarkError, match="cannot repeat"):
        repeat(tmp_path, text, 2)


def test_cache_is_keyed_by_the_inputs(tmp_path):
    source = tmp_path / "in.json.gz"
    source.write_bytes(gzip.compress(TRACE.encode()))
    first = repeated(source, 2, cache=tmp_path)
    written = first.path.stat().st_mtime_ns
    assert repeated(source, 2, cache=tmp_path) == first
    assert first.path.stat().st_mtime_ns == written

    others = [repeated(source, 3, cache=tmp_path), repeated(source, 2, rank=1, cache=tmp_path)]
    source.write_text(TRACE.replace("outer", "other"))
    others.append(repeated(source, 2, cache=tmp_path))
    assert len({workload.path.parent for workload in [first, *others]}) == 4
