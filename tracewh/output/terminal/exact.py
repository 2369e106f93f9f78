"""Results for other programs: CSV, JSON and Markdown, with every value as stored."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa

from tracewh.output.terminal.values import as_json, as_text, is_number, to_python
from tracewh.output.text import printable

BATCH_ROWS = 10_000

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NEGATIVE = re.compile(r"-\d+(\.\d+)?([eE][+-]?\d+)?")
_NEEDS_QUOTES = re.compile(r'[",\r\n]')
# An underscore inside a word is not emphasis, and column names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")


def csv_lines(table: pa.Table) -> Iterator[str]:
    """Yield a header and a record per row. NULL is an empty field, and empty text is `""`."""
    yield ",".join(map(_csv_field, table.column_names))
    for row in _rows(table, as_text, lambda value: _csv_field(as_text(value)), null=""):
        # Most readers would skip a blank line, and lose the row.
        yield ",".join(row) or '""'


def json_lines(table: pa.Table) -> Iterator[str]:
    """Yield an array of objects, one to a line."""
    keys = [f"{as_json(name)}: " for name in _distinct(table.column_names)]
    yield "["
    for number, row in enumerate(_rows(table, as_json, as_json, null="null"), 1):
        members = ", ".join(map(str.__add__, keys, row))
        yield f"  {{{members}}}{',' if number < table.num_rows else ''}"
    yield "]"


def markdown_lines(table: pa.Table) -> Iterator[str]:
    """Yield a GitHub-flavoured table."""
    yield markdown_row([markdown_cell(name) for name in table.column_names])
    yield markdown_row(["---:" if is_number(column) else "---" for column in table.columns])
    for row in _rows(table, as_text, lambda value: markdown_cell(as_text(value)), null=""):
        yield markdown_row(row)


def markdown_row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


WRITERS = {"csv": csv_lines, "json": json_lines, "markdown": markdown_lines}


def _rows(
    table: pa.Table, number: Callable[[Any], str], other: Callable[[Any], str], null: str
) -> Iterator[tuple[str, ...]]:
    for batch in table.to_batches(BATCH_ROWS):
        columns = []
        for column in batch.columns:
            spell = number if is_number(column) else other
            if pa.types.is_integer(column.type):
                spell = str  # The same text, several times as fast.
            columns.append([null if v is None else spell(v) for v in to_python(column)])
        yield from zip(*columns, strict=True)


@lru_cache(maxsize=4096)
def _csv_field(text: str) -> str:
    # A spreadsheet runs a cell that starts like a formula, unless an apostrophe leads it.
    if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text):
        text = "'" + text
    if not text or _NEEDS_QUOTES.search(text):
        return '"' + text.replace('"', '""') + '"'
    return text


def markdown_cell(text: str) -> str:
    return printable(_MARKUP.sub(r"\\\g<0>", text))


def _distinct(names: Sequence[str]) -> list[str]:
    """Rename repeats, as a join gives them, since a JSON reader would keep only the last.

    >>> _distinct(["name", "name", "name_1"])
    ['name', 'name_2', 'name_1']
    """
    keys: list[str] = []
    for name in names:
        key, repeat = name, 0
        while key in keys or (repeat and key in names):
            repeat += 1
            key = f"{name}_{repeat}"
        keys.append(key)
    return keys
