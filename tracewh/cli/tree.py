"""`tracewh tree`."""

import click

from tracewh.cli.options import common_options, table_options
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
@common_options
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
    from tracewh.analysis.trees import module_tree, op_tree
    from tracewh.output.terminal import trees
    from tracewh.query.catalog import open_session
    from tracewh.query.requirements import lacking
    from tracewh.query.run import find_run

    if gpu and not folded:
        raise click.UsageError("--gpu needs --folded; the tree shows both times.")
    chosen = find_run(open_session(warehouse), run, rank)
    rank = chosen.ranks[0]
    if chosen.has_many_ranks:
        warn(f"note: this is rank {rank} of {len(chosen.ranks):,}; --rank chooses another.")
    root = (module_tree if modules else op_tree)(chosen.of_rank(rank))
    if folded:
        print_lines(trees.as_folded(root, depth, gpu))
    elif format == "table":
        rows = DEFAULT_ROWS if limit is None else limit or None
        print_lines(trees.as_lines(root, depth, None if wide else screen_width(), rows))
    else:
        print_table(trees.as_table(root, depth), format, limit)
    if modules:
        for note in lacking(chosen.session, "module_breakdown", chosen.name, rank, is_empty=False):
            warn(f"note: {note}")
