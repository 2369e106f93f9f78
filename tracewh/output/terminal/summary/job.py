"""The lines on what was recorded, and on what a step is made of."""

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.labels import GAP_CAUSES, STEP_SOURCES
from tracewh.output.terminal.summary.screen import NOTABLE_SHARE, Screen
from tracewh.output.units import counted, duration, percent
from tracewh.query.run import Row, TypicalStep


def batches(found: Diagnosis, screen: Screen) -> list[str]:
    texts = [_batch(step) for step in found.run.typical_steps if step.requests is not None]
    return [line for text in texts for line in screen.prose(text)]


def _batch(step: TypicalStep) -> str:
    text = f"{(step.batch_type or 'other').capitalize()}: {duration(step.step_ns)} per step"
    text += f" for {counted(step.requests or 0, 'request')}"
    if step.tokens and step.step_ns:
        rate = 1e9 * step.tokens / step.step_ns
        text += f" and {counted(step.tokens, 'token')}, or {rate:,.{int(rate < 100)}f} tokens/s"
    return f"{text}."


def extent(found: Diagnosis) -> str:
    facts, step = found.run.facts, found.run.typical_step
    text = counted(facts["ranks"], "rank")
    if (facts["world_size"] or 0) > facts["ranks"]:
        text = f"{facts['ranks']:,} of {facts['world_size']:,} ranks"
    text += f", {counted(facts['entries'], 'entry', 'entries')}"
    if facts["dur_ns"]:
        text += f" over {duration(facts['dur_ns'])}"
    source = f"; steps {STEP_SOURCES[step.source]}" if step and step.source in STEP_SOURCES else ""
    if not step:
        source = "; --steps REGEX names the events that mark steps"
    return f"Recorded: {text}{source}."


def make_up(found: Diagnosis, screen: Screen) -> list[str]:
    """Return a line each on the step's categories, phases, gaps and MFU, where they are known."""
    job = found.job
    lines = _shares(
        screen, f"{job.chip} work", {r["category"]: r["total_ns"] for r in job.categories}
    )
    if len(job.phases) > 1 and job.workload == "training":
        lines += _shares(screen, f"{job.chip} by phase", _by_phase(job.phases, "gpu_ns"), False)
        lines += _shares(screen, "Host by phase", _by_phase(job.phases, "host_ns"))
    gaps = {GAP_CAUSES[row["cause"]]: row["total_ns"] for row in job.gaps}
    whole_ns = job.step.step_ns if job.step else found.run.facts["dur_ns"] or 0
    if sum(gaps.values()) > NOTABLE_SHARE * whole_ns:
        lines += _shares(screen, f"{job.chip} idle", gaps)
    if known := job.efficiency:
        covered = f"ops with {percent(known['covered_pct'])} of the compute time"
        lines += screen.item(f"MFU: {percent(known['mfu_pct'])}, counting {covered}.")
    return lines


def _by_phase(phases: list[Row], column: str) -> dict[str, float]:
    """Return nothing if the trace does not tell most of the time's phase."""
    known = {row["phase"]: row[column] for row in phases if row[column]}
    return known if 2 * known.get("other", 0) < sum(known.values()) else {}


def _shares(
    screen: Screen, label: str, parts: dict[str, float], with_total: bool = True
) -> list[str]:
    if not (total := sum(parts.values())):
        return []
    label += f" ({duration(total)})" * with_total
    return screen.shares(label, parts, total)
