"""The `tracewh` command: argument parsing only.

To add a command, write a module and list its command below. Every module here is imported at each
start, so it imports the layers below inside its functions.
"""

import io
import os
import signal
import sys
from typing import Any

import click

from tracewh import __version__
from tracewh.cli import (
    analyze,
    capture,
    critical_path,
    diff,
    export,
    ingest,
    manage,
    mcp,
    query,
    report,
    shell,
    tree,
    trend,
    views,
)
from tracewh.cli.options import common_options
from tracewh.cli.output import Warnings, warn
from tracewh.cli.process import tune_process
from tracewh.cli.watch import is_out_of_memory, outgrown
from tracewh.errors import TracewhError, log
from tracewh.memory import exhausted

COMMANDS = (
    analyze.analyze,
    ingest.ingest,
    capture.capture,
    capture.monitor,
    critical_path.critical_path,
    tree.tree,
    diff.diff,
    trend.trend,
    report.report,
    export.export,
    export.materialize,
    query.sql,
    query.show,
    views.views,
    manage.runs,
    trend.tag,
    manage.verify,
    manage.drop,
    shell.shell,
    mcp.mcp,
)

# What a shell reports for a process that SIGINT or SIGPIPE ended.
INTERRUPTED = 130
READER_LEFT = 141


class _Commands(click.Group):
    """Runs a command, and turns whatever a user can cause into an exit status."""

    was_interrupted = False

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._interrupt)
        try:
            return super().invoke(ctx)
        except (Exception, KeyboardInterrupt) as error:
            if not isinstance(error, TracewhError) or outgrown.is_set():
                error = exhausted() if is_out_of_memory(error) else error
            was_asked = self.was_interrupted and not outgrown.is_set()
            if (status := INTERRUPTED if was_asked else _report(error)) is None:
                raise
            sys.exit(status)

    def _interrupt(self, *_: object) -> None:
        # DuckDB swaps the KeyboardInterrupt for a plain RuntimeError, so the type cannot tell.
        self.was_interrupted = True
        raise KeyboardInterrupt


def _report(error: BaseException) -> int | None:
    """Say what went wrong and return the exit status, or return None if it is not for us to."""
    if isinstance(error, TracewhError):
        warn(f"error: {error}")
        return 1
    if not isinstance(error, OSError):
        return None
    _discard_output()
    if isinstance(error, BrokenPipeError):
        return READER_LEFT
    where = f"{error.filename}: " if error.filename else ""
    warn(f"error: {where}{error.strerror or error}")
    return 1


def _discard_output() -> None:
    # Python flushes stdout as it exits, which would fail again, aloud.
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _show_version(ctx: click.Context, _: click.Parameter, is_asked: bool) -> None:
    if is_asked:
        from tracewh.formats.chrome import scanners

        try:
            click.echo(f"tracewh {__version__}\nscanner: {scanners.in_use()}")
        except TracewhError as error:
            ctx.exit(_report(error) or 1)
        ctx.exit()


@click.group(
    cls=_Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@common_options
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_version,
    help="Show the version, and the scanner in use.",
)
def cli(warehouse: str) -> None:
    """Load profiler traces into a Parquet warehouse, and ask where the time goes.

    Start with: tracewh analyze TRACES
    """


def main() -> None:
    tune_process()
    log.addHandler(Warnings())
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name may hold characters that the locale lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    cli(prog_name="tracewh")
