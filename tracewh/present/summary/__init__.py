"""What `tracewh analyze` prints: one screen on one run, or on how several runs compare.

A section is a function from a `Run` to lines of text, none if it has nothing to say. It prints a
bounded number of lines however many ranks and steps there are. It may total and rank the rows of
a view, but every definition stays in the view.
"""

from collections.abc import Callable

from tracewh.present.summary import hotspots, next_questions, overview, timeline
from tracewh.present.summary.run import Run

SECTIONS: list[Callable[[Run], list[str]]] = [
    overview.headline,
    timeline.by_step,
    timeline.by_rank,
    hotspots.kernels,
    hotspots.host_ops,
    timeline.idle_causes,
    next_questions.for_run,
]


def summarise(run: Run) -> list[str]:
    """Return the sections that apply to `run`, a blank line between them."""
    lines: list[str] = []
    for section in SECTIONS:
        if body := section(run):
            lines += ["", *body]
    return lines[1:]
