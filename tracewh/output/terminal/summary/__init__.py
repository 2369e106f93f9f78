"""What `tracewh analyze` prints: one screen on one run, or on how several runs compare.

A section turns a `Diagnosis` into lines of text, none if it has nothing to say. It prints a
bounded number of lines however many ranks and steps there are.
"""

from collections.abc import Callable

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.terminal.summary import breakdowns, headline, hotspots, next_questions
from tracewh.output.terminal.summary.screen import Screen
from tracewh.output.text import paragraphs

SECTIONS: list[Callable[[Diagnosis, Screen], list[str]]] = [
    headline.what_to_do,
    headline.evidence,
    breakdowns.by_step,
    breakdowns.by_rank,
    hotspots.kernels,
    hotspots.host_ops,
    next_questions.for_run,
]

MAX_LINES = 40
# What gives way on a full screen, the least useful first.
EXPENDABLE = [hotspots.host_ops, breakdowns.by_step, breakdowns.by_rank, hotspots.kernels]


def summarise(found: Diagnosis, screen: Screen) -> list[str]:
    with found.working_ahead():
        bodies = {section: section(found, screen) for section in SECTIONS}
    # With no device, the host's ops are the hot spots.
    for section in EXPENDABLE if found.devices else [*EXPENDABLE[1:], EXPENDABLE[0]]:
        if len(paragraphs(bodies.values())) > MAX_LINES:
            del bodies[section]
    if len(paragraphs(bodies.values())) > MAX_LINES:
        bodies[headline.evidence] = headline.evidence(found, screen, is_brief=True)
    return paragraphs(bodies.values())
