"""What `tracewh analyze` prints: one screen on one run, or on how several runs compare.

A section is a function from a `Run` to lines of text, none if it has nothing to say. It prints a
bounded number of lines however many ranks and steps there are. It may total and rank the rows of
a view, but every definition stays in the view.
"""

from collections.abc import Callable, Iterable

from tracewh.output.terminal.summary import findings, hotspots, next_questions, overview, timeline
from tracewh.output.terminal.summary.run import Run

SECTIONS: list[Callable[[Run], list[str]]] = [
    overview.headline,
    findings.to_fix,
    timeline.by_step,
    timeline.by_rank,
    hotspots.kernels,
    hotspots.host_ops,
    timeline.idle_causes,
    next_questions.for_run,
]

MAX_LINES = 40
# What gives way on a full screen, the least useful first.
EXPENDABLE = [timeline.idle_causes, hotspots.host_ops, timeline.by_step, hotspots.kernels]


def summarise(run: Run) -> list[str]:
    """Return the sections that apply to `run` and fit the screen, a blank line between them."""
    bodies = {section: body for section in SECTIONS if (body := section(run))}
    for section in EXPENDABLE:
        if len(_joined(bodies.values())) > MAX_LINES:
            bodies.pop(section, None)
    return _joined(bodies.values())


def _joined(bodies: Iterable[list[str]]) -> list[str]:
    return [line for body in bodies for line in ("", *body)][1:]
