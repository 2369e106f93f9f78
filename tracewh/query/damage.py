"""After a query has failed, find the damaged files behind that, so that only they fail it."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import partial

import duckdb

from tracewh.query.tables import literal, no_rows
from tracewh.storage.integrity import Checker, Damage
from tracewh.storage.layout import RankKey, Root
from tracewh.storage.schema import TABLES
from tracewh.storage.store import Store

_RAISED = re.compile(r"<damaged>(.*)</damaged>", re.DOTALL)
# Reading every file takes long, so it is only for an error that sounds like this.
_OF_DECODING = re.compile(
    r"(?i)parquet|thrift|TProtocol|zstd|compress|buffer|dictionary|\bpage|encod|width|corrupt"
    r"|internal error|invalid error|out of range|varint|no files found|io error"
)


def behind(
    error: duckdb.Error, store: Store, snapshot: Mapping[RankKey, str], tables: Collection[str]
) -> list[Damage]:
    text = str(error)
    if _RAISED.search(text) or "StoreError" in text or not _OF_DECODING.search(text):
        return []
    checker = Checker(store, snapshot, trusts_listing=True)
    checked = store.each(partial(checker.rank, tables=tables), snapshot)
    return [damage for each in checked for damage in each.damage]


def raised(error: duckdb.Error) -> str | None:
    """Return the line of the damaged file that a query needed."""
    match = _RAISED.search(str(error))
    return match[1] if match else None


def in_place_of(table: str, damage: Iterable[Damage], root: Root) -> list[str]:
    """Return a query for each file, which fails unless a filter on run or rank removes it."""
    return [_failing(table, each, root) for each in damage]


def _failing(table: str, damage: Damage, root: Root) -> str:
    # No other column may be a constant, or a filter on it would remove the query, error and all.
    line = literal(f"<damaged>{damage.line(root)}</damaged>")
    error = f"error({line} || left(range::VARCHAR, 0))"
    values = {column.name: f"{error}::{column.type}" for column in TABLES[table].columns}
    values |= {"run": literal(damage.key.run), "rank": f"{damage.key.rank}::INTEGER"}
    replaced = ", ".join(f'{value} AS "{name}"' for name, value in values.items())
    nulls = no_rows(table).removesuffix(" WHERE false")
    return f"SELECT typed.* REPLACE ({replaced}) FROM ({nulls}) AS typed, range(1) WHERE {error}"
