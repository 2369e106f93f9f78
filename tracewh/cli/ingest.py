"""`tracewh ingest`."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from tracewh import memory
from tracewh.cli.options import RayCommand, common_options, ingest_options, ray_option
from tracewh.cli.output import print_lines, warn
from tracewh.cli.process import keep_freed_memory, tune_process
from tracewh.output.text import printable

if TYPE_CHECKING:
    from tracewh.loading.ingest import Outcome


@click.command(cls=RayCommand)
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--run", metavar="NAME", help="Name the run.  [default: after the folder or file]")
@ingest_options
@ray_option
@common_options
def ingest(paths: Sequence[str], warehouse: str, **options: Any) -> None:
    """Load trace files, folders or globs, on disk or at s3://.

    What the warehouse already holds is skipped. If a file is refused, the others still load, and
    the exit status is 1. With --ray, --jobs is the cores for each file, and 1 by default.
    """
    from tracewh.output.terminal.outcomes import totals

    outcomes = load(paths, warehouse, **options)
    print_lines(map(printable, totals(outcomes)))
    exit_if_refused(outcomes)


def load(
    paths: Sequence[str], warehouse: str, max_remarks: int | None = None, **options: Any
) -> list["Outcome"]:
    """Ingest under a progress bar, then print what there is to say about the files."""
    from tracewh.api.loading import ingest_files
    from tracewh.output.terminal.outcomes import remarks
    from tracewh.output.terminal.progress import progress_bar

    if not memory.cap():
        keep_freed_memory()
    with progress_bar("Ingesting") as progress:
        outcomes = ingest_files(
            list(paths), warehouse, progress=progress, prepare_process=tune_process, **options
        )
    for remark in remarks(outcomes, max_remarks):
        warn(remark)
    return outcomes


def exit_if_refused(outcomes: Sequence["Outcome"]) -> None:
    if any(outcome.status == "refused" for outcome in outcomes):
        sys.exit(1)
