"""What to ask next, as commands that run as printed."""

from collections.abc import Iterator
from operator import itemgetter

from tracewh.output.terminal.summary import typical_step
from tracewh.output.terminal.summary.run import INDENT, Run
from tracewh.output.text import cells

MAX_QUESTIONS = 3
# A part of the GPU's time smaller than this is not worth a question.
NOTABLE_SHARE = 0.1


def for_run(run: Run) -> list[str]:
    asked = list(_questions(run))[:MAX_QUESTIONS]
    commands = [run.command(*words) for _, words in asked]
    label_width = max(len(question) for question, _ in asked)
    lines = [
        f"{INDENT}{question:{label_width}}  {command}"
        for (question, _), command in zip(asked, commands, strict=True)
    ]
    if max(map(cells, lines)) > run.width:
        # A command must stay whole, and its view's name says enough.
        lines = [INDENT + command for command in commands]
    return ["Ask next", *lines]


def _questions(run: Run) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Yield questions and the words of their commands: the path, then the largest costs."""

    def on_worst_rank(view: str, part: str) -> tuple[str, ...]:
        rank = max(run.devices, key=itemgetter(part))["rank"]
        return ("show", view, "--rank", str(rank)) if run.has_many_ranks else ("show", view)

    if run.steps or run.facts["dur_ns"]:
        yield "What to speed up?", typical_step.command_words(run)
    if run.judged("straggler") or run.judged("suspect"):
        yield "Who waits for whom?", ("show", "stragglers")
    elif run.judged("slow_link"):
        yield "Which transfers?", ("show", "slow_links")
    by_part = {
        "compute_ns": ("Which kernels?", "kernel_breakdown"),
        "exposed_communication_ns": ("How much is hidden?", "comm_overlap"),
        "exposed_memory_ns": ("How fast are copies?", "memory_bandwidth"),
        "idle_ns": ("Which streams wait?", "idle_breakdown"),
    }
    for part in sorted(by_part, key=run.device_total, reverse=True):
        if run.device_total(part) > NOTABLE_SHARE * run.device_total("span_ns"):
            question, view = by_part[part]
            compares_ranks = view == "comm_overlap"
            yield question, ("show", view) if compares_ranks else on_worst_rank(view, part)
    yield "Which ops?", ("show", "op_breakdown")
    if run.steps:
        yield "Which steps?", ("show", "steps")
    yield "What else is there?", ("views",)
