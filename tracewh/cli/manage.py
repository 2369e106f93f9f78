"""`tracewh runs`, `verify` and `drop`."""

import sys
from typing import Any

import click

import tracewh
from tracewh.cli.options import common_options, table_options
from tracewh.cli.output import print_lines, print_table, warn
from tracewh.output.text import printable
from tracewh.output.units import counted


@click.command()
@table_options
@common_options
def runs(warehouse: str, **layout: Any) -> None:
    """List the runs in the warehouse."""
    print_table(tracewh.open(warehouse).runs(), **layout)


@click.command()
@click.argument("run", required=False)
@common_options
def verify(run: str | None, warehouse: str) -> None:
    """Check the stored files against their checksums.

    It names each file that is damaged or missing, and then exits with status 1.
    """
    from tracewh.query import verify as checking
    from tracewh.query.catalog import open_session

    found = checking.verify(session := open_session(warehouse), run)
    for note in found.notes:
        warn(f"note: {note}")
    lines = [each.line(session.root) for each in found.damage]
    print_lines(map(printable, lines or [f"{counted(found.ranks, 'rank')}: no damage found"]))
    sys.exit(1 if lines else 0)


@click.command()
@click.argument("run")
@common_options
def drop(run: str, warehouse: str) -> None:
    """Remove a run from the warehouse.

    Its trace files are not touched.
    """
    tracewh.open(warehouse).drop(run)
    print_lines([printable(f"{run}: dropped")])
