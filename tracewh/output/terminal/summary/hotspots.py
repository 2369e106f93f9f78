"""The kernels and host ops that take the most time."""

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.labels import short_labels
from tracewh.output.terminal.grid import Column
from tracewh.output.terminal.summary.screen import Screen
from tracewh.output.units import duration, percent, plain


def kernels(found: Diagnosis, screen: Screen) -> list[str]:
    return _top(found, screen, "Top kernels and copies", True, limit=5)


def host_ops(found: Diagnosis, screen: Screen) -> list[str]:
    limit = 3 if found.devices else 10
    return _top(found, screen, "Top host ops by self time on all threads", False, limit)


def _top(found: Diagnosis, screen: Screen, title: str, on_device: bool, limit: int) -> list[str]:
    known = [row for row in found.hotspots if row["on_device"] == on_device]
    rows = known[:limit]
    columns = [
        Column("time", [duration(row["mean_ns"]) for row in rows]),
        Column("share", [percent(row["pct"]) for row in rows]),
        Column("calls", [_calls(row["calls"]) for row in rows]),
    ]
    if found.run.has_many_ranks:
        title += ", mean of ranks"
        highest = [f"{duration(row['highest_ns'])} on {row['highest_rank']}" for row in rows]
        columns.append(Column("worst rank", highest))
    labels = short_labels([row["name"] or "" for row in known])
    names = Column("name", labels[:limit], is_number=False)
    return screen.table(f"{title}, whole trace", [*columns, names])


def _calls(mean: float) -> str:
    return f"{mean:,.0f}" if mean >= 10 else plain(float(f"{mean:.2g}"))
