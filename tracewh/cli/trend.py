"""`tracewh tag` and `tracewh trend`."""

from typing import Any

import click

import tracewh
from tracewh.cli.options import common_options, layout_options, tag_option, tags_of
from tracewh.cli.output import print_lines, print_table, screen_width
from tracewh.output.text import printable


@click.command()
@click.argument("run")
@click.argument("tags", nargs=-1, required=True, metavar="KEY=VALUE...", callback=tags_of)
@common_options
def tag(run: str, tags: dict[str, str], warehouse: str) -> None:
    """Label a run, as with branch=main.

    A key that the run has gets the new value, and KEY= removes it.
    """
    opened = tracewh.open(warehouse)
    opened.tag(run, tags)
    print_lines([printable(f"{run}: tagged")])


@click.command()
@tag_option("Only the runs that have this tag; repeatable.")
@layout_options("the newest 30 in a table, else all")
@common_options
def trend(tags: dict[str, str], warehouse: str, format: str, limit: int | None, wide: Any) -> None:
    """Show step time over runs, and mark where its level changed."""
    from tracewh.output.terminal.trend import trend_lines

    table = tracewh.open(warehouse).trend(tags)
    if format == "table":
        print_lines(trend_lines(table, screen_width(), limit, wide))
    else:
        print_table(table.slice(max(table.num_rows - limit, 0) if limit else 0), format)
