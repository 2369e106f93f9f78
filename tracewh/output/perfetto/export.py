"""Choose what goes into a trace for Perfetto: steps, ranks on one clock, and counters."""

import logging
import os
from collections.abc import Sequence
from functools import partial

import pyarrow as pa

from tracewh.errors import TracewhError
from tracewh.output.perfetto.trace_writer import Query, RankPart, write_trace
from tracewh.storage.layout import RankKey

_log = logging.getLogger("tracewh")

_STEPS = """
SELECT rank, marks_step AS step, ts_ns AS from_ns, ts_ns + dur_ns AS to_ns
FROM events WHERE marks_step IS NOT NULL AND tree_index IS NOT NULL
"""

# An event with no step, such as a kernel whose launch was not recorded, goes by its time. The
# device's annotations go with the work under them, and a flow with the events at both its ends.
_KEPT = """
WITH spans AS (
    SELECT event_id, kind, pid, tid, ts_ns, ts_ns + coalesce(dur_ns, 0) AS end_ns, step, launch_id
    FROM events
), work AS (
    FROM spans WHERE kind != 'gpu_annotation' AND step IN (SELECT step FROM chosen)
    UNION ALL
    SELECT spans.* FROM spans JOIN chosen ON ts_ns >= from_ns AND ts_ns < to_ns
    WHERE spans.step IS NULL AND launch_id IS NULL AND kind NOT IN ('gpu_annotation', 'metadata')
), reaches AS (
    SELECT pid, tid, ts_ns, max(max(greatest(end_ns, ts_ns + 1)))
        OVER (PARTITION BY pid, tid ORDER BY ts_ns) AS reach_ns
    FROM work WHERE ts_ns IS NOT NULL GROUP BY pid, tid, ts_ns
), ends AS (
    SELECT event_id, cat, flow_id, ph, coalesce(f.ts_ns < reach_ns, false) AS is_bound
    FROM flows AS f
    ASOF LEFT JOIN reaches AS r ON f.pid = r.pid AND f.tid = r.tid AND f.ts_ns >= r.ts_ns
)
SELECT event_id FROM work
UNION SELECT event_id FROM spans WHERE kind = 'metadata'
UNION (
    SELECT event_id FROM (FROM spans WHERE kind = 'gpu_annotation') AS a
    ASOF JOIN reaches AS r ON a.pid = r.pid AND a.tid = r.tid AND a.end_ns > r.ts_ns
    WHERE reach_ns > a.ts_ns
) UNION (
    SELECT event_id FROM frames
    JOIN chosen ON ts_ns < to_ns AND ts_ns + greatest(dur_ns, 1) > from_ns
) UNION (
    SELECT event_id FROM ends WINDOW flow AS (PARTITION BY cat, flow_id)
    QUALIFY bool_and(is_bound) OVER flow
        AND bool_or(ph = 's') OVER flow AND bool_or(ph = 'f') OVER flow
)
"""
_IS_KEPT = "event_id IN (SELECT event_id FROM kept)"

# A queue also holds the work of other steps, so it is cut by time, and not counted afresh.
_WHILE_KEPT = """
SEMI JOIN (
    SELECT from_ns, greatest(to_ns, max(ts_ns + dur_ns)) AS to_ns
    FROM chosen LEFT JOIN gpu_events USING (step) GROUP BY from_ns, chosen.to_ns
) AS shown ON ts_ns BETWEEN shown.from_ns AND shown.to_ns
"""

# Rates are whole MB/s, so that their running sum comes back to exactly 0.
_COUNTERS = r"""
WITH devices AS (
    SELECT device, min(pid) AS pid FROM events
    WHERE kind IN ('kernel', 'memcpy', 'memset') GROUP BY device
), copies AS (
    SELECT
        device, ts_ns, dur_ns, (bytes * 1e3 / dur_ns)::BIGINT AS rate,
        coalesce(nullif(regexp_extract(name, '\b[HDPA]to[HDPA]\b'), ''), 'unknown') AS direction
    FROM gpu_events WHERE kind = 'memcpy' AND bytes IS NOT NULL AND dur_ns > 0 AND {is_kept}
), changes AS (
    SELECT
        device, direction,
        unnest([ts_ns, ts_ns + dur_ns]) AS at_ns, unnest([rate, -rate]) AS change
    FROM copies
), samples AS (
    SELECT device, ts_ns, concat('Queue of stream ', stream) AS name,
        json_object('length', queue_length) AS args
    FROM queue_length {while_kept}
    UNION ALL
    SELECT device, at_ns, 'Copies ' || direction, json_object(
        'GB/s', sum(sum(change)) OVER (PARTITION BY device, direction ORDER BY at_ns) / 1e3)
    FROM changes GROUP BY device, direction, at_ns
)
SELECT 'C' AS ph, name, pid, ts_ns - ({offset_ns}) AS ts_ns, args::VARCHAR AS args
FROM samples JOIN devices ON samples.device IS NOT DISTINCT FROM devices.device
ORDER BY ts_ns, pid, name
"""


