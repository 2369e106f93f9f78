"""Step time over runs, for people."""

import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from statistics import median

import pyarrow as pa

from tracewh.analysis.trend import levels
from tracewh.output.terminal.grid import Column, lay_out
from tracewh.output.text import cut, printable, wrap
from tracewh.output.units import counted, duration
from tracewh.query.run import Row

DEFAULT_ROWS = 30
_CHART_CELLS = 20
_MOST_CHANGES = 5
_ENOUGH_RUNS, _OF_ONE_JOB = 10, 0.15
# A clock that reads less began at a boot or with its trace, and not in 1970.
_LEAST_EPOCH_NS = 10**18


def trend_lines(table: pa.Table, width: int | None, limit: int | None, wide: bool) -> list[str]:
    """Return the newest `limit` runs, or all for 0, and then what changed in any."""
    if not (rows := table.to_pylist()):
        return ["There are no runs."]
    shown = rows[-(DEFAULT_ROWS if limit is None else limit) :]
    times = [row["step_ns"] for row in shown if row["step_ns"]]
    columns = [
        Column("run", [row["run"] for row in shown], is_number=False),
        Column("recorded (UTC)", [_when(row["start_ns"]) for row in shown], is_number=False),
        Column("step", [duration(row["step_ns"]) if row["step_ns"] else "-" for row in shown]),
        Column("faster ... slower", [_dot(row["step_ns"], times) for row in shown], False),
        Column("changed", [f"{r['change_pct']:+.1f}%" if r["changed"] else "" for r in shown]),
    ]
    lines = lay_out([each for each in columns if any(each.values)], None if wide else width)
    if len(shown) < len(rows):
        lines.insert(0, f"The newest {len(shown):,} of {len(rows):,} runs; --limit 0 shows all.")
    texts = (wrap(text, min(width or 100, 100), rest="  ") for text in _verdict(rows))
    return [*lines, "", *(line for text in texts for line in text)]


def _when(start_ns: int | None) -> str:
    if not start_ns or start_ns < _LEAST_EPOCH_NS:
        return ""
    return datetime.fromtimestamp(start_ns // 10**9, UTC).strftime("%Y-%m-%d %H:%M")


def _dot(step_ns: int | None, times: Sequence[int]) -> str:
    if not step_ns:
        return ""
    # On a narrower scale, mere noise would look like a change.
    span = max(max(times) - min(times), 0.1 * min(times))
    return "." * round((_CHART_CELLS - 1) * (step_ns - min(times)) / span) + "*"


def _verdict(rows: list[Row]) -> Iterator[str]:
    timed = [row for row in rows if row["step_ns"]]
    changed = [at for at, row in enumerate(timed) if row["changed"]]
    if len(timed) < 2 * levels.LEAST_RUNS:
        yield f"Telling a change from noise takes {2 * levels.LEAST_RUNS} runs with steps or more."
        return
    if len(changed) > _MOST_CHANGES:
        yield f"The level changed {len(changed):,} times. These are the latest."
    for row in (timed[at] for at in changed[-_MOST_CHANGES:]):
        cause = cut(printable(row["cause"] or "no one category or op explains it"), 90)
        way = "Slower" if row["change_pct"] > 0 else "Faster"
        yield f"{way} by {abs(row['change_pct']):.1f}% from {printable(row['run'])} on ({cause})."
    noise = levels.noise([math.log(row["step_ns"]) for row in timed])
    if not changed:
        text = (
            f"No lasting change shows in {counted(len(timed), 'run')}, which vary by {noise:.1%}."
        )
        yield text + " So few runs show only large ones." * (len(timed) < _ENOUGH_RUNS)
    if noise > _OF_ONE_JOB:
        yield "The runs vary too much for one job. If they are of several, choose one with --tag."
    level = median(row["step_ns"] for row in timed[max(changed, default=0) : -1])
    if abs(last := timed[-1]["step_ns"] / level - 1) > max(4 * noise, levels.LEAST_CHANGE):
        yield f"The newest run differs by {last:+.1%}. The next will show whether that lasts."
    if any(not _when(row["start_ns"]) for row in timed):
        yield "Some traces do not say when they were recorded, so the order may be wrong."
