"""Where the time goes: in each step, on each rank, and between kernels."""

from collections.abc import Sequence
from operator import itemgetter

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.labels import PARTS
from tracewh.output.terminal.grid import Column
from tracewh.output.terminal.summary.screen import Screen
from tracewh.output.units import duration, share
from tracewh.query.run import Row

# Beyond this many steps or ranks, only those that stand out are listed.
MAX_ROWS = 4

_GAP_CAUSES = {
    "host_wait_ns": "waiting for the host to launch work",
    "other_wait_ns": "waiting with work queued, as for another stream",
    "kernel_wait_ns": "short pauses between queued kernels",
}


def by_step(found: Diagnosis, screen: Screen) -> list[str]:
    if not (rows := found.run.steps):
        return []
    title = f"By step{', mean of ranks' * found.run.has_many_ranks}"
    if len(rows) > MAX_ROWS:
        rows = _fastest_to_slowest(rows, "dur_ns")
    columns = [_labels(rows, "step"), _durations(rows, "dur_ns", "step time")]
    if any(row["span_ns"] is not None for row in rows):
        title += ": time on the host, and the GPU work launched in it"
        columns += _span_columns(rows)
    return screen.table(title, columns + _reasons(rows))


def by_rank(found: Diagnosis, screen: Screen) -> list[str]:
    return (_by_device if found.devices else _by_host)(found, screen)


def _by_device(found: Diagnosis, screen: Screen) -> list[str]:
    rows = found.devices
    title = "By rank, from first to last GPU event"
    if len(rows) > MAX_ROWS:
        title += f"; those that stand out of {len(rows):,} GPUs"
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
        rows = _fastest_to_slowest(rows, "step_ns")
    columns = [
        _labels(rows, "rank"),
        _durations(rows, "step_ns", "median step"),
        _durations(rows, "slowest_ns", "slowest step"),
    ]
    return screen.table("By rank", columns + _reasons(rows))


def idle_causes(found: Diagnosis, screen: Screen) -> list[str]:
    gaps = found.main_stream_gaps
    waits = {cause: gaps[column] for column, cause in _GAP_CAUSES.items() if gaps.get(column)}
    if not waits:
        return []
    total_ns = sum(waits.values())
    causes = "; ".join(
        f"{share(wait_ns, total_ns)} {cause}"
        for cause, wait_ns in sorted(waits.items(), key=itemgetter(1), reverse=True)
    )
    each = " per GPU" * (len(found.devices) > 1)
    return screen.prose(
        f"Why the main compute stream stands still ({duration(total_ns)}{each}): {causes}."
    )


def _fastest_to_slowest(rows: Sequence[Row], column: str) -> list[Row]:
    ordered = sorted(rows, key=itemgetter(column))
    places = {"fastest": 0, "median": len(ordered) // 2, "slowest": -1}
    return [{**ordered[place], "reason": reason} for reason, place in places.items()]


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
    headings = {"span_ns": "GPU span"} | {part: words[0] for part, words in PARTS.items()}
    return [_durations(rows, column, heading) for column, heading in headings.items()]


def _reasons(rows: Sequence[Row]) -> list[Column]:
    if "reason" not in rows[0]:
        return []
    return [Column("", [row["reason"] for row in rows], is_number=False)]
