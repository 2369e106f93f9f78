"""Find the runtime call behind each device event."""

import numpy as np
import pyarrow as pa

from tracewh.arrays import MISSING, Ints, to_ints
from tracewh.loading.launch_flows import launches_by_flow
from tracewh.readers.dialects import is_kind
from tracewh.readers.trace import Trace

LAUNCHED = ("kernel", "memcpy", "memset", "sync")


class Launches:
    def __init__(self) -> None:
        self._pieces: list[Ints] = [np.empty((3, 0), np.int64)]

    def add(self, events: pa.RecordBatch, kinds: Ints) -> None:
        correlation = to_ints(events["correlation"], missing=0)
        calls = np.flatnonzero(is_kind(kinds, "runtime") & (correlation != 0))
        columns = correlation, to_ints(events["ts_ns"]), to_ints(events["event_id"])
        self._pieces.append(np.stack([column[calls] for column in columns]))

    def index(self, trace: Trace) -> None:
        calls = np.concatenate(self._pieces, axis=1)
        self._pieces.clear()
        self._correlation, self._start, self._id = calls[:, np.lexsort((calls[1], calls[0]))]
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
