"""`tracewh runs` and `tracewh drop`."""

from typing import Any

import click

import tracewh
from tracewh.cli.options import table_options, warehouse_option
from tracewh.cli.output import print_lines, print_table
from tracewh.output.text import printable


@click.command()
@table_options
@warehouse_option
def runs(warehouse: str, **layout: Any) -> None:
    """List the runs in the warehouse."""
    print_table(tracewh.open(warehouse).runs(), **layout)


@click.command()
@click.argument("run")
@warehouse_option
def drop(run: str, warehouse: str) -> None:
    """Remove a run from the warehouse.

    Its trace files are not touched.
    """
    tracewh.open(warehouse).drop(run)
    print_lines([printable(f"{run}: dropped")])
