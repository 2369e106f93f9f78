"""The SQL that presents Parquet files as tables."""

import re
from collections.abc import Iterable

from tracewh.storage import layout
from tracewh.storage.schema import PARTITION, TABLES, Column

# Hive partitioning would read every key=value in the whole path, such as a folder step=500 above
# the warehouse. Expressions on the file name prune files just as well.
_RUN_AND_RANK = (
    "url_decode(regexp_extract(filename, '/run=([^/]*)/[^/]*/[^/]*$', 1)) AS run, "
    "try_cast(regexp_extract(filename, '/rank=([^/]*)/[^/]*$', 1) AS INTEGER) AS rank"
)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def lazy_view(name: str, select: str, *, temporary: bool) -> str:
    """Return a statement that creates a view without binding it, which would list its files."""
    if not temporary:
        # Kept as text, it is not parsed either, and takes a quarter of the space.
        select = f"FROM query({literal(select)})"
    return f"CREATE OR REPLACE {'TEMP ' * temporary}VIEW {name} WITH (defer_binding) AS {select}"


def no_glob(path: str) -> str:
    """DuckDB expands every path that it reads, so special characters go in brackets."""
    return re.sub(r"[*?\[]", r"[\g<0>]", path)


def _scan(table: str, files: str, options: str = "") -> str:
    # With a declared schema, a file from before a column was added reads it as NULL.
    schema = ", ".join(
        f"'{name}': {{name: '{name}', type: '{type_}', default_value: NULL}}"
        for name, type_, _ in TABLES[table].columns
    )
    # The file name is there without asking, but only if asked for does it prune files.
    options += ", filename = true, hive_partitioning = false"
    return f"read_parquet({files}, schema = MAP {{{schema}}}{options})"


def _no_rows(columns: Iterable[Column]) -> str:
    return f"SELECT {', '.join(f'NULL::{c.type} AS {c.name}' for c in columns)} WHERE false"


def over_files(table: str, files: str | None) -> str:
    """Select the table from an expression that lists its committed files, or from none."""
    if files is None:
        return _no_rows((*PARTITION, *TABLES[table].columns))
    return f"SELECT {_RUN_AND_RANK}, * EXCLUDE (filename) FROM {_scan(table, files)}"


def listed(paths: Iterable[str]) -> str:
    """Return an expression that lists these files."""
    # One long string is parsed much faster than a list of a thousand.
    text = literal(no_glob("\n".join(paths)))
    return f"string_split({text}, '\n')"


def over_parts(files: str) -> str:
    """Select a view's rows from an expression that lists its files, one per rank."""
    scan = f"read_parquet({files}, filename = true, hive_partitioning = false)"
    return f"SELECT {_RUN_AND_RANK}, * EXCLUDE (filename) FROM {scan}"


def over_folder(table: str, root: layout.Root) -> str:
    """Select the table from whatever is committed at the time of each query."""
    columns = (*PARTITION, *TABLES[table].columns)
    name = layout.COMMIT if table == "ranks" else "*.parquet"
    files = literal(f"{no_glob(str(root))}/{table}/run=*/rank=*/{name}")
    # A glob that matches nothing has none of its columns. The alias then stands in for the file
    # name, as it yields to a real column, and the union lends the others.
    scan = (
        f"SELECT '' AS filename, {_RUN_AND_RANK}, parse_filename(filename, true) AS file_id, * "
        f"FROM {_scan(table, files, ', allow_empty = true')}"
    )
    select = (
        f"SELECT {', '.join(f'stored.{column.name}' for column in columns)} "
        f"FROM ({_no_rows(columns)} UNION ALL BY NAME FROM ({scan})) AS stored"
    )
    if table == "ranks":
        return select
    # A filter on run and rank would not reach the far side of a semi join.
    return (
        f"{select} JOIN ranks "
        "ON ranks.run = stored.run AND ranks.rank = stored.rank AND ingest_id = file_id"
    )
