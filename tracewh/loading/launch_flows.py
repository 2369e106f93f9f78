"""Link Ascend's device events to their launches by flows.

Its correlation ids can name calls that the trace leaves out, while its flows still join.
"""

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import MISSING, Ints, from_ints, lookup, to_ints
from tracewh.formats.chrome import parse
from tracewh.formats.dialects import is_kind
from tracewh.formats.threads import Threads
from tracewh.formats.trace import Trace
from tracewh.loading.nesting import NONE, Forest
from tracewh.loading.trees import ByThread

_CATEGORY = "HostToDevice"
_JOIN = """
    SELECT work.event_id, min(calls.call_id), arg_min(calls.call_ts_ns, calls.call_id)
    FROM (FROM input WHERE ph = 'X') AS work
    JOIN (FROM input WHERE ph = 'f') AS finish USING (pid, tid, ts_ns)
    JOIN (FROM input WHERE ph = 's') AS start ON start.flow_id = finish.flow_id
    JOIN (FROM input WHERE call_id IS NOT NULL) AS calls ON calls.event_id = start.event_id
    GROUP BY work.event_id
    ORDER BY work.event_id
"""


def launches_by_flow(trace: Trace) -> list[Ints]:
    """Return device events' ids in order, with their launches' ids and starts; or nothing."""
    if not trace.may_have_flows(_CATEGORY) or not trace.rows("flows"):
        return []
    place = ["event_id", "ph", "pid", "tid", "ts_ns"]
    threads, calls, starts = Threads(), ByThread(), ByThread()
    pieces = []

    def keep(batch: pa.RecordBatch, rows: np.ndarray, *more: str) -> None:
        pieces.append(pa.table(batch.select([*place, *more]).take(from_ints(np.flatnonzero(rows)))))

    for flows in trace.batches("flows"):
        ts = to_ints(flows["ts_ns"])
        is_launch = (lookup(flows["cat"], lambda cat: cat == _CATEGORY) == 1) & (ts != MISSING)
        is_start = is_launch & (lookup(flows["ph"], lambda ph: ph == "s") == 1)
        starts.add(threads.of(flows), is_start, to_ints(flows["event_id"]), ts, ts)
        keep(flows, is_launch, "flow_id")
    for events in trace.batches("events", [*place, "kind", "dur_ns"]):
        kinds, ts, dur = (to_ints(events[name]) for name in ("kind", "ts_ns", "dur_ns"))
        is_call = is_kind(kinds, "runtime") & (ts != MISSING) & (dur != MISSING)
        calls.add(threads.of(events), is_call, to_ints(events["event_id"]), ts, ts + dur)
        keep(events, is_kind(kinds, "kernel", "memcpy", "memset"))

    bound = [np.empty((3, 0), np.int64)]
    for thread in starts.threads():
        call_ids, *times = calls.pop(thread)
        forest, (flow_ids, at, _) = Forest(*times), starts.pop(thread)
        around = forest.innermost(at, at)
        flow_ids, around = flow_ids[around != NONE], around[around != NONE]
        bound.append(np.stack([flow_ids, call_ids[forest.order[around]], forest.start[around]]))
    columns = [from_ints(column) for column in np.concatenate(bound, axis=1)]
    pieces.append(pa.table(columns, ["event_id", "call_id", "call_ts_ns"]))
    joined = parse.run(_JOIN, pa.concat_tables(pieces, promote_options="default"))
    return [to_ints(column) for column in joined.columns]
