"""Read the plain tables of an SQLite file that is not trusted, and change nothing beside it."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import adbc_driver_sqlite
import pyarrow as pa
import pyarrow.compute as pc
from adbc_driver_manager import AdbcConnection, AdbcStatement, Error

from tracewh.errors import BadTrace
from tracewh.formats.arrays import is_valid, to_ints, with_validity

BATCH_ROWS = 100_000
# The driver takes a column's type from its first values, so text must never be NULL there.
_TEXT = "ifnull(CAST({} AS TEXT), '')"
_BYTES = "ifnull(CAST({} AS BLOB), x'')"
_NO_NUMBER = "is an Nsight export with text or fractions where numbers belong. Export it again."


class Database:
    """A view, a virtual table or a generated column would run the file's code, so it is absent."""

    def __init__(self, connection: AdbcConnection, size: int) -> None:
        self._connection, self.size = connection, size
        self._columns: dict[str, set[str]] = {}
        list(self._run("PRAGMA trusted_schema = OFF"))
        names = self._run("SELECT name FROM sqlite_master WHERE type = 'table' AND rootpage > 0")
        self.tables = {name for batch in names for name in _as_text(batch["name"]).to_pylist()}

    def columns(self, table: str) -> set[str]:
        if table not in self._columns:
            found = self._run(f'PRAGMA table_info("{table}")') if table in self.tables else ()
            self._columns[table] = {n for b in found for n in _as_text(b["name"]).to_pylist()}
        return self._columns[table]

    def batches(
        self, table: str, wanted: Mapping[str, str], where: str = "1"
    ) -> Generator[pa.RecordBatch, None, None]:
        """Yield the columns under new names. An absent one is NULL, and an absent table empty.

        A column is of integers, unless it is asked for as `name:text` or `name:bytes`.
        """
        if not (held := self.columns(table)):
            return
        specs = {alias: spec.partition(":")[::2] for alias, spec in wanted.items()}
        forms = {"": "{}", "text": _TEXT, "bytes": _BYTES}
        terms = [
            f'{forms[kind].format(f"[{column}]")} AS "{alias}"'
            for alias, (column, kind) in specs.items()
            if column in held
        ]
        if not terms:
            return
        # An index can be on an expression, which is code too.
        query = f'SELECT {", ".join(terms)} FROM "{table}" NOT INDEXED WHERE {where}'
        for batch in self._run(query):
            yield pa.record_batch({a: _column(batch, a, kind) for a, (_, kind) in specs.items()})

    def table(self, table: str, wanted: Mapping[str, str], where: str = "1") -> pa.Table | None:
        batches = list(self.batches(table, wanted, where))
        return pa.Table.from_batches(batches) if batches else None

    def rows(self, table: str, columns: str, where: str = "1") -> list[tuple[Any, ...]]:
        """Return a small table's rows, or none if it lacks the first of the columns."""
        wanted = {spec: spec for spec in columns.split()}
        if next(iter(wanted)).partition(":")[0] not in self.columns(table):
            return []
        found = self.table(table, wanted, where)
        return list(zip(*found.to_pydict().values(), strict=True)) if found else []

    def _run(self, query: str) -> Iterator[pa.RecordBatch]:
        with _damage(), AdbcStatement(self._connection) as statement:
            statement.set_options(**{"adbc.sqlite.query.batch_rows": str(BATCH_ROWS)})
            statement.set_sql_query(query)
            with pa.RecordBatchReader.from_stream(statement.execute_query()[0]) as reader:
                yield from filter(len, reader)


@contextmanager
def opened(path: Path) -> Iterator[Database]:
    with ExitStack() as stack:
        with _damage():
            address = f"{path.absolute().as_uri()}?mode=ro&immutable=1"
            database = stack.enter_context(adbc_driver_sqlite.connect(address))
            connection = stack.enter_context(AdbcConnection(database))
        yield Database(connection, path.stat().st_size)


@contextmanager
def _damage() -> Iterator[None]:
    try:
        yield
    except (Error, pa.ArrowException, OSError, UnicodeError) as error:
        if isinstance(error, MemoryError):
            raise
        if "Type mismatch" in str(error):
            raise BadTrace(_NO_NUMBER) from error
        raise BadTrace(
            "is an SQLite file that is cut short or corrupt. Copy or export it again."
        ) from error


def _column(batch: pa.RecordBatch, name: str, kind: str) -> pa.Array:
    type_ = {"": pa.int64(), "text": pa.string(), "bytes": pa.binary()}[kind]
    if name not in batch.schema.names:
        return pa.nulls(len(batch), type_)
    if not kind and batch[name].type != type_:
        raise BadTrace(_NO_NUMBER)
    if not kind:
        return batch[name]
    values = _as_text(batch[name]) if kind == "text" else batch[name]
    return with_validity(values, is_valid(values) & (to_ints(pc.binary_length(values), 0) > 0))


def _as_text(values: pa.Array) -> pa.Array:
    """A program may name a range with any bytes, and SQLite stores them unchecked."""
    raw = values.cast(pa.binary()) if values.type != pa.int64() else pa.nulls(len(values), "binary")
    try:
        return raw.cast(pa.string())
    except pa.ArrowInvalid:
        texts = ((text or b"").decode(errors="replace") for text in raw.to_pylist())
        return pa.array(texts, pa.string())
