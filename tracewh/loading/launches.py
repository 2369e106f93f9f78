"""Find the runtime call behind each device event."""

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import MISSING, Ints, distinct, from_ints, lookup, to_ints
from tracewh.formats.engine import run_query
from tracewh.formats.kinds import DEVICE_WORK, is_kind
from tracewh.formats.threads import Threads, process_of
from tracewh.formats.trace import Trace
from tracewh.loading.call_trees import ByThread
from tracewh.loading.nesting import NONE, Forest
from tracewh.loading.origins import XLA_FLOW, origins
from tracewh.loading.repairs.processes import Merged, find_merged
from tracewh.loading.repairs.uncorrelated import launches_by_order
from tracewh.query.texts import query_text

_ASCEND_FLOW = "HostToDevice"
# Such a call shares its id with the runtime call around it, which is the one that an op made.
_INNER_CALL = "xpu_driver"


class Launches:
    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._buffers = [bytearray() for _ in range(3)]
        self._driver_calls = [np.empty(0, np.int64)]
        self._processes: set[int] = set()
        self._has_uncorrelated = False
        # The ids and starts of ranges. With no calls traced, rocprofv3 gives kernels those ids.
        self._ranges = [np.empty((2, 0), np.int64)]

    def add(self, events: pa.RecordBatch, kinds: Ints, threads: Ints) -> None:
        correlation = to_ints(events["correlation"], missing=0)
        calls = np.flatnonzero(is_kind(kinds, "runtime") & (correlation != 0))
        columns = correlation, to_ints(events["ts_ns"]), to_ints(events["event_id"])
        for buffer, column in zip(self._buffers, columns, strict=True):
            buffer += column.take(calls).data
        if len(ranges := np.flatnonzero(is_kind(kinds, "op", "annotation") & (correlation != 0))):
            self._ranges.append(np.stack([column.take(ranges) for column in columns[:2]]))
        self._processes |= distinct(process_of(threads.take(calls)))
        self._has_uncorrelated |= bool((is_kind(kinds, "kernel") & (correlation == 0)).any())
        if _INNER_CALL in events["cat"].dictionary.to_pylist():
            is_inner = lookup(events["cat"], lambda cat: cat == _INNER_CALL) == 1
            self._driver_calls.append(columns[2][is_inner])

    def index(self, trace: Trace) -> None:
        calls = [np.frombuffer(buffer, np.int64) for buffer in self._buffers]
        if len(self._driver_calls) > 1:
            is_inner = np.isin(calls[2], np.concatenate(self._driver_calls))
            is_inner &= np.isin(calls[0], calls[0][~is_inner])
            calls = [column[~is_inner] for column in calls]
        ranges = np.concatenate(self._ranges if trace.header.profiler else self._ranges[:1], axis=1)
        self._range_ids, self._range_starts = ranges[:, np.argsort(ranges[0])]
        self.merged: Merged | None = None
        if len(self._processes) > 1 and (merged := find_merged(trace, self._threads)):
            self.merged = merged
            calls[0][:] = merged.own_ids(calls[2], calls[0])
        order = np.lexsort((calls[1], calls[0]))
        for column in calls:
            column[:] = column.take(order)
        self._correlation, self._start, self._id = calls
        batches = trace.batches("flows", ["cat"])
        flows = {cat for batch in batches for cat in batch["cat"].dictionary.to_pylist()}
        self._asked = origins(trace, self._id) if XLA_FLOW in flows else self._start
        # Device events that no correlation leads from, in order, with their launches and starts.
        self._others: list[Ints] = []
        if _ASCEND_FLOW in flows:
            self._others = _launches_by_flow(trace)
        elif self._has_uncorrelated and not trace.is_from_xla:
            self._others = launches_by_order(trace, self._threads, self.merged)

    def find(self, events: pa.RecordBatch, kinds: Ints) -> tuple[Ints, Ints]:
        """Return the id of each event's launch and when it was asked for, or MISSING."""
        launch_id, launch_start = np.full((2, len(events)), MISSING)
        correlation = to_ints(events["correlation"], missing=0)
        if self.merged:
            correlation = self.merged.own_ids(to_ints(events["event_id"]), correlation)
        rows = np.flatnonzero(is_kind(kinds, *DEVICE_WORK, "sync") & (correlation != 0))
        low = np.searchsorted(self._correlation, correlation[rows], "left")
        high = np.searchsorted(self._correlation, correlation[rows], "right")
        rows, low, high = rows[low < high], low[low < high], high[low < high]
        # Where calls share an id, bisect for the last that began by then, or else the first.
        start = to_ints(events["ts_ns"])[rows]
        while (high - low > 1).any():
            middle = (low + high) // 2
            began = (self._start[middle] <= start) | (middle == low)
            low, high = np.where(began, middle, low), np.where(began, high, middle)
        launch_id[rows], launch_start[rows] = self._id[low], self._asked[low]
        if len(self._range_ids):
            places = np.searchsorted(self._range_ids, correlation).clip(
                max=len(self._range_ids) - 1
            )
            is_placed = is_kind(kinds, *DEVICE_WORK) & (self._range_ids[places] == correlation)
            is_placed &= launch_id == MISSING
            launch_start[is_placed] = self._range_starts[places[is_placed]]
        if self._others:
            work, calls, starts = self._others
            ids = to_ints(events["event_id"])
            rows = np.flatnonzero(np.isin(ids, work) & (launch_id == MISSING))
            found = np.searchsorted(work, ids[rows])
            launch_id[rows], launch_start[rows] = calls[found], starts[found]
        return launch_id, launch_start


