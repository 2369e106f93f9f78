"""A query's result as a table for people."""

import pyarrow as pa

from tracewh.output import units
from tracewh.output.labels import short_labels
from tracewh.output.terminal.grid import Column, fits, lay_out
from tracewh.output.terminal.values import as_text, is_number, to_python
from tracewh.output.text import printable, wrap

DEFAULT_ROWS = 40
NULL = "-"


def table_lines(
    table: pa.Table, width: int | None, *, limit: int | None = DEFAULT_ROWS, shorten: bool = True
) -> list[str]:
    """Return up to `limit` rows with readable units, in `width` cells. None lifts either bound."""
    if table.column_names == ["explain_key", "explain_value"]:
        # A query plan is a drawing, which DuckDB has laid out already.
        plan = "\n".join(table["explain_value"].to_pylist())
        return [printable(line) for line in plan.split("\n")]
    shown = table.slice(0, limit)
    columns = [
        _column(name, values, shorten)
        for name, values in zip(shown.column_names, shown.columns, strict=True)
    ]
    lines = []
    if width is not None and not fits(columns, width):
        # Said once above the table, these leave room for the columns that differ.
        same = [
            column
            for column, values in zip(columns, table.columns, strict=True)
            if column.heading in ("run", "rank") and len(values.unique()) == 1
        ]
        if same:
            lines = wrap(", ".join(f"{each.heading} {each.values[0]}" for each in same), width)
            columns = [column for column in columns if column not in same]
    lines += lay_out(columns, width)
    if not table.num_rows:
        lines.append("No rows.")
    elif shown.num_rows < table.num_rows:
        note = f"First {shown.num_rows:,} of {table.num_rows:,} rows. Add --limit 0 to see all."
        lines += wrap(note, width or len(note))
    return lines


def _column(name: str, column: pa.ChunkedArray, shorten: bool) -> Column:
    values = to_python(column)
    if is_number(column):
        show = units.for_column(name)
        return Column(name, [NULL if value is None else show(value) for value in values])
    texts = [NULL if value is None else as_text(value) for value in values]
    if shorten and (name == "name" or name.endswith("_name")):
        texts = short_labels(texts)
    return Column(name, texts, is_number=False)
