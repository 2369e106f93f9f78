"""Find the runtime call behind each device event."""

import numpy as np
import pyarrow as pa

from tracewh.arrays import MISSING, Ints, from_ints, lookup, to_ints
from tracewh.readers import parse
from tracewh.readers.dialects import is_kind
from tracewh.readers.trace import Trace

LAUNCHED = ("kernel", "memcpy", "memset", "sync")
# Ascend's correlation ids can name calls that the trace leaves out, but these flows still join.
_FLOW_CATEGORY = "HostToDevice"
_BY_FLOW = """
    WITH starts AS (
        SELECT f.flow_id, c.event_id, c.ts_ns
        FROM (FROM input WHERE role = 's') f
        ASOF JOIN (FROM input WHERE role = 'call') c
            ON f.pid = c.pid AND f.tid = c.tid AND f.ts_ns >= c.ts_ns
        WHERE f.ts_ns <= c.ts_ns + c.dur_ns
    )
    SELECT w.event_id, min(s.event_id), arg_min(s.ts_ns, s.event_id)
    FROM (FROM input WHERE role = 'work') w
    JOIN (FROM input WHERE role = 'f') f USING (pid, tid, ts_ns)
    JOIN starts s ON s.flow_id = f.flow_id
    GROUP BY w.event_id ORDER BY w.event_id
"""


class Launches:
    def __init__(self) -> None:
        self._pieces: list[Ints] = [np.empty((3, 0), np.int64)]
        self._by_flow: list[Ints] = []

    def add(self, events: pa.RecordBatch, kinds: Ints) -> None:
        correlation = to_ints(events["correlation"], missing=0)
        calls = np.flatnonzero(is_kind(kinds, "runtime") & (correlation != 0))
        columns = correlation, to_ints(events["ts_ns"]), to_ints(events["event_id"])
        self._pieces.append(np.stack([column[calls] for column in columns]))

    def index(self, trace: Trace) -> None:
        calls = np.concatenate(self._pieces, axis=1)
        self._pieces.clear()
        self._correlation, self._start, self._id = calls[:, np.lexsort((calls[1], calls[0]))]
        if trace.may_have_flows(_FLOW_CATEGORY):
            self._by_flow = [to_ints(c) for c in parse.run(_BY_FLOW, _flow_input(trace)).columns]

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


def _flow_input(trace: Trace) -> pa.Table:
    place = ["event_id", "pid", "tid", "ts_ns"]
    pieces = []

    def add(batch: pa.RecordBatch, keep: np.ndarray, role: str, column: str) -> None:
        rows = batch.select([*place, column]).take(from_ints(np.flatnonzero(keep)))
        pieces.append(pa.table(rows).append_column("role", pa.repeat(role, len(rows))))

    for flows in trace.batches("flows"):
        is_launch = lookup(flows["cat"], lambda cat: cat == _FLOW_CATEGORY)
        phase = lookup(flows["ph"], lambda ph: {"s": 1, "f": 2}.get(ph, 0)) * is_launch
        add(flows, phase == 1, "s", "flow_id")
        add(flows, phase == 2, "f", "flow_id")
    for events in trace.batches("events", [*place, "kind", "dur_ns"]):
        kinds = to_ints(events["kind"])
        add(events, is_kind(kinds, "runtime"), "call", "dur_ns")
        add(events, is_kind(kinds, *LAUNCHED), "work", "dur_ns")
    empty = pa.schema({"flow_id": pa.string(), "dur_ns": pa.int64()}).empty_table()
    return pa.concat_tables([*pieces, empty], promote_options="default")
