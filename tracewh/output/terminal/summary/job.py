"""The lines on what was recorded, and on what a step is made of."""

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output import make_up as parts
from tracewh.output.labels import STEP_SOURCES
from tracewh.output.terminal.summary.screen import Screen
from tracewh.output.units import counted, duration


def batches(found: Diagnosis, screen: Screen) -> list[str]:
    steps = [step for step in found.run.typical_steps if step.requests is not None]
    return [line for step in steps for line in screen.prose(parts.batch(step))]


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
    lines = []
    for group in parts.groups(found.job):
        label = group.label + f" ({duration(group.total_ns)})" * (group.key != "gpu_phases")
        lines += screen.shares(label, group.parts, group.total_ns)
    return lines + (screen.item(text) if (text := parts.mfu(found.job)) else [])
