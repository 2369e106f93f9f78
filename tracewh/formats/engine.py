"""Run DuckDB over an Arrow table, from any thread."""

from functools import cache

import duckdb
import pyarrow as pa


class _Connection:
    def __init__(self) -> None:
        self.database = duckdb.connect(config={"threads": 1, "temp_directory": ""})
        # Parsing and optimising a query would each take longer than a small chunk does.
        self.database.execute("PRAGMA disable_optimizer")
        self.statements = cache(self.database.extract_statements)


# A one-thread connection a worker is faster than a shared one. They outlive the workers, as one
# takes longer to open than a small trace to parse.
_idle: list[_Connection] = []


def run_query(query: str, input: pa.Table) -> pa.Table:
    """Run a query over `input`, which DuckDB finds by its name."""
    try:
        connection = _idle.pop()
    except IndexError:
        connection = _Connection()
    try:
        return connection.database.sql(connection.statements(query)[0]).to_arrow_table()
    finally:
        _idle.append(connection)
