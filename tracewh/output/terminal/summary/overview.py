"""The figures that describe a whole run: its headline, and its row beside other runs."""

from collections.abc import Sequence
from statistics import median

from tracewh.output.terminal.grid import Column
from tracewh.output.terminal.summary import health, typical_step, verdict
from tracewh.output.terminal.summary.run import PARTS, Run
from tracewh.output.units import counted, duration, percent, share

MAX_RUNS = 30


def headline(run: Run) -> list[str]:
    return [
        *run.prose(_extent(run)),
        *verdict.who_is_late(run),
        *run.prose(_gpu_time(run)),
        *typical_step.bound_by(run),
        *health.problems(run),
    ]


def _extent(run: Run) -> str:
    facts = run.facts
    ranks = counted(facts["ranks"], "rank")
    if (facts["world_size"] or 0) > facts["ranks"]:
        ranks = f"{facts['ranks']:,} of {facts['world_size']:,} ranks"
    text = f"Run {facts['run']}: {ranks}, {counted(facts['entries'], 'entry', 'entries')}"
    if facts["dur_ns"]:
        text += f" over {duration(facts['dur_ns'])}"
    if not run.steps:
        return f"{text}, no steps (prof.step() marks them)."
    steps = counted(len({row["step"] for row in run.steps}), "step")
    return f"{text}, {steps} of {_median_step(run)}{' (median)' * (len(run.steps) > 1)}."


def _median_step(run: Run) -> str:
    return duration(median(row["dur_ns"] for row in run.steps)) if run.steps else "-"


def _gpu_time(run: Run) -> str:
    if not run.devices:
        return "No GPU activity was recorded, so all times are the host's."
    span_ns = run.device_total("span_ns")
    parts = ", ".join(
        f"{share(run.device_total(part), span_ns)} {part.removesuffix('_ns').replace('_', ' ')}"
        for part in PARTS
        if run.device_total(part)
    )
    text = f"GPU time: {parts or 'none'}."
    [overlap] = run.rows(
        "SELECT 100 * sum(overlapped_ns) / nullif(sum(communication_ns), 0) AS pct"
        " FROM comm_overlap"
    )
    if overlap["pct"] is not None:
        hidden = percent(overlap["pct"]) if overlap["pct"] else "none"
        text += f" Compute hides {hidden} of the communication."
    return text


def compare(runs: Sequence[Run]) -> list[str]:
    """Return a line a run, and how to see one of them in full."""
    shown = runs[:MAX_RUNS]
    columns = [
        Column("run", [run.facts["run"] for run in shown], is_number=False),
        Column("ranks", [f"{run.facts['ranks']:,}" for run in shown]),
        Column("steps", [f"{len({row['step'] for row in run.steps}):,}" for run in shown]),
        Column("median step", [_median_step(run) for run in shown]),
    ]
    title = f"{len(runs):,} runs"
    if len(shown) < len(runs):
        title = f"The first {len(shown)} of {title}"
    if any(run.devices for run in shown):
        title += ", with the shares of their GPU time"
        for part, heading in PARTS.items():
            shares = [share(run.device_total(part), run.device_total("span_ns")) for run in shown]
            columns.append(Column(heading, shares))
    commands = [f"  {run.command('analyze')}" for run in runs[:3]]
    return [*runs[0].table(title, columns), "", "One run in full", *commands]
