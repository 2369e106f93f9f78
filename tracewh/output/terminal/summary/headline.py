"""The lines that open a summary: the run, who is late, what bounds it, and its trace's health."""

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.labels import BOUNDS, PARTS
from tracewh.output.terminal.critical_path import bounds
from tracewh.output.terminal.summary import stragglers
from tracewh.output.terminal.summary.screen import Screen
from tracewh.output.text import cut, printable
from tracewh.output.units import counted, duration, percent, share

# A class with less of the path than this is not worth its words.
NOTABLE_SHARE = 0.02
SAID_ABOVE = ("no_steps", "no_device_events")


def headline(found: Diagnosis, screen: Screen) -> list[str]:
    return [
        *screen.prose(_extent(found)),
        *stragglers.who_is_late(found, screen),
        *screen.prose(_gpu_time(found)),
        *_bounds(found, screen),
        *_health(found, screen),
    ]


def _extent(found: Diagnosis) -> str:
    facts = found.run.facts
    ranks = counted(facts["ranks"], "rank")
    if (facts["world_size"] or 0) > facts["ranks"]:
        ranks = f"{facts['ranks']:,} of {facts['world_size']:,} ranks"
    text = f"Run {facts['run']}: {ranks}, {counted(facts['entries'], 'entry', 'entries')}"
    if facts["dur_ns"]:
        text += f" over {duration(facts['dur_ns'])}"
    if not (step := found.run.typical_step):
        return f"{text}, no steps (prof.step() marks them)."
    steps = counted(step.steps, "step")
    return f"{text}, {steps} of {duration(step.step_ns)}{' (median)' * (step.marks > 1)}."


def _gpu_time(found: Diagnosis) -> str:
    if not found.devices:
        return "No GPU activity was recorded, so all times are the host's."
    span_ns = found.device_total("span_ns")
    parts = ", ".join(
        f"{share(found.device_total(part), span_ns)} {part.removesuffix('_ns').replace('_', ' ')}"
        for part in PARTS
        if found.device_total(part)
    )
    text = f"GPU time: {parts or 'none'}."
    if (pct := found.hidden_communication_pct) is not None:
        hidden = percent(pct) if pct else "none"
        text += f" Compute hides {hidden} of the communication."
    return text


def _bounds(found: Diagnosis, screen: Screen) -> list[str]:
    if not (path := found.typical_path):
        return []
    parts = [
        f"{share(dur_ns, path.window_ns)} {BOUNDS[bound][0]}"
        for bound, dur_ns in bounds(path).items()
        if dur_ns > NOTABLE_SHARE * path.window_ns
    ]
    step, where = found.run.typical_step, f" on rank {path.ranks[0]}" * found.run.has_many_ranks
    window = f"a typical step ({step.step}{where})" if step else f"the whole trace{where}"
    lead = f"Critical path of {window}: "
    while len(parts) > 1 and len(lead + ", ".join(parts)) >= screen.width:
        parts.pop()
    return screen.prose(f"{lead}{', '.join(parts)}.") if parts else []


def _health(found: Diagnosis, screen: Screen) -> list[str]:
    if not (rows := [row for row in found.problems if row["problem"] not in SAID_ABOVE]):
        return []
    worst, *others = rows
    where = ""
    if found.run.has_many_ranks and worst["problem"] != "missing_ranks":
        more = f" and {counted(worst['ranks'] - 1, 'other')}" if worst["ranks"] > 1 else ""
        where = f" on rank {worst['rank']}{more}"
    message = cut(printable(worst["message"]), 3 * screen.width)
    also = ", ".join(row["problem"] for row in others)
    rest = f" Also in trace_health: {also}." if others else ""
    return screen.prose(f"Trace health{where}: {message}{rest}")