def export(
    file: str | os.PathLike[str],
    query: Query,
    keys: Sequence[RankKey],
    steps: Sequence[int] | None,
    counters: bool,
) -> None:
    """Write these ranks of one run, whole or cut to the steps."""
    if not keys or (steps is not None and not steps):
        raise TracewhError("The choice of ranks or steps is empty. Leave it out to export all.")
    run, ranks = keys[0].run, [key.rank for key in keys]
    chosen = {} if steps is None else _windows(query, run, ranks, set(steps))
    shifts = _shifts(query, run, ranks) if len(ranks) > 1 else {}
    parts = [
        _part(partial(query, run=run, rank=rank), rank, shifts.get(rank, 0), chosen, counters)
        for rank in ranks
    ]
    write_trace(file, query, run=run, parts=parts)
    if counters and not any(part.added for part in parts):
        _log.warning("There are no counters: the export has no launches or copies on a device.")


def _part(
    ask: Query, rank: int, offset_ns: int, chosen: dict[int, pa.Table], counters: bool
) -> RankPart:
    inputs, is_kept, while_kept = {}, "true", ""
    if rank in chosen:
        inputs["chosen"] = chosen[rank]
        inputs["kept"] = ask(_KEPT, inputs=inputs)
        is_kept, while_kept = _IS_KEPT, _WHILE_KEPT
    added = None
    if counters:
        sql = _COUNTERS.format(is_kept=is_kept, while_kept=while_kept, offset_ns=offset_ns)
        added = ask(sql, inputs=inputs)
    return RankPart(rank, offset_ns, is_kept, is_kept, is_kept, inputs, added=added)


def _windows(query: Query, run: str, ranks: list[int], steps: set[int]) -> dict[int, pa.Table]:
    """Return when each rank ran the steps."""
    table = query(_STEPS, run=run, rank=ranks[0] if len(ranks) == 1 else None)
    held: dict[int, list[dict[str, int]]] = {rank: [] for rank in ranks}
    for row in table.to_pylist():
        held.get(row["rank"], []).append(row)
    known = {row["step"] for rows in held.values() for row in rows}
    if not known:
        raise TracewhError(
            "The trace marks no steps. Leave out --step, or call `prof.step()` while recording."
        )
    if unknown := steps - known:
        raise TracewhError(f"There is no step {_ranges(unknown)}. The steps are: {_ranges(known)}.")
    if short := {rank for rank, rows in held.items() if steps - {row["step"] for row in rows}}:
        _log.warning("Some of the steps were not recorded on rank %s.", _ranges(short))
    return {
        rank: pa.Table.from_pylist([row for row in rows if row["step"] in steps], table.schema)
        for rank, rows in held.items()
    }


def _shifts(query: Query, run: str, ranks: list[int]) -> dict[int, int]:
    rows = query("SELECT rank, offset_ns, shift_ns FROM clock_offsets", run=run).to_pylist()
    if adrift := set(ranks) - {row["rank"] for row in rows if row["offset_ns"] is not None}:
        _log.warning(
            "No collectives tie rank %s to the lowest rank, so its clock stays as recorded.",
            _ranges(adrift),
        )
    return {row["rank"]: row["shift_ns"] for row in rows}


def _ranges(numbers: set[int]) -> str:
    """Spell numbers as the options take them: 1:3, 7."""
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    return ", ".join(f"{a}" if a == b else f"{a}:{b}" for a, b in zip(firsts, lasts, strict=True))
