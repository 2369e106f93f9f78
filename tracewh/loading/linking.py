"""Link a trace's events to their parents, frames, launches and steps."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from tracewh.errors import BadTrace
from tracewh.formats.arrays import MISSING, Ints, from_ints, to_ints
from tracewh.formats.kinds import DEVICE_WORK, HOST_WORK, is_kind
from tracewh.formats.threads import Threads
from tracewh.formats.trace import Trace
from tracewh.loading.call_trees import ByThread, CallTrees
from tracewh.loading.launches import Launches
from tracewh.loading.nesting import NONE, Forest

_SPAN_COLUMNS = ("pid", "tid", "ts_ns", "dur_ns")
_MAX_ENTRIES = 2**31 - 2


class Links:
    """Reads the few columns that linking needs, and then gives the links of any batch."""

    def __init__(self, trace: Trace, scratch: Path) -> None:
        if trace.entries > _MAX_ENTRIES:
            raise BadTrace(f"has over {_MAX_ENTRIES:,} entries. Record fewer steps.")
        self.device_events = self.lost_times = 0
        extremes: list[int] = []
        self._launches = Launches()
        threads, ops, frames, points = Threads(), ByThread(), ByThread(), ByThread()
        marks = [np.empty((3, 0), np.int64)]
        for batch in trace.batches("events", [*_SPAN_COLUMNS, "kind", "correlation"]):
            kinds, thread = to_ints(batch["kind"]), threads.of(batch)
            ids, start, end, is_timed = _spans(batch)
            ops.add(thread, is_timed & is_kind(kinds, *HOST_WORK), ids, start, end)
            points.add(thread, (start != MISSING) & is_kind(kinds, "memory"), ids, start, start)
            self._launches.add(batch, kinds)
            number = to_ints(batch["marks_step"])
            is_mark = is_timed & (number != MISSING)
            marks.append(np.stack([number[is_mark], start[is_mark], end[is_mark]]))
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
        number, start, end = np.concatenate(marks, axis=1)
        self._step_spans = Forest(start, end)
        self.steps: Ints = number[self._step_spans.order]
        self._trees = CallTrees(ops, frames, points, scratch)

    def of_frames(self, frames: pa.RecordBatch) -> dict[str, pa.Array]:
        return self._trees.columns("frames", frames["event_id"])

    def of_events(self, events: pa.RecordBatch) -> dict[str, pa.Array]:
        kinds = to_ints(events["kind"])
        launch_id, launch_start = self._launches.find(events, kinds)
        began = np.where(
            is_kind(kinds, *HOST_WORK, "memory"), to_ints(events["ts_ns"]), launch_start
        )
        place = self._step_spans.innermost(began, began + 1)
        step = np.append(self.steps, 0)[place]
        return self._trees.columns("events", events["event_id"]) | {
            "launch_id": from_ints(launch_id, launch_id != MISSING),
            "step": from_ints(step, place != NONE),
        }


def _spans(batch: pa.RecordBatch) -> tuple[Ints, Ints, Ints, np.ndarray]:
    start, dur = to_ints(batch["ts_ns"]), to_ints(batch["dur_ns"])
    return to_ints(batch["event_id"]), start, start + dur, (start != MISSING) & (dur != MISSING)
