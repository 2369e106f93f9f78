"""The kernels and host ops that take the most time."""

from tracewh.output.labels import short_labels
from tracewh.output.terminal.grid import Column
from tracewh.output.terminal.summary.run import Run
from tracewh.output.units import duration, plain, share

_TOP = """
    WITH by_rank AS (
        SELECT rank, name, sum(calls) AS calls, sum({time}) AS time_ns
        FROM {source}
        GROUP BY rank, name
    )
    SELECT
        name,
        sum(calls)::BIGINT AS calls,
        sum(time_ns) AS total_ns,
        (SELECT sum(time_ns) FROM by_rank) AS all_ns,
        max(time_ns) AS highest_ns,
        first(rank ORDER BY time_ns DESC, rank) AS highest_rank
    FROM by_rank
    GROUP BY name
    HAVING total_ns > 0
    ORDER BY total_ns DESC, name
    LIMIT 200
"""


def kernels(run: Run) -> list[str]:
    if not run.devices:
        return []
    return _top(run, "Top kernels and copies", "kernel_breakdown", "total_ns", limit=5)


def host_ops(run: Run) -> list[str]:
    # A step's own time is whatever no op covers, which names nothing to look at.
    source = "op_breakdown WHERE NOT starts_with(name, 'ProfilerStep#')"
    limit = 3 if run.devices else 10
    return _top(run, "Top host ops by self time on all threads", source, "self_ns", limit)


def _top(run: Run, title: str, source: str, time: str, limit: int) -> list[str]:
    # The more of its relatives a kernel is seen beside, the more telling its label.
    known = run.rows(_TOP.format(source=source, time=time))
    rows = known[:limit]
    if not rows:
        return []
    ranks = run.facts["ranks"]
    columns = [
        Column("time", [duration(row["total_ns"] / ranks) for row in rows]),
        Column("share", [share(row["total_ns"], row["all_ns"]) for row in rows]),
        Column("calls", [_calls(row["calls"] / ranks) for row in rows]),
    ]
    if run.has_many_ranks:
        title += ", mean of ranks"
        highest = [f"{duration(row['highest_ns'])} on {row['highest_rank']}" for row in rows]
        columns.append(Column("worst rank", highest))
    labels = short_labels([row["name"] or "" for row in known])
    names = Column("name", labels[:limit], is_number=False)
    return run.table(f"{title}, whole trace", [*columns, names])


def _calls(mean: float) -> str:
    return f"{mean:,.0f}" if mean >= 10 else plain(float(f"{mean:.2g}"))
