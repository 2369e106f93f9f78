"""Choose what the timeline shows: which steps, on which ranks, from when to when."""

from typing import NamedTuple

from tracewh.analysis.diagnosis.findings import Finding
from tracewh.analysis.graph.solution import Solution
from tracewh.errors import TracewhError
from tracewh.output.report.section import Subject
from tracewh.query.texts import query_text

MAX_SCENES = 4
# Of a window that is too long to replay, a stretch with so many events is shown.
STRETCH_EVENTS = 200_000


class Scene(NamedTuple):
    # None for a trace that has no steps.
    step: int | None
    # What is special about the step.
    what: str
    # Those whose evidence is here.
    findings: list[Finding]


class Window(NamedTuple):
    # On the aligned clock, which is a rank's own less its shift.
    start_ns: int
    end_ns: int
    shifts_ns: dict[int, int]
    solution: Solution | None
    # Why there is no solution, and whether only a stretch of the step or trace is shown.
    lack: str = ""
    is_cut: bool = False


def scenes(subject: Subject) -> list[Scene]:
    """Return the typical step, those in which rarer faults show, and a server's other batches."""
    found, typical = subject.found, subject.run.typical_steps
    listed = [fix.finding for fix in found.fixes] + found.costs
    if not typical:
        return [Scene(None, "", listed)]
    chosen = {}
    for step in typical:
        what = f"the median of {step.samples:,}" if step.samples > 1 else "the only one"
        what = f"{step.batch_type}, {what}" if step.batch_type else what
        chosen[step.step] = Scene(step.step, what, [])
    for finding in listed:
        number = typical[0].step
        if finding.beyond_ns is not None and finding.beyond_ns > 0:
            rows = subject.run.rows(query_text("report/worst_step"), {"cause": finding.name})
            number = rows[0]["step"] if rows else number
        scene = Scene(number, f"where {finding.name} is worst", [])
        chosen.setdefault(number, scene).findings.append(finding)
    if slow := found.slow_steps:
        chosen.setdefault(slow["step"], Scene(slow["step"], "the slowest", []))
    first, *others = chosen.values()
    return [first, *sorted(others, key=lambda scene: not scene.findings)][:MAX_SCENES]


def shown_ranks(subject: Subject) -> list[int]:
    """Return the ranks that the diagnosis replayed, and the one in detail."""
    own, replayed = subject.rank.ranks[0], subject.found.replayed_ranks
    if own in replayed:
        return replayed
    return sorted([own, *replayed[: max(subject.found.room.ranks - 1, 0)]])


def window(subject: Subject, scene: Scene) -> Window | None:
    """Return None if nothing in it takes time."""
    try:
        solution = subject.found.recorded(scene.step, shown_ranks(subject))
    except TracewhError as error:
        return _without_graph(subject, scene, str(error))
    shifts_ns = dict(zip(solution.origin.ranks, solution.origin.offsets_ns, strict=True))
    start_ns, end_ns = solution.graph.start_ns, int(solution.times[-1])
    return Window(start_ns, end_ns, shifts_ns, solution) if end_ns > start_ns else None


def _without_graph(subject: Subject, scene: Scene, lack: str) -> Window | None:
    rank, whole = subject.rank, subject.recorded
    start_ns, end_ns = whole["start_ns"], whole["end_ns"]
    if start_ns is None or end_ns is None or end_ns <= start_ns:
        return None
    periods = "SELECT from_ns, finish_ns FROM _step_periods WHERE step = $step LIMIT 1"
    for row in rank.rows(periods, {"step": scene.step}) if scene.step is not None else ():
        start_ns, end_ns = row.values()
    # A trace's two ends are the least like the rest of it.
    params = {"start": start_ns, "end": end_ns, "most": STRETCH_EVENTS}
    for row in (cuts := rank.rows(query_text("report/stretch"), params)):
        start_ns, end_ns = row.values()
    return Window(start_ns, end_ns, {rank.ranks[0]: 0}, None, lack, is_cut=bool(cuts))
