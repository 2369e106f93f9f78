"""`tracewh shell`."""

import os
import signal
import sys
import tempfile
from collections.abc import Sequence

import click

import tracewh
from tracewh.cli.options import common_options


@click.command()
@click.argument("duckdb_args", nargs=-1, metavar="[-- DUCKDB_ARGS...]")
@common_options
def shell(duckdb_args: Sequence[str], warehouse: str) -> None:
    """Open the DuckDB shell on the warehouse, read-only.

    Arguments after `--` go to DuckDB, as in: tracewh shell -- -csv -c "FROM steps"
    """
    from tracewh.query.memory import hard_limit
    from tracewh.query.session import SLOW_OPTIMIZER
    from tracewh.query.tables import literal
    from tracewh.storage.s3.address import S3Path
    from tracewh.storage.staging import new_id

    opened, program = tracewh.open(warehouse), _duckdb_program()
    if isinstance(opened.path, S3Path):
        from tracewh.query.s3_shell import check_httpfs, start_up

        check_httpfs(program)
        first, env = start_up(opened.path)
        duckdb_args = [*first, *duckdb_args]
        os.environ.update(env)
    catalog = os.path.abspath(opened.catalog)
    # Python ignores SIGPIPE, and a program that replaces it would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    # Only the user may cause a download, and a view may be someone else's.
    settings = (
        f"SET autoinstall_known_extensions = false; SET disabled_optimizers = '{SLOW_OPTIMIZER}'"
    )
    # DuckDB makes this folder only if it spills, and removes it again.
    spilled = os.path.join(tempfile.gettempdir(), f"tracewh-spill-{new_id()}")
    settings += f"; SET temp_directory = {literal(spilled)}"
    if limit := hard_limit():
        settings += f"; SET memory_limit = '{limit}B'"
    os.execv(program[0], [*program, "-readonly", catalog, "-cmd", settings, *duckdb_args])


def _duckdb_program() -> list[str]:
    # Not from PATH, which may lack this environment, or lead to a DuckDB too old for the catalog.
    import duckdb_cli

    binary = os.path.join(os.path.dirname(duckdb_cli.__file__), "duckdb")
    return [binary] if os.access(binary, os.X_OK) else [sys.executable, "-m", "duckdb_cli"]
