"""Fetch the first rows of an agent's query, and no more of a cell than can be shown."""

import math
import re
from decimal import Decimal
from typing import Any

import duckdb
import pyarrow as pa

from tracewh.errors import TracewhError
from tracewh.integrations.mcp.limits import MOST_COLUMNS
from tracewh.query.session import Params, Session

_INTEGER = re.compile("U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)")
_DECIMAL = re.compile(r"DECIMAL\(\d+,\d+\)")


def first_rows(
    session: Session, query: str, run: str | None, rows: int, characters: int
) -> tuple[list[str], list[list[Any]]]:
    """Return the column names, and at most so many rows with so many characters in a text."""

    def fetch(cursor: duckdb.DuckDBPyConnection, sql: str, _: Params) -> pa.Table:
        # Every type has an exact text, but not every type survives the way through Arrow.
        cell = f"[(COLUMNS(*)::VARCHAR)[:{characters}], typeof(COLUMNS(*))[:40]]"
        return cursor.sql(f"SELECT {cell} FROM (\n{sql}\n) LIMIT {rows}").to_arrow_table()

    table = session.query(query, run=run, fetch=fetch)
    if table.num_columns > MOST_COLUMNS:
        raise TracewhError(
            f"The result has {table.num_columns} columns. Select {MOST_COLUMNS} or fewer."
        )
    columns = ([_value(*cell) for cell in column.to_pylist()] for column in table.columns)
    return table.column_names, [list(row) for row in zip(*columns, strict=True)]


def _value(text: str | None, type_name: str) -> Any:
    """Return a number if JSON can hold it exactly.

    >>> _value("0.50", "DECIMAL(3,2)"), _value("1700000000.000000001", "DECIMAL(19,9)")
    (0.5, '1700000000.000000001')
    """
    if text is None:
        return None
    if _INTEGER.fullmatch(type_name):
        return int(text)
    if type_name == "BOOLEAN":
        return text == "true"
    if type_name in ("FLOAT", "DOUBLE") and math.isfinite(float(text)):
        return float(text)
    if _DECIMAL.fullmatch(type_name) and Decimal(repr(float(text))) == Decimal(text):
        return float(text)
    return text
