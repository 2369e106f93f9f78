"""Link a trace's events to their parents, frames, launches and steps."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from tracewh.errors import BadTrace
from tracewh.formats.arrays import MISSING, Ints, from_ints, to_ints
from tracewh.formats.kinds import DEVICE_WORK, HOST_WORK, is_kind, step_number
from tracewh.formats.threads import Threads
from tracewh.formats.trace import Trace
from tracewh.loading.call_trees import ByThread, CallTrees
from tracewh.loading.choices import Choices
from tracewh.loading.launches import Launches
from tracewh.loading.nesting import NONE, Forest
from tracewh.loading.steps.host import Host
from tracewh.loading.steps.search import find_steps

_SPAN_COLUMNS = ("pid", "tid", "ts_ns", "dur_ns")
_MAX_ENTRIES = 2**31 - 2
# The `step_info` of a mark that marks no step, since other steps were asked for or enclose it.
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
        self._launches = Launches()
        threads, ops, frames, points = Threads(), ByThread(), ByThread(), ByThread()
        marks = [np.empty((4, 0), np.int64)]
        has_profiler_steps = False
        for batch in trace.batches("events", [*_SPAN_COLUMNS, "kind", "correlation"]):
            kinds, thread = to_ints(batch["kind"]), threads.of(batch)
            ids, start, end, is_timed = _spans(batch)
            ops.add(thread, is_timed & is_kind(kinds, *HOST_WORK), ids, start, end)
            points.add(thread, (start != MISSING) & is_kind(kinds, "memory"), ids, start, start)
            self._launches.add(batch, kinds)
            number = to_ints(batch["marks_step"])
            is_mark = is_timed & (number != MISSING)
            rows = np.flatnonzero(is_mark)
            marks.append(np.stack([column.take(rows) for column in (ids, number, start, end)]))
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
        self._launches.index(trace)
        self._trees = CallTrees(ops, frames, points, scratch)

        ids, number, start, until = np.concatenate(marks, axis=1)
        self._step_infos: dict[int, str] = {}
        self.counted_starts: list[int] | None = None
        self._deferred = None
        must_search = choices.steps or not has_profiler_steps
        if must_search and (found := find_steps(Host(trace, self._launches), choices.steps)):
            self._step_infos = dict.fromkeys(ids.tolist(), _OVERRULED) | found.described()
            start, until, self._deferred = found.start, found.until, found.deferred
            if found.numbers is None:
                self.counted_starts = start[:_STARTS_KEPT].tolist()
            counted = np.arange(len(start)) + (choices.first_step or 0)
            number = counted if found.numbers is None else found.numbers
        self._step_spans = Forest(start, until)
        self.steps: Ints = number[self._step_spans.order]
        self._described = np.array(sorted(self._step_infos), np.int64)

    def of_frames(self, frames: pa.RecordBatch) -> dict[str, pa.Array]:
        return self._trees.columns("frames", frames["event_id"])

    def of_events(self, events: pa.RecordBatch) -> dict[str, pa.Array]:
        kinds = to_ints(events["kind"])
        launch_id, launch_start = self._launches.find(events, kinds)
        began = np.where(
            is_kind(kinds, *HOST_WORK, "memory"), to_ints(events["ts_ns"]), launch_start
        )
        if self._deferred:
            _, rows, known = np.intersect1d(
                to_ints(events["event_id"]), self._deferred.id, True, True
            )
            began[rows] = self._deferred.asked[known]
        place = self._step_spans.innermost(began, began + 1)
        step = np.append(self.steps, 0)[place]
        return self._trees.columns("events", events["event_id"]) | {
            "launch_id": from_ints(launch_id, launch_id != MISSING),
            "step": from_ints(step, place != NONE),
            "step_info": self._infos_of(to_ints(events["event_id"])),
        }

    def _infos_of(self, ids: Ints) -> pa.Array:
        here = self._described[slice(*np.searchsorted(self._described, [ids[0], ids[-1] + 1]))]
        if not len(here):
            return pa.nulls(len(ids), pa.string())
        infos = pa.array([self._step_infos[event] for event in here.tolist()], pa.string())
        return infos.take(from_ints(np.searchsorted(here, ids), np.isin(ids, here)))


def _spans(batch: pa.RecordBatch) -> tuple[Ints, Ints, Ints, np.ndarray]:
    start, dur = to_ints(batch["ts_ns"]), to_ints(batch["dur_ns"])
    return to_ints(batch["event_id"]), start, start + dur, (start != MISSING) & (dur != MISSING)
