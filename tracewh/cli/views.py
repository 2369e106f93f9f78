"""`tracewh views`."""

import os
from typing import TYPE_CHECKING

import click

import tracewh
from tracewh.cli.options import common_options, format_option
from tracewh.cli.output import print_lines, print_table, prose_width
from tracewh.errors import TracewhError, suggestion

if TYPE_CHECKING:
    import pyarrow as pa


@click.command()
@click.argument("name", required=False)
@click.option(
    "--dialect",
    type=click.Choice(["spark"]),
    help="Print a script that defines them in this engine's SQL, over the same Parquet.",
)
@format_option
@common_options
def views(name: str | None, dialect: str | None, format: str, warehouse: str) -> None:
    """List the tables and views, or explain the columns of one."""
    if dialect is not None:
        if format != "table":
            raise click.UsageError("--dialect prints SQL, so it takes no --format.")
        from tracewh.integrations.spark.script import script
        from tracewh.query.library import Library

        root = tracewh.open(warehouse).path
        return print_lines([script(str(root), Library(root), name)])

    from tracewh.output.terminal import reference
    from tracewh.query.views import describe_views

    # Reading what can be asked should not have to wait for a first ingest.
    has_warehouse = warehouse.startswith("s3://") or os.path.exists(warehouse)
    table = tracewh.open(warehouse).views() if has_warehouse else describe_views(None)
    if name is not None:
        table = _only(table, name)
    if format != "table":
        print_table(table, format)
    elif name is not None:
        print_lines(reference.detail_lines(table, prose_width()))
    else:
        print_lines(reference.overview_lines(table, prose_width()))
        print_lines(["`tracewh views NAME` gives the meaning of each column."])


def _only(table: "pa.Table", name: str) -> "pa.Table":
    names = [each.lower() for each in table["name"].to_pylist()]
    if name.lower() not in names:
        hint = suggestion(name, names) or " `tracewh views` lists them."
        raise TracewhError(f"there is no view {name!r}.{hint}")
    return table.slice(names.index(name.lower()), names.count(name.lower()))
