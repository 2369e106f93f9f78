"""A trace's data files before they are committed: query them, and fill in columns of `events`."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tracewh.formats.arrays import Ints, from_ints, to_ints
from tracewh.query.library import Library
from tracewh.query.memory import MemoryBound
from tracewh.query.parsing import uses_of
from tracewh.query.session import connect
from tracewh.query.tables import lazy_view, literal, no_glob
from tracewh.query.texts import query_text
from tracewh.storage import parquet

_REPEATED = ["kind", "cat", "ph", "name", "pid", "tid", "input_dims", "input_types"]


class OpInfo(NamedTuple):
    """A value of `events.op_info`, and the events that have it."""

    fields: dict[str, Any]
    event_ids: Ints


def query(folder: Path, name: str, cores: int, **inputs: pa.Table) -> pa.Table:
    """Run a query under sql/queries/, which may use the built-in views, on the files."""
    text = query_text(name)
    tables, definitions = Library().needed_by(uses_of(text))
    with connect() as database:
        database.execute(f"SET threads = {cores}")
        bound = MemoryBound(database)
        for table in tables:
            file = literal(no_glob(str(folder / f"{table}.parquet")))
            scan = f"read_parquet({file}, hive_partitioning = false)"
            select = f"SELECT '' AS run, 0 AS rank, * FROM {scan}"
            database.execute(lazy_view(table, select, temporary=True))
        for definition in definitions:
            database.execute(definition.create(temporary=True, one="rank"))
        for input_name, rows in inputs.items():
            database.register(input_name, rows)
        return bound.within(lambda: database.sql(text).to_arrow_table())


def store_op_infos(folder: Path, infos: Sequence[OpInfo]) -> None:
    if not infos:
        return
    texts = pa.array([_text(info.fields) for info in infos]).dictionary_encode()
    ids = np.concatenate([info.event_ids for info in infos])
    codes = np.repeat(to_ints(texts.indices), [len(info.event_ids) for info in infos])
    store(
        folder, "op_info", ids, pa.DictionaryArray.from_arrays(from_ints(codes), texts.dictionary)
    )


def store(folder: Path, column: str, ids: Ints, values: pa.Array) -> None:
    """Write `events` again, so that the traces which have no such events pay nothing."""
    order = np.argsort(ids)
    ids = ids[order]
    bare = (folder / "events.parquet").rename(folder / "bare.parquet")

    def batches() -> Iterator[dict[str, pa.Array]]:
        with pq.ParquetFile(str(bare), read_dictionary=_REPEATED) as file:
            for group in range(file.num_row_groups):
                for batch in file.read_row_group(group, use_threads=False).to_batches():
                    own = to_ints(batch["event_id"])
                    place = np.searchsorted(ids, own).clip(max=len(ids) - 1)
                    found = values.take(from_ints(order[place], ids[place] == own))
                    columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                    yield columns | {column: found}

    parquet.write(folder / "events.parquet", "events", batches())
    bare.unlink()


def _text(fields: dict[str, Any]) -> str:
    known = {key: value for key, value in fields.items() if value is not None}
    return json.dumps(known, ensure_ascii=False, separators=(",", ":"))
