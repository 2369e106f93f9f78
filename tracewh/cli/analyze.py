"""`tracewh analyze`."""

import json
from collections.abc import Sequence
from typing import Any

import click

from tracewh.cli.ingest import exit_if_refused, load
from tracewh.cli.options import common_options, ingest_options
from tracewh.cli.output import command_line, print_lines, prose_width
from tracewh.errors import TracewhError

MAX_REMARKS = 5


@click.command()
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@click.option("--run", metavar="NAME", help="The run to summarise, where there are several.")
@click.option(
    "-f",
    "--format",
    type=click.Choice(["text", "json"]),
    default="text",
    help="`json` gives each run's whole diagnosis, with exact values.",
)
@ingest_options
@common_options
def analyze(
    paths: Sequence[str], run: str | None, format: str, warehouse: str, **options: Any
) -> None:
    """Load what is new, and say what to fix and what that would gain.

    Summarises the run that the PATHs belong to; with no PATH, the run in the warehouse. Several
    runs are compared, a line each.
    """
    if options["steps"] is not None and not paths:
        raise click.UsageError("--steps takes effect when a trace is loaded. Give its PATH too.")
    if options["tags"] and not paths:
        raise click.UsageError("--tag labels the traces that are loaded. Or use `tracewh tag`.")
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
    print_lines(_summary(warehouse, names if run is None else {run}, format))
    exit_if_refused(outcomes)


def _summary(warehouse: str, names: set[str | None], format: str) -> list[str]:
    """Summarise the runs of these names, or all if there are none."""
    from tracewh.analysis.diagnosis.record import as_dict
    from tracewh.analysis.diagnosis.result import Diagnosis
    from tracewh.output.terminal.summary import comparison, screen, summarise
    from tracewh.query.catalog import open_session
    from tracewh.query.run import Run, find_ranks, find_runs

    session = open_session(warehouse)
    held = find_runs(session)
    for name in names - {run.name for run in held}:
        find_ranks(session, name)  # Raises, with the nearest name.
    if not held:
        raise TracewhError(f"{warehouse} holds no runs. Give `tracewh analyze` a trace to load.")

    def command(run: Run, words: Sequence[str]) -> str:
        needs_run = len(held) > 1 and words[0] != "views"
        return command_line(*words, warehouse=warehouse, run=run.name if needs_run else None)

    runs = [run for run in held if run.name in names or not names]
    if format == "json":
        return [json.dumps([as_dict(Diagnosis(run)) for run in runs], indent=2)]
    found = [Diagnosis(run) for run in runs]
    shown = screen.Screen(prose_width(), command)
    return summarise(found[0], shown) if len(found) == 1 else comparison.compare(found, shown)
