"""What to light up on the timeline for a finding: all that its what-if changes."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.analysis.diagnosis.findings import Finding, listed
from tracewh.formats.arrays import to_ints
from tracewh.output.report.scenes import Scene, Window
from tracewh.output.report.section import Subject
from tracewh.query.run import Row
from tracewh.query.texts import query_text

MAX_STRETCHES = 5_000
LIT = pa.schema({"rank": pa.int32(), "event_id": pa.int64(), "bit": pa.int64()})
_ENDS = ("from_ns", "to_ns")
_IS_LATE = pc.field("is_notable") & (pc.field("matches_peers") | pc.field("load_factor").is_valid())
# A rank, and from when to when.
Stretch = tuple[int, int, int]


class Evidence(NamedTuple):
    # For the page: each finding's bit, its stretches of host time and whether waits are part of it.
    findings: list[Row]
    # The events that have each bit.
    events: pa.Table


def evidence(subject: Subject, scene: Scene, window: Window) -> Evidence:
    findings, events = [], [LIT.empty_table()]
    is_typical = scene.step == subject.found.typical_window[1]
    for place, finding in enumerate(scene.findings if subject.found.room.ranks else ()):
        rows = {rank: _of_rank(finding.rows, rank) for rank in window.shifts_ns}
        # A rank that holds the others up shows in their waits, and in its cause, or else all of it.
        late = [rank for rank, row in rows.items() if row.filter(_IS_LATE).num_rows]
        causes = _causes(subject, window, late) if finding.name == "straggler" else {}
        stalls = None if is_typical else _stalls(subject, finding, window)
        stretches: list[Stretch] = []
        for rank, row in rows.items():
            lists = [_sped_up(row, "work")["event_id"], listed(row, "unblocked")]
            lists += [causes[rank]] if rank in causes else []
            events += [_lit(rank, ids, 1 << place) for ids in lists]
            spans = _sped_up(row, "host") if stalls is None else _of_rank(stalls, rank)
            stretches += _within(spans, rank, window)
        findings.append(
            {
                "finding": finding.name,
                "bit": 1 << place,
                "rank": finding.rank,
                "late_ranks": [rank for rank in late if is_typical and rank not in causes],
                "waits": bool(late),
                "stretches": sorted(
                    sorted(stretches, key=lambda each: each[1] - each[2])[:MAX_STRETCHES]
                ),
            }
        )
    return Evidence(findings, pa.concat_tables(events))


def _of_rank(table: pa.Table, rank: int) -> pa.Table:
    return table.filter(pc.field("rank") == rank)


def _lit(rank: int, ids: pa.Array | pa.ChunkedArray, bit: int) -> pa.Table:
    return pa.table([pa.repeat(rank, len(ids)), ids, pa.repeat(bit, len(ids))], schema=LIT)


def _sped_up(row: pa.Table, column: str) -> pa.Table:
    return pa.Table.from_struct_array(listed(row, column)).filter(pc.field("factor") < 1)


def _causes(subject: Subject, window: Window, late: list[int]) -> dict[int, pa.ChunkedArray]:
    """Return the events in the window that have the name which makes each rank late."""
    named = "SELECT event_id FROM events WHERE name = ? AND ts_ns + dur_ns > ? AND ts_ns < ?"
    found = {}
    for row in subject.found.verdicts:
        if (rank := row["rank"]) in late and row["cause"]:
            ends = (ns + window.shifts_ns[rank] for ns in (window.start_ns, window.end_ns))
            if len(ids := subject.run.of_rank(rank).query(named, [row["cause"], *ends])[0]):
                found[rank] = ids
    return found


def _stalls(subject: Subject, finding: Finding, window: Window) -> pa.Table:
    """A what-if is about the typical step, so in another the stalls of its name stand for it."""
    text, params = query_text("report/stalls"), {"cause": finding.name}
    return subject.run.query(text, params, ranks=list(window.shifts_ns))


def _within(spans: pa.Table, rank: int, window: Window) -> list[Stretch]:
    """Return the longest, on the page's clock."""
    zero_ns, window_ns = window.start_ns + window.shifts_ns[rank], window.end_ns - window.start_ns
    starts, ends = (np.clip(to_ints(spans[end]) - zero_ns, 0, window_ns) for end in _ENDS)
    longest = np.argsort(starts - ends, kind="stable")[:MAX_STRETCHES]
    return [(rank, int(starts[at]), int(ends[at])) for at in longest if ends[at] > starts[at]]
