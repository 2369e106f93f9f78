"""`tracewh sql` and `tracewh show`."""

import sys
from typing import Any

import click

import tracewh
from tracewh.cli.options import common_options, table_options
from tracewh.cli.output import print_table, warn
from tracewh.cli.process import do_without_numpy
from tracewh.errors import TracewhError


# A query may well start with `--`, which is a comment and not an option.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("query")
@table_options
@common_options
def sql(query: str, warehouse: str, **layout: Any) -> None:
    """Run a DuckDB query; `-` reads it from stdin.

    \b
    tracewh sql "FROM kernel_breakdown WHERE rank = 0 ORDER BY total_ns DESC"
    """
    try:
        query = sys.stdin.buffer.read().decode("utf-8-sig") if query == "-" else query
        query.encode()
    except UnicodeError as error:
        raise TracewhError("the query is not valid UTF-8.") from error
    do_without_numpy()
    print_table(tracewh.open(warehouse).sql(query), **layout)


@click.command()
@click.argument("view")
@click.option("--run", metavar="NAME", help="Only this run.")
@click.option("--rank", type=int, metavar="N", help="Only this rank.")
@table_options
@common_options
def show(view: str, run: str | None, rank: int | None, warehouse: str, **layout: Any) -> None:
    """Print a view or a table.

    `tracewh views` lists them.
    """
    do_without_numpy()
    from tracewh.query.catalog import open_session
    from tracewh.query.requirements import lacking
    from tracewh.query.views import read_view

    session = open_session(warehouse)
    table = read_view(session, view, run, rank)
    print_table(table, **layout)
    for note in lacking(session, view, run, rank, is_empty=not table.num_rows):
        warn(f"note: {note}")
