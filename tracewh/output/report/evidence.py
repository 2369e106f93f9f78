"""What to light up on the timeline for a finding: all that its what-if changes."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tracewh.analysis.diagnosis.findings import Finding
from tracewh.output.report.scenes import Scene, Window
from tracewh.output.report.section import Subject
from tracewh.query.run import Row
from tracewh.query.texts import query_text

MAX_STRETCHES = 5_000
LIT = pa.schema({"rank": pa.int32(), "event_id": pa.int64(), "bit": pa.int64()})


class Evidence(NamedTuple):
    # For the page: each finding's bit, its stretches of host time and whether waits are part of it.
    findings: list[Row]
    # The events that have each bit.
    events: pa.Table


def evidence(subject: Subject, scene: Scene, window: Window) -> Evidence:
    findings, events = [], []
    for place, finding in enumerate(scene.findings):
        rows = finding.rows.filter(pc.field("rank").isin(list(window.shifts_ns))).to_pylist()
        # A rank that holds the others up shows in their waits, and in its cause, or else all of it.
        late = [row["rank"] for row in rows if _is_late(row)]
        causes = _causes(subject, window, late) if finding.name == "straggler" else {}
        events += [
            {"rank": rank, "event_id": event_id, "bit": 1 << place}
            for rank, ids in (*((row["rank"], _events(row)) for row in rows), *causes.items())
            for event_id in ids
        ]
        is_typical = scene.step == subject.found.typical_window[1]
        stretches = _host(rows) if is_typical else _stalls(subject, finding, window)
        findings.append(
            {
                "finding": finding.name,
                "bit": 1 << place,
                "rank": finding.rank,
                "late_ranks": [rank for rank in late if is_typical and rank not in causes],
                "waits": bool(late),
                "stretches": _within(stretches, window),
            }
        )
    return Evidence(findings, pa.Table.from_pylist(events, LIT))


def _events(row: Row) -> list[int]:
    changed = [each["event_id"] for each in row["work"] or () if (each["factor"] or 0) < 1]
    return [*changed, *(row["unblocked"] or ())]


def _causes(subject: Subject, window: Window, ranks: list[int]) -> dict[int, list[int]]:
    """Return the events in the window that have the name which makes each rank late."""
    named = "SELECT event_id FROM events WHERE name = ? AND ts_ns + dur_ns > ? AND ts_ns < ?"
    found = {}
    for row in subject.found.verdicts:
        if (rank := row["rank"]) in ranks and row["cause"]:
            ends = (ns + window.shifts_ns[rank] for ns in (window.start_ns, window.end_ns))
            if ids := subject.run.of_rank(rank).query(named, [row["cause"], *ends])[0].to_pylist():
                found[rank] = ids
    return found


def _is_late(row: Row) -> bool:
    return bool(row["is_notable"] and (row["matches_peers"] or row["load_factor"] is not None))


def _host(rows: list[Row]) -> list[Row]:
    return [
        each | {"rank": row["rank"]}
        for row in rows
        for each in row["host"] or ()
        if each["factor"] is not None and each["factor"] < 1
    ]


def _stalls(subject: Subject, finding: Finding, window: Window) -> list[Row]:
    """A what-if is about the typical step, so in another the stalls of its name stand for it."""
    text, params = query_text("report/stalls"), {"cause": finding.name}
    return list(subject.run.query(text, params, ranks=list(window.shifts_ns)).to_pylist())


def _within(stretches: list[Row], window: Window) -> list[tuple[int, int, int]]:
    """Return the longest, on the page's clock and in order."""
    placed = []
    for each in stretches:
        zero_ns = window.start_ns + window.shifts_ns[each["rank"]]
        start_ns = max(each["from_ns"] - zero_ns, 0)
        end_ns = min(each["to_ns"] - zero_ns, window.end_ns - window.start_ns)
        placed += [(each["rank"], start_ns, end_ns)] * (end_ns > start_ns)
    return sorted(sorted(placed, key=lambda each: each[1] - each[2])[:MAX_STRETCHES])
