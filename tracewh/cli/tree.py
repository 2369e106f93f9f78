"""`tracewh tree`."""

from functools import partial

import click

import tracewh
from tracewh.cli.options import table_options, warehouse_option
from tracewh.cli.output import print_lines, print_table, screen_width, warn

DEFAULT_ROWS = 60


@click.command()
@click.option("--run", metavar="NAME", help="The run, where there are several.")
@click.option("--rank", type=int, metavar="N", help="The rank.  [default: the lowest]")
@click.option("--modules", is_flag=True, help="Show nn.Modules instead of ops.")
@click.option("--depth", type=click.IntRange(min=1), metavar="N", help="Show this many levels.")
@click.option("--folded", is_flag=True, help="Print folded stacks, for flame-graph tools.")
@click.option("--gpu", is_flag=True, help="Weigh folded stacks by device time, not host time.")
@table_options
@warehouse_option
def tree(
    run: str | None,
    rank: int | None,
    modules: bool,
    depth: int | None,
    folded: bool,
    gpu: bool,
    warehouse: str,
    format: str,
    limit: int | None,
    wide: bool,
) -> None:
    """Print the op tree or the module tree, merged by path."""
    from tracewh.output import trees

    if gpu and not folded:
        raise click.UsageError("--gpu needs --folded; the tree shows both times.")
    wh = tracewh.open(warehouse)
    key, *others = wh._one_run(run, rank)
    if others:
        warn(f"note: this is rank {key.rank} of {len(others) + 1:,}; --rank chooses another.")
    query = partial(wh._query, run=key.run, rank=key.rank)
    root = trees.module_tree(query) if modules else trees.op_tree(query)
    if folded:
        print_lines(trees.as_folded(root, depth, gpu))
    elif format == "table":
        rows = DEFAULT_ROWS if limit is None else limit or None
        print_lines(trees.as_lines(root, depth, None if wide else screen_width(), rows))
    else:
        print_table(trees.as_table(root, depth), format, limit)
    for note in wh._lacking("module_breakdown", *key, is_empty=False) if modules else ():
        warn(f"note: {note}")
