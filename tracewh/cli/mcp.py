"""`tracewh mcp`."""

import math

import click

from tracewh.cli.options import common_options
from tracewh.errors import missing_extra


@click.command()
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=60,
    metavar="S",
    help="Stop a call after this many seconds.  [default: 60]",
)
@common_options
def mcp(timeout: float, warehouse: str) -> None:
    """Serve the warehouse to a coding agent, read-only.

    It speaks the Model Context Protocol on stdin and stdout. Register it as in:

    \b
    claude mcp add tracewh -- tracewh mcp -w /path/to/warehouse
    """
    from tracewh.integrations.mcp.sandbox import servable

    if math.isnan(timeout):
        raise click.BadParameter("it must be a number.", param_hint="'--timeout'")
    root = servable(warehouse)
    try:
        from tracewh.integrations.mcp.server import serve
    except ModuleNotFoundError as error:
        # Version 1 of the package lacks the module too.
        raise missing_extra("The MCP server", "version 2 of mcp", "mcp") from error
    serve(root, timeout)
