"""Send results to stdout and remarks to stderr."""

import io
import logging
import os
import shutil
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

from tracewh.cli.options import default_warehouse
from tracewh.output.text import printable, shell_word

if TYPE_CHECKING:
    import pyarrow as pa

PROSE_WIDTH = 100


def warn(line: str) -> None:
    print(printable(line), file=sys.stderr)


class Warnings(logging.Handler):
    """Prints the library's log as a command's other warnings are."""

    def emit(self, record: logging.LogRecord) -> None:
        warn(f"warning: {record.getMessage()}")


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)
    sys.stdout.flush()


def say_written(file: str, more: str = "") -> None:
    """Say nothing where that would end up in the result."""
    from tracewh.output.units import size
    from tracewh.storage.atomic import is_stdout

    if not is_stdout(file):
        path = os.path.expanduser(file)
        how_large = f" ({size(os.path.getsize(path))})" if more and os.path.isfile(path) else ""
        print_lines([printable(f"Wrote {file}{how_large}.{more}")])


def screen_width() -> int | None:
    """Return the width of the terminal or $COLUMNS, or None for a pipe or a file."""
    return shutil.get_terminal_size((80 if sys.stdout.isatty() else 0, 0)).columns or None


def prose_width() -> int:
    return max(min(screen_width() or PROSE_WIDTH, PROSE_WIDTH), 40)


def print_table(
    table: "pa.Table", format: str, limit: int | None = None, wide: bool = False
) -> None:
    if not table.num_columns:
        return
    if format == "table":
        from tracewh.output.terminal.tables import DEFAULT_ROWS, table_lines

        rows = DEFAULT_ROWS if limit is None else limit or None
        width = None if wide else screen_width()
        print_lines(table_lines(table, width, limit=rows, shorten=not wide))
        return

    from tracewh.output.terminal.exact import WRITERS

    lines = WRITERS[format](table.slice(0, limit or None))
    if sys.stdout.isatty():
        lines = map(printable, lines)
    elif isinstance(sys.stdout, io.TextIOWrapper):
        # A file's content should not depend on the locale in which it was written.
        sys.stdout.reconfigure(encoding="utf-8")
    print_lines(lines)


def command_line(*words: str, warehouse: str, run: str | None = None) -> str:
    """Spell a command that, pasted into this user's shell, reaches `warehouse` and `run`."""
    options = []
    if run is not None:
        options += ["--run", run]
    if os.path.abspath(warehouse) != os.path.abspath(default_warehouse()):
        options += ["-w", warehouse]
    return " ".join(map(shell_word, [*_program(), *words, *options]))


def _program() -> list[str]:
    if shutil.which("tracewh"):
        return ["tracewh"]
    if os.path.basename(sys.argv[0]) == "tracewh":
        return [sys.argv[0]]
    return [sys.executable, "-m", "tracewh"]
