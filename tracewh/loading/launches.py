"""Find the runtime call behind each device event."""

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import MISSING, Ints, to_ints
from tracewh.formats.dialects import is_kind
from tracewh.formats.trace import Trace
from tracewh.loading.launch_flows import launches_by_flow

LAUNCHED = ("kernel", "memcpy", "memset", "sync")


class Launches:
    def __init__(self) -> None:
        self._buffers = [bytearray() for _ in range(3)]

    def add(self, events: pa.RecordBatch, kinds: Ints) -> None:
        correlation = to_ints(events["correlation"], missing=0)
        calls = np.flatnonzero(is_kind(kinds, "runtime") & (correlation != 0))
        columns = correlation, to_ints(events["ts_ns"]), to_ints(events["event_id"])
        for buffer, column in zip(self._buffers, columns, strict=True):
            buffer += column.take(calls).data

    def index(self, trace: Trace) -> None:
        calls = [np.frombuffer(buffer, np.int64) for buffer in self._buffers]
        order = np.lexsort((calls[1], calls[0]))
        for column in calls:
            column[:] = column.take(order)
        self._correlation, self._start, self._id = calls
        self._by_flow = launches_by_flow(trace)

    def find(self, events: pa.RecordBatch, kinds: Ints) -> tuple[Ints, Ints]:
        """Return the id and the start of each event's launch, or MISSING."""
        launch_id, launch_start = np.full((2, len(events)), MISSING)
        correlation = to_ints(events["correlation"], missing=0)
        rows = np.flatnonzero(is_kind(kinds, *LAUNCHED) & (correlation != 0))
        low = np.searchsorted(self._correlation, correlation[rows], "left")
        high = np.searchsorted(self._correlation, correlation[rows], "right")
        rows, low, high = rows[low < high], low[low < high], high[low < high]
        # Where calls share an id, bisect for the last that began by then, or else the first.
        start = to_ints(events["ts_ns"])[rows]
        while (high - low > 1).any():
            middle = (low + high) // 2
            began = (self._start[middle] <= start) | (middle == low)
            low, high = np.where(began, middle, low), np.where(began, high, middle)
        launch_id[rows], launch_start[rows] = self._id[low], self._start[low]
        if self._by_flow:
            work, calls, starts = self._by_flow
            ids = to_ints(events["event_id"])
            rows = np.flatnonzero(np.isin(ids, work) & (launch_id == MISSING))
            found = np.searchsorted(work, ids[rows])
            launch_id[rows], launch_start[rows] = calls[found], starts[found]
        return launch_id, launch_start
