"""Several runs side by side."""

from collections.abc import Sequence

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.labels import PARTS
from tracewh.output.terminal.grid import Column
from tracewh.output.terminal.summary.screen import Screen
from tracewh.output.units import duration, share
from tracewh.query.run import sound_commits

MAX_RUNS = 30


def compare(every: Sequence[Diagnosis], screen: Screen) -> list[str]:
    """Return a line per run, and how to see one of them in full."""
    shown = list(every)
    if len(shown) > MAX_RUNS:
        starts: dict[str, int] = {}
        for row in sound_commits(shown[0].run.session.root, ["start_ns"]):
            starts[row["run"]] = max(starts.get(row["run"], 0), row["start_ns"] or 0)
        shown = sorted(shown, key=lambda found: starts.get(found.run.name, 0))[-MAX_RUNS:]
    runs = [found.run for found in shown]
    times = [duration(run.typical_step.step_ns) if run.typical_step else "-" for run in runs]
    columns = [
        Column("run", [run.name for run in runs], is_number=False),
        Column("ranks", [f"{len(run.ranks):,}" for run in runs]),
        Column("steps", [f"{run.facts['steps']:,}" for run in runs]),
        Column("typical step", times),
    ]
    title = f"{len(every):,} runs"
    if len(shown) < len(every):
        title = f"The newest {len(shown)} of {title} (`tracewh trend` shows how they change)"
    if any(found.devices for found in shown):
        title += ", with the shares of their GPU time"
        for part, (heading, _) in PARTS.items():
            shares = [share(f.device_total(part), f.device_total("span_ns")) for f in shown]
            columns.append(Column(heading, shares))
    commands = [f"  {screen.command(run, ['analyze'])}" for run in runs[:3]]
    return [*screen.table(title, columns), "", "One run in full", *commands]