def _launches_by_flow(trace: Trace) -> list[Ints]:
    """Return device events' ids in order, with their launches' ids and starts.

    Ascend's correlation ids can name calls that the trace leaves out, while its flows still join.
    """
    place = ["event_id", "ph", "pid", "tid", "ts_ns"]
    threads, calls, starts = Threads(), ByThread(), ByThread()
    pieces = []

    def keep(batch: pa.RecordBatch, rows: np.ndarray, *more: str) -> None:
        pieces.append(pa.table(batch.select([*place, *more]).take(from_ints(np.flatnonzero(rows)))))

    for flows in trace.batches("flows"):
        ts = to_ints(flows["ts_ns"])
        is_launch = (lookup(flows["cat"], lambda cat: cat == _ASCEND_FLOW) == 1) & (ts != MISSING)
        is_start = is_launch & (lookup(flows["ph"], lambda ph: ph == "s") == 1)
        starts.add(threads.of(flows), is_start, to_ints(flows["event_id"]), ts, ts)
        keep(flows, is_launch, "flow_id")
    for events in trace.batches("events", [*place, "kind", "dur_ns"]):
        kinds, ts, dur = (to_ints(events[name]) for name in ("kind", "ts_ns", "dur_ns"))
        is_call = is_kind(kinds, "runtime") & (ts != MISSING) & (dur != MISSING)
        calls.add(threads.of(events), is_call, to_ints(events["event_id"]), ts, ts + dur)
        keep(events, is_kind(kinds, *DEVICE_WORK))

    bound = [np.empty((3, 0), np.int64)]
    for thread in starts.threads():
        call_ids, *times = calls.pop(thread)
        forest, (flow_ids, at, _) = Forest(*times), starts.pop(thread)
        around = forest.innermost(at, at)
        flow_ids, around = flow_ids[around != NONE], around[around != NONE]
        bound.append(np.stack([flow_ids, call_ids[forest.order[around]], forest.start[around]]))
    columns = [from_ints(column) for column in np.concatenate(bound, axis=1)]
    pieces.append(pa.table(columns, ["event_id", "call_id", "call_ts_ns"]))
    rows = pa.concat_tables(pieces, promote_options="default")
    joined = run_query(query_text("loading/launches_by_flow"), rows)
    return [to_ints(column) for column in joined.columns]
