"""Where the time goes: in each step, and on each rank."""

from collections.abc import Sequence
from operator import itemgetter

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.labels import PARTS
from tracewh.output.terminal.grid import Column
from tracewh.output.terminal.summary.screen import Screen
from tracewh.output.units import duration
from tracewh.query.run import Row

# Beyond this many steps or ranks, only those that stand out are listed.
MAX_ROWS = 4


def by_step(found: Diagnosis, screen: Screen) -> list[str]:
    if not (rows := found.run.steps):
        return []
    title = f"By step{', mean of ranks' * found.run.has_many_ranks}"
    if len(rows) > MAX_ROWS:
        typical = found.typical_window[1]
        rows = _fastest_to_slowest(rows, "period_ns", next(r for r in rows if r["step"] == typical))
    columns = [_labels(rows, "step"), _durations(rows, "period_ns", "step time")]
    if any(row["span_ns"] is not None for row in rows):
        title += ", with the device work that it launched"
        columns += _span_columns(rows)
    if len(found.run.typical_steps) > 1:
        columns.insert(1, Column("batch", [r["batch_type"] or "-" for r in rows], is_number=False))
    return screen.table(title, columns + _reasons(rows))


def by_rank(found: Diagnosis, screen: Screen) -> list[str]:
    return (_by_device if found.devices else _by_host)(found, screen)


def _by_device(found: Diagnosis, screen: Screen) -> list[str]:
    # Of one device, the line on the whole trace has said it all.
    if not found.knows_busy_time or len(found.devices) == 1:
        return []
    rows = found.devices
    title = "By rank, from first to last device event"
    if len(rows) > MAX_ROWS:
        title += f"; those that stand out of {len(rows):,} devices"
        rows = _extremes(rows)
    columns = [_labels(rows, "rank")]
    if len(found.devices) > len({device["rank"] for device in found.devices}):
        columns.append(_labels(rows, "device"))
    return screen.table(title, columns + _span_columns(rows) + _reasons(rows))


def _by_host(found: Diagnosis, screen: Screen) -> list[str]:
    if not (found.run.has_many_ranks and found.run.steps):
        return []
    rows = found.steps_by_rank
    if len(rows) > MAX_ROWS:
        typical = next(row for row in rows if row["rank"] == found.typical_window[0])
        rows = _fastest_to_slowest(rows, "step_ns", typical)
    columns = [
        _labels(rows, "rank"),
        _durations(rows, "step_ns", "typical step"),
        _durations(rows, "slowest_ns", "slowest step"),
    ]
    return screen.table("By rank", columns + _reasons(rows))


def _fastest_to_slowest(rows: Sequence[Row], column: str, typical: Row) -> list[Row]:
    fastest, slowest = (pick(rows, key=itemgetter(column)) for pick in (min, max))
    picks = {"fastest": fastest, "typical": typical, "slowest": slowest}
    return [{**row, "reason": reason} for reason, row in picks.items()]


def _extremes(devices: Sequence[Row]) -> list[Row]:
    picks = {
        "most compute": max(devices, key=itemgetter("compute_ns")),
        "most idle": max(devices, key=itemgetter("idle_ns")),
    }
    if any(device["exposed_communication_ns"] for device in devices):
        # The rank that the others wait for is the one that itself waits least.
        picks["least comm"] = min(devices, key=itemgetter("exposed_communication_ns"))
        picks["most comm"] = max(devices, key=itemgetter("exposed_communication_ns"))
    else:
        picks["least compute"] = min(devices, key=itemgetter("compute_ns"))
    return [
        {**device, "reason": ", ".join(reasons)}
        for device in devices
        if (reasons := [reason for reason, pick in picks.items() if pick is device])
    ]


def _labels(rows: Sequence[Row], column: str) -> Column:
    return Column(column, ["-" if row[column] is None else str(row[column]) for row in rows])


def _durations(rows: Sequence[Row], column: str, heading: str) -> Column:
    return Column(heading, ["-" if row[column] is None else duration(row[column]) for row in rows])


def _span_columns(rows: Sequence[Row]) -> list[Column]:
    headings = {"span_ns": "span"} | {part: words[0] for part, words in PARTS.items()}
    return [_durations(rows, column, heading) for column, heading in headings.items()]


def _reasons(rows: Sequence[Row]) -> list[Column]:
    if "reason" not in rows[0]:
        return []
    return [Column("", [row["reason"] for row in rows], is_number=False)]
