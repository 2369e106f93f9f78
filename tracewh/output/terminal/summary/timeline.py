"""Where the time goes: in each step, on each rank, and between kernels."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from statistics import fmean, median

from tracewh.output.terminal.grid import Column
from tracewh.output.terminal.summary.run import PARTS, Row, Run
from tracewh.output.units import duration, share

# Beyond this many steps or ranks, only those that stand out are listed.
MAX_ROWS = 4

_MAIN_STREAM_GAPS = """
    WITH main_streams AS (
        SELECT run, rank, device, stream
        FROM gpu_events
        WHERE class = 'compute'
        GROUP BY run, rank, device, stream
        QUALIFY row_number() OVER (
            PARTITION BY run, rank, device ORDER BY sum(dur_ns) DESC, stream
        ) = 1
    )
    SELECT
        avg(host_wait_ns) AS host_ns,
        avg(kernel_wait_ns) AS kernel_ns,
        avg(other_wait_ns) AS other_ns
    FROM idle_breakdown
    JOIN main_streams USING (run, rank, device, stream)
"""
_GAP_CAUSES = {
    "host_ns": "waiting for the host to launch work",
    "other_ns": "waiting with work queued, as for another stream",
    "kernel_ns": "short pauses between queued kernels",
}


def by_step(run: Run) -> list[str]:
    rows = [
        {"step": step, **{column: _mean(ranks, column) for column in ("dur_ns", "span_ns", *PARTS)}}
        for step, ranks in _grouped(run.steps, "step").items()
    ]
    if not rows:
        return []
    title = f"By step{', mean of ranks' * run.has_many_ranks}"
    if len(rows) > MAX_ROWS:
        rows = _fastest_to_slowest(rows, "dur_ns")
    columns = [_labels(rows, "step"), _durations(rows, "dur_ns", "step time")]
    if any(row["span_ns"] is not None for row in rows):
        title += ": time on the host, and the GPU work launched in it"
        columns += _span_columns(rows)
    return run.table(title, columns + _reasons(rows))


def by_rank(run: Run) -> list[str]:
    return _by_device(run) if run.devices else _by_host(run)


def _by_device(run: Run) -> list[str]:
    rows = run.devices
    title = "By rank, from first to last GPU event"
    if len(rows) > MAX_ROWS:
        title += f"; those that stand out of {len(rows):,} GPUs"
        rows = _extremes(rows)
    columns = [_labels(rows, "rank")]
    if len(run.devices) > len({device["rank"] for device in run.devices}):
        columns.append(_labels(rows, "device"))
    return run.table(title, columns + _span_columns(rows) + _reasons(rows))


def _by_host(run: Run) -> list[str]:
    if not (run.has_many_ranks and run.steps):
        return []
    rows = []
    for rank, steps in sorted(_grouped(run.steps, "rank").items()):
        times = [step["dur_ns"] for step in steps]
        rows.append({"rank": rank, "median_ns": median(times), "max_ns": max(times)})
    if len(rows) > MAX_ROWS:
        rows = _fastest_to_slowest(rows, "median_ns")
    columns = [
        _labels(rows, "rank"),
        _durations(rows, "median_ns", "median step"),
        _durations(rows, "max_ns", "slowest step"),
    ]
    return run.table("By rank", columns + _reasons(rows))


def idle_causes(run: Run) -> list[str]:
    if not run.devices:
        return []
    # Side streams wait by design while the main one works, so a sum over streams would mislead.
    [gaps] = run.rows(_MAIN_STREAM_GAPS)
    waits = {cause: gaps[column] for column, cause in _GAP_CAUSES.items() if gaps[column]}
    if not waits:
        return []
    total_ns = sum(waits.values())
    causes = "; ".join(
        f"{share(wait_ns, total_ns)} {cause}"
        for cause, wait_ns in sorted(waits.items(), key=itemgetter(1), reverse=True)
    )
    each = " a GPU" * (len(run.devices) > 1)
    return run.prose(
        f"Why the main compute stream stands still ({duration(total_ns)}{each}): {causes}."
    )


def _grouped(rows: Sequence[Row], key: str) -> dict[int, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row[key]].append(row)
    return groups


def _mean(rows: Sequence[Row], column: str) -> float | None:
    values = [row[column] for row in rows if row[column] is not None]
    return fmean(values) if values else None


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
    headings = {"span_ns": "GPU span", **PARTS}
    return [_durations(rows, column, heading) for column, heading in headings.items()]


def _reasons(rows: Sequence[Row]) -> list[Column]:
    if "reason" not in rows[0]:
        return []
    return [Column("", [row["reason"] for row in rows], is_number=False)]
