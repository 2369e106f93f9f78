"""What a step is made of, for the terminal and the report alike."""

from typing import NamedTuple

from tracewh.analysis.diagnosis.job import Job
from tracewh.output.labels import GAP_CAUSES
from tracewh.output.units import counted, duration, percent
from tracewh.query.run import Row, TypicalStep

# A part with less of the whole than this is not worth its words.
NOTABLE_SHARE = 0.02


class Group(NamedTuple):
    key: str
    label: str
    parts: dict[str, float]

    @property
    def total_ns(self) -> float:
        return sum(self.parts.values())


def groups(job: Job) -> list[Group]:
    """Return the step's categories, phases and gaps, where they are known."""
    categories = {row["category"]: row["total_ns"] for row in job.categories}
    found = [Group("categories", f"{job.chip} work", categories)]
    if len(job.phases) > 1 and job.workload == "training":
        found.append(Group("gpu_phases", f"{job.chip} by phase", _by_phase(job.phases, "gpu_ns")))
        found.append(Group("host_phases", "Host by phase", _by_phase(job.phases, "host_ns")))
    gaps = {GAP_CAUSES[row["cause"]]: row["total_ns"] for row in job.gaps}
    whole_ns = job.step.step_ns if job.step else job.rank.facts["dur_ns"] or 0
    if sum(gaps.values()) > NOTABLE_SHARE * whole_ns:
        found.append(Group("gaps", f"{job.chip} idle", gaps))
    return [group for group in found if group.total_ns]


def _by_phase(phases: list[Row], column: str) -> dict[str, float]:
    """Return nothing if the trace does not tell most of the time's phase."""
    known = {row["phase"]: row[column] for row in phases if row[column]}
    return known if 2 * known.get("other", 0) < sum(known.values()) else {}


def mfu(job: Job) -> str:
    if not (known := job.efficiency):
        return ""
    covered = f"ops with {percent(known['covered_pct'])} of the compute time"
    return f"MFU: {percent(known['mfu_pct'])}, counting {covered}."


def batch(step: TypicalStep) -> str:
    text = f"{(step.batch_type or 'other').capitalize()}: {duration(step.step_ns)} per step"
    text += f" for {counted(step.requests or 0, 'request')}"
    if step.tokens and step.step_ns:
        rate = 1e9 * step.tokens / step.step_ns
        text += f" and {counted(step.tokens, 'token')}, or {rate:,.{int(rate < 100)}f} tokens/s"
    return f"{text}."
