"""What to ask next, as commands that run as printed."""

from collections.abc import Iterator
from operator import itemgetter

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.terminal.grid import INDENT
from tracewh.output.terminal.summary.screen import Screen
from tracewh.output.text import cells

MAX_QUESTIONS = 3
# A part of the GPU's time smaller than this is not worth a question.
NOTABLE_SHARE = 0.1


def for_run(found: Diagnosis, screen: Screen) -> list[str]:
    by_view: dict[tuple[str, ...], tuple[str, tuple[str, ...]]] = {}
    for question, words in _questions(found):
        by_view.setdefault(words[:2], (question, words))
    asked = list(by_view.values())[:MAX_QUESTIONS]
    commands = [screen.command(found.run, words) for _, words in asked]
    label_width = max(len(question) for question, _ in asked)
    lines = [
        f"{INDENT}{question:{label_width}}  {command}"
        for (question, _), command in zip(asked, commands, strict=True)
    ]
    if max(map(cells, lines)) > screen.width:
        # A command must stay whole, and its view's name says enough.
        lines = [INDENT + command for command in commands]
    return ["Ask next", *lines]


def _questions(found: Diagnosis) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield questions and their commands' words: the evidence, the path, the largest costs."""

    def on_worst_rank(view: str, part: str) -> tuple[str, ...]:
        rank = max(found.devices, key=itemgetter(part))["rank"]
        return ("show", view, "--rank", str(rank)) if found.run.has_many_ranks else ("show", view)

    for fix in found.fixes[:1]:
        yield "What shows it?", found.evidence_words(fix.finding)
    if found.room.ranks and (found.run.steps or found.run.facts["dur_ns"]):
        rank, step = found.typical_window
        words = ("critical-path", *("--rank", str(rank)) * found.run.has_many_ranks)
        yield "What to speed up?", words if step is None else (*words, "--step", str(step))
    if found.judged("straggler") or found.judged("suspect"):
        yield "Who waits for whom?", ("show", "stragglers")
    elif found.judged("slow_link"):
        yield "Which transfers?", ("show", "slow_links")
    by_part = {
        "compute_ns": ("Which kernels?", "kernel_breakdown"),
        "exposed_communication_ns": ("How much is hidden?", "comm_overlap"),
        "exposed_memory_ns": ("How fast are copies?", "memory_bandwidth"),
        "idle_ns": ("Why is it idle?", "gpu_gaps"),
    }
    for part in sorted(by_part, key=found.device_total, reverse=True):
        if found.device_total(part) > NOTABLE_SHARE * found.device_total("span_ns"):
            question, view = by_part[part]
            compares_ranks = view == "comm_overlap"
            yield question, ("show", view) if compares_ranks else on_worst_rank(view, part)
    yield "Which ops?", ("show", "op_breakdown")
    if found.run.steps:
        yield "Which steps?", ("show", "steps")
    yield "What else is there?", ("views",)
