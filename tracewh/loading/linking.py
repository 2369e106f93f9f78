"""Link a trace's events to their parents, frames, launches and steps."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from tracewh.errors import BadTrace
from tracewh.formats.arrays import MISSING, Ints, distinct, from_ints, to_ints
from tracewh.formats.kinds import DEVICE_WORK, HOST_WORK, is_kind, step_number
from tracewh.formats.threads import process_of
from tracewh.formats.trace import Trace
from tracewh.loading.call_trees import ByThread, CallTrees
from tracewh.loading.choices import Choices
from tracewh.loading.launches import Launches
from tracewh.loading.nesting import Forest
from tracewh.loading.repairs.processes import repeated_marks
from tracewh.loading.repairs.true_threads import TrueThreads
from tracewh.loading.replicas import CollectiveEnds
from tracewh.loading.steps.crossing import cut_at_marks, launched_in
from tracewh.loading.steps.host import Host
from tracewh.loading.steps.search import find_steps

_SPAN_COLUMNS = ("pid", "tid", "ts_ns", "dur_ns")
_MAX_ENTRIES = 2**31 - 2
# The `step_info` of a mark that marks no step, since other steps were asked for or enclose it,
# or another process of the file marks the same step.
_OVERRULED = "{}"
# Ranks begin to record within this many steps of each other.
_STARTS_KEPT = 64


class Links:
    """Reads the few columns that linking needs, and then gives the links of any batch."""

    def __init__(self, trace: Trace, choices: Choices, scratch: Path) -> None:
        if trace.entries > _MAX_ENTRIES:
            raise BadTrace(f"has over {_MAX_ENTRIES:,} entries. Record fewer steps.")
        self.device_events = self.lost_times = 0
        extremes: list[int] = []
        threads, ops, frames, points = TrueThreads(), ByThread(), ByThread(), ByThread()
        self._threads, self._launches = threads, Launches(threads)
        self.collective_ends = CollectiveEnds()
        marks = [np.empty((5, 0), np.int64)]
        has_profiler_steps = False
        for batch in trace.batches("events", [*_SPAN_COLUMNS, "kind", "external_id"]):
            kinds, thread = to_ints(batch["kind"]), threads.of(batch)
            ids, start, end, is_timed = _spans(batch)
            ops.add(thread, is_timed & is_kind(kinds, *HOST_WORK), ids, start, end)
            points.add(thread, (start != MISSING) & is_kind(kinds, "memory"), ids, start, start)
            threads.add(batch, kinds, thread)
            self._launches.add(batch, kinds, thread)
            if trace.header.world_size != 1:
                self.collective_ends.add(batch["name"], is_timed & is_kind(kinds, "kernel"), end)
            number = to_ints(batch["marks_step"])
            is_mark = is_timed & (number != MISSING)
            rows = np.flatnonzero(is_mark)
            marks.append(np.stack([c.take(rows) for c in (ids, number, thread, start, end)]))
            names = batch["name"].take(from_ints(rows)).to_pylist()
            has_profiler_steps |= any(step_number(name) != MISSING for name in names)
            is_work = is_kind(kinds, *HOST_WORK, *DEVICE_WORK)
            if (counts := is_work & is_timed).any():
                extremes += int(start[counts].min()), int(end[counts].max())
            self.lost_times += int(np.count_nonzero(is_work & ~is_timed))
            self.device_events += int(np.count_nonzero(is_kind(kinds, *DEVICE_WORK)))
        for batch in trace.batches("frames", _SPAN_COLUMNS):
            ids, start, end, is_timed = _spans(batch)
            frames.add(threads.of(batch), is_timed, ids, start, end)
        self.start_ns, self.end_ns = min(extremes, default=None), max(extremes, default=None)
        for recorded, true in threads.find(trace).items():
            ops.move(recorded, true)
        self._launches.index(trace)
        ids, number, thread, start, until = np.concatenate(marks, axis=1)
        cuts = cut_at_marks(ops, ids, thread, start, until)
        self._trees = CallTrees(ops, frames, points, scratch)
        cut_gpu_ns = launched_in(cuts, Host(trace, self._launches, threads)) if cuts else {}

        merged = self._launches.merged
        step_infos: dict[int, str] = {}
        self._own_steps: dict[int, _StepSpans] = {}
        self.counted_starts: list[int] | None = None
        found = None
        if choices.steps or not has_profiler_steps:
            host = Host(trace, self._launches, threads)
            found = find_steps(
                host.without(merged.processes[1:]) if merged else host, choices.steps
            )
        self._deferred = found.deferred if found else None
        if found:
            step_infos = dict.fromkeys(ids.tolist(), _OVERRULED) | found.described()
            start, until = found.start, found.until
            if found.numbers is None:
                self.counted_starts = start[:_STARTS_KEPT].tolist()
            counted = np.arange(len(start)) + (choices.first_step(0) or 0)
            number = counted if found.numbers is None else found.numbers
        elif merged:
            process = process_of(thread)
            for own in distinct(process):
                self._own_steps[own] = _StepSpans(
                    *(c[process == own] for c in (number, start, until))
                )
            repeats = ids[repeated_marks(process, number, start, until)]
            step_infos = dict.fromkeys(repeats.tolist(), _OVERRULED)
        self._step_spans = _StepSpans(number, start, until)
        self.steps: Ints = number
        self._sparse = {
            "step_info": _Sparse(step_infos, pa.string()),
            "cut_gpu_ns": _Sparse(cut_gpu_ns, pa.int64()),
        }

    def of_frames(self, frames: pa.RecordBatch) -> dict[str, pa.Array]:
        return self._trees.columns("frames", frames["event_id"])

    def of_events(self, events: pa.RecordBatch) -> dict[str, pa.Array]:
        kinds = to_ints(events["kind"])
        launch_id, launch_start = self._launches.find(events, kinds)
        began = np.where(
            is_kind(kinds, *HOST_WORK, "memory"), to_ints(events["ts_ns"]), launch_start
        )
        ids = to_ints(events["event_id"])
        if self._deferred:
            _, rows, known = np.intersect1d(ids, self._deferred.id, True, True)
            began[rows] = self._deferred.asked[known]
        step = self._step_spans.at(began)
        if self._own_steps and (merged := self._launches.merged):
            process = merged.of(ids)
            for own, spans in self._own_steps.items():
                step[process == own] = spans.at(began[process == own])
        return (
            self._trees.columns("events", events["event_id"])
            | {name: column.of(ids) for name, column in self._sparse.items()}
            | {
                "launch_id": from_ints(launch_id, launch_id != MISSING),
                "step": from_ints(step, step != MISSING),
                "true_tid": self._threads.true_tids(events, kinds),
            }
        )


class _StepSpans:
    def __init__(self, number: Ints, start: Ints, until: Ints) -> None:
        self._forest = Forest(start, until)
        # A time in no step finds the last of these.
        self._numbers = np.append(number[self._forest.order].astype(np.int64), MISSING)

    def at(self, times: Ints) -> Ints:
        return self._numbers[self._forest.innermost(times, times + 1)]


class _Sparse:
    """A column that is NULL but for a few events."""

    def __init__(self, values: Mapping[int, object], type_: pa.DataType) -> None:
        self._values, self._type = values, type_
        self._ids = np.array(sorted(values), np.int64)

    def of(self, ids: Ints) -> pa.Array:
        here = self._ids[slice(*np.searchsorted(self._ids, [ids[0], ids[-1] + 1]))]
        if not len(here):
            return pa.nulls(len(ids), self._type)
        values = pa.array([self._values[event] for event in here.tolist()], self._type)
        return values.take(from_ints(np.searchsorted(here, ids), np.isin(ids, here)))


def _spans(batch: pa.RecordBatch) -> tuple[Ints, Ints, Ints, np.ndarray]:
    start, dur = to_ints(batch["ts_ns"]), to_ints(batch["dur_ns"])
    return to_ints(batch["event_id"]), start, start + dur, (start != MISSING) & (dur != MISSING)
