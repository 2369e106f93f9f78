"""`tracewh analyze`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

import tracewh
from tracewh.cli.ingest import exit_if_refused, load
from tracewh.cli.options import ingest_options, warehouse_option
from tracewh.cli.output import command_line, mute_log, print_lines, prose_width
from tracewh.errors import TracewhError

MAX_REMARKS = 5


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--run", metavar="NAME", help="The run to summarise, where there are several.")
@ingest_options
@warehouse_option
def analyze(paths: Sequence[str], run: str | None, warehouse: str, **options: Any) -> None:
    """Load what is new, and say where the time goes.

    Summarises the run that the PATHs belong to; with no PATH, the run in the warehouse. Several
    runs are compared, a line each.
    """
    outcomes = load(paths, warehouse, MAX_REMARKS, run=None, **options) if paths else []
    names = {each.run for each in outcomes if each.status in ("loaded", "unchanged")}
    if paths and not names:
        exit_if_refused(outcomes)
        raise TracewhError(f"found no trace in {', '.join(paths)}.")
    if paths and run is not None and run not in names:
        raise TracewhError(
            f"these traces are in {', '.join(sorted(map(repr, names)))}, not in a run {run!r}. "
            "Here --run only chooses; `tracewh ingest --run` names a run."
        )
    print_lines(_summary(warehouse, names if run is None else {run}))
    exit_if_refused(outcomes)


def _summary(warehouse: str, names: set[str | None]) -> list[str]:
    """Summarise the runs of these names, or all if there are none."""
    from tracewh.output.terminal.summary import summarise
    from tracewh.output.terminal.summary.overview import compare
    from tracewh.output.terminal.summary.run import Run

    # A path's warnings are for `critical-path` to give; the summary has its own on trace health.
    mute_log()
    wh = tracewh.open(warehouse)
    held = wh.runs().to_pylist()
    for name in names - {facts["run"] for facts in held}:
        wh.view("ranks", run=name)  # Raises, with the nearest name.
    if not held:
        raise TracewhError(f"{warehouse} holds no runs. Give `tracewh analyze` a trace to load.")

    def command(run: str, *words: str) -> str:
        needs_run = len(held) > 1 and words[0] != "views"
        return command_line(*words, warehouse=warehouse, run=run if needs_run else None)

    runs = [
        Run(
            facts,
            partial(wh._query, run=name),
            partial(wh.critical_path, name),
            partial(command, name),
            prose_width(),
        )
        for facts in held
        if (name := facts["run"]) in names or not names
    ]
    return summarise(runs[0]) if len(runs) == 1 else compare(runs)
