"""How far the trace can be trusted."""

from tracewh.output.terminal.summary.run import Run
from tracewh.output.text import cut, printable
from tracewh.output.units import counted

# The headline has already said these.
_SAID = "('no_steps', 'no_device_events')"


def problems(run: Run) -> list[str]:
    rows = run.rows(
        f"""
        SELECT
            problem, min(severity) AS severity, count(DISTINCT rank) AS ranks, min(rank) AS rank,
            arg_min(message, rank) AS message
        FROM trace_health
        WHERE problem NOT IN {_SAID}
        GROUP BY problem
        ORDER BY
            list_position(['error', 'warning', 'info'], min(severity)),
            problem NOT IN ('truncated', 'damaged'), problem = 'no_shapes', problem
        """
    )
    if not rows:
        return []
    worst, *others = rows
    where = ""
    if run.has_many_ranks and worst["problem"] != "missing_ranks":
        more = f" and {counted(worst['ranks'] - 1, 'other')}" if worst["ranks"] > 1 else ""
        where = f" on rank {worst['rank']}{more}"
    message = cut(printable(worst["message"]), 3 * run.width)
    also = ", ".join(row["problem"] for row in others)
    rest = f" Also in trace_health: {also}." if others else ""
    return run.prose(f"Trace health{where}: {message}{rest}")
