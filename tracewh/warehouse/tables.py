"""The SQL that presents Parquet files as tables."""

import re
from collections.abc import Iterable
from pathlib import Path

from tracewh.warehouse import layout
from tracewh.warehouse.schema import PARTITION, TABLES, Column

# Hive partitioning would read every key=value in the whole path, such as a folder step=500 above
# the warehouse. Expressions on the file name prune files just as well.
_RUN_AND_RANK = (
    "url_decode(split_part(filename, '/', -3)[5:]) AS run, "
    "split_part(filename, '/', -2)[6:]::INTEGER AS rank"
)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def no_glob(path: str) -> str:
    """DuckDB expands every path that it reads, so special characters go in brackets."""
    return re.sub(r"[*?\[]", r"[\g<0>]", path)


def _scan(table: str, files: str, options: str = "") -> str:
    # With a declared schema, a file from before a column was added reads it as NULL.
    schema = ", ".join(
        f"'{name}': {{name: '{name}', type: '{type_}', default_value: NULL}}"
        for name, type_, _ in TABLES[table].columns
    )
    return f"read_parquet({files}, hive_partitioning = false, schema = MAP {{{schema}}}{options})"


def _no_rows(columns: Iterable[Column]) -> str:
    return f"SELECT {', '.join(f'NULL::{c.type} AS {c.name}' for c in columns)} WHERE false"


def over_files(table: str, files: str | None) -> str:
    """Select the table from an expression that lists its committed files, or from none."""
    if files is None:
        return _no_rows((*PARTITION, *TABLES[table].columns))
    return f"SELECT {_RUN_AND_RANK}, * FROM {_scan(table, files)}"


def over_folder(table: str, root: Path) -> str:
    """Select the table from whatever is committed at the time of each query."""
    columns = TABLES[table].columns
    name = layout.COMMIT if table == "ranks" else "*.parquet"
    files = literal(f"{no_glob(str(root))}/{table}/run=*/rank=*/{name}")
    # A glob that matches nothing has none of the schema's columns, so the union lends them.
    source = (
        f"({_no_rows((*columns, Column('filename', 'VARCHAR', '')))} UNION ALL BY NAME "
        f"FROM {_scan(table, files, ', allow_empty = true, filename = true')})"
    )
    stored = ", ".join(column.name for column in columns)
    if table == "ranks":
        return f"SELECT {_RUN_AND_RANK}, {stored} FROM {source}"
    return (
        f"SELECT run, rank, {stored} FROM (SELECT {_RUN_AND_RANK}, *, "
        f"split_part(filename, '/', -1)[:-9] AS ingest_id FROM {source}) "
        "SEMI JOIN ranks USING (run, rank, ingest_id)"
    )
