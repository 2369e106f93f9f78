"""The statements that present a warehouse's Parquet files to Spark as tables."""

import re
from collections.abc import Iterator, Sequence
from textwrap import fill

from tracewh.integrations.spark.text import literal
from tracewh.storage import layout
from tracewh.storage.schema import PARTITION, TABLES

_TYPES = {"VARCHAR": "STRING", "VARCHAR[]": "ARRAY<STRING>", "BIGINT[]": "ARRAY<BIGINT>"}

# Spark reads each percent-encoded byte of a folder's name as a character, and one name as NULL.
_RUN = "coalesce(decode(encode(run, 'ISO-8859-1'), 'UTF-8'), '__HIVE_DEFAULT_PARTITION__') AS run"

# Sorted, the names compile to a tree, so that a match does not try each in turn.
_COMMITTED = (
    "(SELECT '{' || array_join(array_sort(collect_list(ingest_id)), ',') || '}.parquet' FROM ranks)"
)


def statements(root: str, names: Sequence[str]) -> Iterator[str]:
    """Define `ranks` and these tables, over the files that are committed when the script runs.

    A join on the file's name cannot pick those out: a view hides `_metadata`, and no filter
    passes `input_file_name()`. So the commits are read first, and become a filter on the listing.
    """
    yield f"{_files(root, 'ranks')}{literal(layout.COMMIT)})"
    yield _table("ranks")
    data = [name for name in TABLES if name in names and name != "ranks"]
    if not data:
        return
    yield "DECLARE OR REPLACE VARIABLE tracewh_files STRING"
    yield f"SET VARIABLE tracewh_files =\n  {_COMMITTED}"
    for name in data:
        opening = literal(_files(root, name) + '"')
        yield f"EXECUTE IMMEDIATE {opening} || tracewh_files || '\")'"
        yield _table(name)
    # A rank that was replaced between reading its commit and listing its files would be empty.
    yield (
        f"SET VARIABLE tracewh_files = assert_true(tracewh_files =\n  {_COMMITTED},\n"
        "  'A rank was replaced meanwhile. Run the script again.')"
    )


def _files(root: str, table: str) -> str:
    """Return the statement that lists a table's files, up to the pattern of their names."""
    columns = (*TABLES[table].columns, *PARTITION)
    schema = _wrapped([f"{name} {_TYPES.get(type_, type_)}" for name, type_, _ in columns])
    # Spark expands every path that it reads.
    folder = re.sub(r"[*?\[\]{}]", r"\\\g<0>", re.sub("^s3://", "s3a://", root).rstrip("/"))
    return (
        f"CREATE OR REPLACE TEMPORARY VIEW _stored_{table} (\n{schema}\n"
        f") USING parquet OPTIONS (path {literal(f'{folder}/{table}')}, pathGlobFilter "
    )


def _table(table: str) -> str:
    columns = _wrapped(["rank", *(column.name for column in TABLES[table].columns)])
    return (
        f"CREATE OR REPLACE TEMPORARY VIEW {table} AS\n"
        f"SELECT\n  {_RUN},\n{columns}\nFROM _stored_{table}"
    )


def _wrapped(items: list[str]) -> str:
    unbroken = ", ".join(item.replace(" ", "\0") for item in items)
    return fill(unbroken, 100, initial_indent="  ", subsequent_indent="  ").replace("\0", " ")
