"""Draw a critical path on its trace: marks on its events, and arrows between them."""

import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.output.perfetto.trace_writer import Query, RankPart, first_free_id, write_trace

_CHANGES = """
SELECT event_id, CASE WHEN critical THEN '{{"critical":1}}' END AS args {times}
FROM drawn_events WHERE rank = {rank}
"""

# Where the events at the arrows' ends lie in the written trace.
_SLICES = """
SELECT rank, event_id, pid, tid, {start} AS first_ns,
    {start} + greatest(coalesce({dur}, 0) - 1, 0) AS last_ns
FROM events AS stored LEFT JOIN drawn_events AS drawn USING (rank, event_id)
WHERE event_id IN (
    SELECT from_event_id FROM drawn_edges WHERE from_rank = {rank}
    UNION ALL SELECT to_event_id FROM drawn_edges WHERE to_rank = {rank})
"""

# Perfetto binds a flow's end to the slice that is open at its time, which one that ends just then
# is not. It also drops a flow that finishes before it starts, which a nudge must not cause.
_ARROWS = """
WITH placed AS (
    SELECT edge.*, a AS tail, b AS head,
        greatest(a.first_ns, least(from_ts_ns, a.last_ns, b.last_ns)) AS start_ns,
        least(b.last_ns, greatest(to_ts_ns, b.first_ns, start_ns)) AS finish_ns
    FROM drawn_edges AS edge
    JOIN slices AS a ON a.rank = from_rank AND a.event_id = from_event_id
    JOIN slices AS b ON b.rank = to_rank AND b.event_id = to_event_id
), ends AS (
    SELECT *, 's' AS ph, NULL AS bp, tail AS slice, start_ns AS ts_ns FROM placed
    UNION ALL SELECT *, 'f', 'e', head, finish_ns FROM placed
)
SELECT slice.rank, slice.pid, slice.tid, ph, bp, ts_ns, id, kind::VARCHAR AS cat,
    'critical_path' AS name,
    json_object('critical', critical::INTEGER, 'inferred', inferred, 'weight_ns', weight_ns)
        ::VARCHAR AS args
FROM ends ORDER BY id, ph DESC
"""


def write_overlay(
    file: str | os.PathLike[str],
    query: Query,
    *,
    run: str,
    offsets_ns: dict[int, int],
    events: pa.Table,
    edges: pa.Table,
    only_critical: bool,
    is_replayed: bool,
) -> None:
    """Write the ranks in `offsets_ns`, with `events` marked and `edges` as flows.

    Times are on the aligned clock. If `is_replayed`, they are a prediction, which replaces the
    recorded times, and what the prediction does not cover is left out.
    """
    ranks = sorted(offsets_ns)
    ids = first_free_id(query, run, ranks) + np.arange(len(edges))
    inputs = {"drawn_events": events, "drawn_edges": edges.append_column("id", pa.array(ids))}

    def ask(sql: str, rank: int, **more: pa.Table) -> pa.Table:
        return query(sql, run=run, rank=rank, inputs=inputs | more)

    slices = {rank: ask(_slices(rank, offsets_ns[rank], is_replayed), rank) for rank in ranks}
    arrows = ask(_ARROWS, ranks[0], slices=pa.concat_tables(slices.values()))
    window = ask("SELECT min(ts_ns), max(ts_ns + dur_ns) FROM drawn_events", ranks[0])
    start_ns, end_ns = (column[0].as_py() or 0 for column in window.columns)
    others = "false" if only_critical or is_replayed else "true"
    times = ", ts_ns, dur_ns" if is_replayed else ""
    parts = [
        RankPart(
            rank,
            offset_ns,
            events=_kept(start_ns + offset_ns, end_ns + offset_ns, only_critical, is_replayed),
            flows=others,
            frames=others,
            inputs={"slices": slices[rank]},
            changes=ask(_CHANGES.format(rank=rank, times=times), rank),
            added=arrows.filter(pc.field("rank") == rank),
        )
        for rank, offset_ns in sorted(offsets_ns.items())
    ]
    write_trace(file, query, run=run, parts=parts)


def _slices(rank: int, offset_ns: int, is_replayed: bool) -> str:
    if is_replayed:
        return _SLICES.format(rank=rank, start="drawn.ts_ns", dur="drawn.dur_ns")
    return _SLICES.format(rank=rank, start=f"stored.ts_ns - ({offset_ns})", dur="stored.dur_ns")


def _kept(start_ns: int, end_ns: int, only_critical: bool, is_replayed: bool) -> str:
    """Return the condition on `events`, for a window on the rank's own clock."""
    in_graph = "event_id IN (SELECT event_id FROM changes)"
    if not only_critical:
        return f"kind = 'metadata' OR {in_graph}" if is_replayed else "true"
    in_window = in_graph if is_replayed else f"ts_ns < {end_ns} AND ts_ns + dur_ns > {start_ns}"
    # An arrow off the path needs its two events as well, or it would bind to others.
    return f"""kind = 'metadata' OR kind = 'annotation' AND {in_window} OR event_id IN (
        SELECT event_id FROM changes WHERE args IS NOT NULL
        UNION ALL SELECT event_id FROM slices)"""
