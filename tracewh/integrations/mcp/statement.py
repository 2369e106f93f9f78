"""Admit an agent's SQL only if it is one query that changes nothing.

The sandbox alone would let a statement write inside the warehouse.
"""

from tracewh.errors import TracewhError
from tracewh.query import parsing
from tracewh.query.library import Library
from tracewh.query.own_sql import BARRED_FUNCTIONS, READ_BY_NAME

_ONE_QUERY = (
    "The warehouse is read-only: give one SELECT, FROM, WITH, DESCRIBE or SUMMARIZE statement. "
    "A PIVOT must list its values with IN, and query() takes only a constant."
)
# Other table functions change settings, write logs or run SQL that the parser does not see.
_TABLE_FUNCTIONS = {
    *READ_BY_NAME,
    *parsing.ROW_MAKERS,
    *("duckdb_columns", "duckdb_functions", "duckdb_views", "histogram", "histogram_values"),
}


def admitted(sql: str, library: Library) -> str:
    """Return the query without its semicolon, so that it can be part of another."""
    _uses(sql)
    query = "".join(token for token in parsing.tokens(sql) if token.strip() != ";")
    uses = _uses(query)
    called = {call["function_name"].lower() for call in uses.table_calls}
    unknown = {name for name in called - _TABLE_FUNCTIONS if library.kind_of(name) != "macro"}
    if barred := unknown | (uses.functions & BARRED_FUNCTIONS):
        raise TracewhError(
            f"{min(barred)}() is not available here. The `views` tool lists what can be queried."
        )
    return query


def _uses(sql: str) -> parsing.Uses:
    try:
        uses = parsing.uses_of(sql)
    except parsing.Unparsable as error:
        is_other_statement = str(error) == parsing.ONLY_DEFINITIONS
        message = _ONE_QUERY if is_other_statement else f"The SQL does not parse: {error}."
        raise TracewhError(message) from error
    if uses.writes:
        raise TracewhError(_ONE_QUERY)
    return uses
