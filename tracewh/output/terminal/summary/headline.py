"""The lines that open a summary: what to do, who is late, the step, and the trace's health."""

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output import verdict
from tracewh.output.labels import BOUNDS, PARTS
from tracewh.output.terminal.summary import job, stragglers
from tracewh.output.terminal.summary.screen import Screen
from tracewh.output.text import cut, printable
from tracewh.output.units import counted, duration, percent, share

SAID_ABOVE = ("no_steps", "no_device_events")
# A device whose events span less of the trace is not said to cover it.
_MOST_OF_TRACE = 0.7


def what_to_do(found: Diagnosis, screen: Screen) -> list[str]:
    lines = verdict.lines(found, screen.width)
    if _is_grave(found):
        at = len(screen.prose(verdict.what_it_is(found)))
        lines[at:at] = _health(found, screen)
    return lines


def _is_grave(found: Diagnosis) -> bool:
    return any(row["severity"] == "error" for row in found.problems)


def evidence(found: Diagnosis, screen: Screen, is_brief: bool = False) -> list[str]:
    return [
        *job.batches(found, screen),
        *stragglers.who_is_late(found, screen),
        *_step(found, screen),
        *screen.prose(job.extent(found)),
        *([] if is_brief and found.run.typical_step else screen.prose(_gpu_time(found))),
        *([] if _is_grave(found) else _health(found, screen)),
    ]


def _step(found: Diagnosis, screen: Screen) -> list[str]:
    if not (lines := job.make_up(found, screen) + _bounds(found, screen)):
        return []
    (rank, _), step = found.typical_window, found.run.typical_step
    where = f" on rank {rank}" * found.run.has_many_ranks
    if not step:
        return [f"The whole trace{where}", *lines]
    kind = f"{step.batch_type} step" if step.batch_type else "step"
    return [f"A typical {kind} ({step.step}{where})", *lines]


def _gpu_time(found: Diagnosis) -> str:
    if not found.devices:
        return "No GPU activity was recorded, so all times are the host's."
    if not found.knows_busy_time:
        return ""
    span_ns = found.device_total("span_ns")
    parts = ", ".join(
        f"{share(found.device_total(part), span_ns)} {part.removesuffix('_ns').replace('_', ' ')}"
        for part in PARTS
        if found.device_total(part)
    )
    extent, mean_ns = "whole trace", span_ns / len(found.devices)
    if mean_ns < _MOST_OF_TRACE * (found.run.facts["dur_ns"] or 0):
        extent = f"in the {duration(mean_ns)} from its first event to its last"
    text = f"{found.job.chip} time, {extent}: {parts or 'none'}."
    if (pct := found.hidden_communication_pct) is not None:
        hidden = percent(pct) if pct else "none"
        text += f" Compute hides {hidden} of the communication."
    return text


def _bounds(found: Diagnosis, screen: Screen) -> list[str]:
    by_size = sorted(found.path_parts.items(), key=lambda part: -part[1])
    parts = {
        BOUNDS.get(part, (part,))[0].replace("GPU", found.job.chip): dur_ns
        for part, dur_ns in by_size
    }
    if not found.job.categories and not found.path_parts.get("gpu_communication_bound"):
        return []
    label = "Critical path" + " across ranks" * found.run.has_many_ranks
    return screen.shares(label, parts, sum(parts.values()))


def _health(found: Diagnosis, screen: Screen) -> list[str]:
    rows = [r for r in found.problems if r["problem"] not in SAID_ABOVE or r["severity"] != "info"]
    if found.window["set_aside_ns"] and found.window["warm_up_ns"] > found.window["profiler_ns"]:
        rows = [row for row in rows if row["problem"] != "warm_up"]
    if not rows:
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
