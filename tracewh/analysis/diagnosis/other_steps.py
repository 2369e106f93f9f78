"""What the typical step hides: slow steps of its kind, and a server's other kinds of batch."""

from collections.abc import Sequence
from typing import NamedTuple

from tracewh.analysis.diagnosis.fixes import LARGE_COST, Fix
from tracewh.query.run import Row, Run, TypicalStep
from tracewh.query.texts import query_text


class IdleBatch(NamedTuple):
    step: TypicalStep
    # Such steps' part of all steps' time, and the part of this one in which the device computes.
    time_share: float
    compute_share: float


def slow_steps(run: Run, fixes: Sequence[Fix]) -> Row | None:
    """Describe them, if they lift the mean by much more than the fixes take away."""
    if not (step := run.typical_step):
        return None
    mended_ns = sum(fix.finding.beyond_ns or 0 for fix in fixes)
    if step.mean_ns - mended_ns < (1 + LARGE_COST) * step.step_ns:
        return None
    params = {"typical": step.step, "step_ns": step.step_ns, "batch_type": step.batch_type}
    return next(iter(run.rows(query_text("diagnosis/slow_steps"), params)), None)


def idle_batches(run: Run) -> list[IdleBatch]:
    """Return the other kinds that take much time, and leave the device idle for most of it."""
    if len(steps := run.typical_steps) < 2:
        return []
    total_ns = sum(step.mean_ns * step.samples for step in steps)
    rows = {row["step"]: row for row in run.steps if row["compute_ns"] and row["period_ns"]}
    batches = [
        IdleBatch(
            step, step.mean_ns * step.samples / total_ns, row["compute_ns"] / row["period_ns"]
        )
        for step in steps[1:]
        if (row := rows.get(step.step))
    ]
    return [each for each in batches if each.time_share >= LARGE_COST and each.compute_share < 0.5]
