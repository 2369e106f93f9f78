"""The SQL that presents Parquet files as tables."""

import re
from collections.abc import Iterable

from tracewh.storage import layout
from tracewh.storage.schema import PARTITION, TABLES, TAGS, Column

TAGS_TABLE = f"_{TAGS}"

# What stands in for hive partitioning where that cannot be used. It prunes files too.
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


def is_hive(root: layout.Root) -> bool:
    """Hive partitioning reads every key=value in a path, such as a folder step=500 above it."""
    return "=" not in str(root)


def _scan(table: str, root: layout.Root, files: str, options: str = "") -> str:
    """Return what follows SELECT: the table's columns, `run`, `rank` and `filename`."""
    # With a declared schema, a file from before a column was added reads it as NULL.
    schema = ", ".join(
        f"'{name}': {{name: '{name}', type: '{type_}', default_value: NULL}}"
        for name, type_, _ in TABLES[table].columns
    )
    # The file name is there without asking, but only if asked for does it prune files.
    scan = f"read_parquet({files}, schema = MAP {{{schema}}}{options}, filename = true"
    if not is_hive(root):
        return f"{_RUN_AND_RANK}, * FROM {scan}, hive_partitioning = false)"
    types = "{run: 'VARCHAR', rank: 'INTEGER'}"
    return f"* FROM {scan}, hive_partitioning = true, hive_types = {types})"


def _no_rows(columns: Iterable[Column]) -> str:
    return f"SELECT {', '.join(f'NULL::{c.type} AS {c.name}' for c in columns)} WHERE false"


def no_rows(table: str) -> str:
    return _no_rows((*PARTITION, *TABLES[table].columns))


def over_files(table: str, root: layout.Root, files: str | None) -> str:
    """Select the table from an expression that lists its committed files, or from none."""
    if files is None:
        return no_rows(table)
    scan = f"SELECT {_scan(table, root, files)}"
    return f"SELECT run, rank, * EXCLUDE (run, rank, filename) FROM ({scan})"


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
    scan = "SELECT '' AS filename, parse_filename(filename, true) AS file_id, " + _scan(
        table, root, files, ", allow_empty = true"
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


def over_tags(root: layout.Root) -> str:
    """Select the tags that are there at the time of each query."""
    files = literal(f"{no_glob(str(root))}/{TAGS}/run=*/tags.parquet")
    scan = f"read_parquet({files}, allow_empty = true, filename = true, hive_partitioning = false)"
    none = (
        "SELECT NULL::VARCHAR AS filename, NULL::VARCHAR AS key, NULL::VARCHAR AS value WHERE false"
    )
    return (
        "SELECT url_decode(regexp_extract(filename, '/run=([^/]*)/[^/]*$', 1)) AS run, key, value "
        f"FROM ({none} UNION ALL BY NAME FROM {scan})"
    )
