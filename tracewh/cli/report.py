"""`tracewh report`."""

from collections.abc import Sequence

import click

import tracewh
from tracewh.cli.options import common_options
from tracewh.cli.output import say_written


@click.command()
@click.argument("runs", nargs=-1, metavar="[[BEFORE] RUN]")
@click.option("-o", "--output", metavar="FILE", required=True, help="The HTML file to write, or -.")
@click.option("--run", metavar="NAME", help="The run to report on, where there are several.")
@click.option("--before", metavar="RUN", help="Also show what changed from this run.")
@click.option(
    "--rank", type=int, metavar="N", help="The rank in detail.  [default: the one to blame]"
)
@common_options
def report(
    runs: Sequence[str],
    output: str,
    run: str | None,
    before: str | None,
    rank: int | None,
    warehouse: str,
) -> None:
    """Write one HTML page on a run, to read offline or send on.

    With two runs, the page is about the second, and shows what changed from the first.
    """
    if len(runs) > 2:
        raise click.UsageError("Name one run, or two to compare.")
    if (runs and run is not None) or (len(runs) == 2 and before is not None):
        raise click.UsageError("Name each run once: as an argument, or with --run or --before.")
    tracewh.open(warehouse).report(
        output,
        run=runs[-1] if runs else run,
        before=runs[0] if len(runs) == 2 else before,
        rank=rank,
    )
    say_written(output)
