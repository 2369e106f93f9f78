"""Write a table's rows as one Parquet file."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from functools import cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tracewh.formats.ahead import one_ahead
from tracewh.storage import integrity
from tracewh.storage.commits import sync
from tracewh.storage.schema import TABLES

_TYPES = {
    "BIGINT": pa.int64(),
    "INTEGER": pa.int32(),
    "BOOLEAN": pa.bool_(),
    "VARCHAR": pa.string(),
    "BIGINT[]": pa.list_(pa.int64()),
    "VARCHAR[]": pa.list_(pa.string()),
}
_ROW_GROUP_ROWS = 120_000
_ROW_GROUP_BYTES = 24 << 20
# In file order these move in small steps.
_DELTA = {
    *("event_id", "ts_ns", "correlation", "external_id", "parent_id", "tree_index"),
    *("frame_id", "launch_id", "sequence_number", "allocated_bytes"),
}
# These hardly repeat, but each starts much like the one before.
_PREFIXED = {"args", "extra", "flow_id", "id"}
_ENCODINGS = dict.fromkeys(_DELTA, "DELTA_BINARY_PACKED") | dict.fromkeys(
    _PREFIXED, "DELTA_BYTE_ARRAY"
)
_FILTERED_ON = {"event_id", "ts_ns", "step", "marks_step", "step_info", "op_info", "kind"}


@cache
def arrow_schema(table: str) -> pa.Schema:
    return pa.schema({column.name: _TYPES[column.type] for column in TABLES[table].columns})


def write(
    path: Path,
    table: str,
    batches: Iterable[Mapping[str, pa.Array]],
    helper: Executor | None = None,
) -> None:
    """Write and sync the file. Text may come dictionary-encoded, and absent columns are NULL.

    A helper prepares the next row group while this thread encodes one.
    """
    with pa.OSFile(str(path), "wb") as file:
        _encode(file, table, batches, helper, {})
    sync(path)


def write_commit(path: Path, row: Mapping[str, object]) -> None:
    columns = {f.name: pa.array([row[f.name]], f.type) for f in arrow_schema("ranks")}
    sink = pa.BufferOutputStream()
    _encode(sink, "ranks", [columns], None, {integrity.SEAL_KEY: integrity.BLANK_SEAL})
    path.write_bytes(integrity.sealed(sink.getvalue().to_pybytes()))
    sync(path)


def _encode(
    file: pa.NativeFile,
    table: str,
    batches: Iterable[Mapping[str, pa.Array]],
    helper: Executor | None,
    footer: dict[str, str],
) -> None:
    schema = arrow_schema(table)
    groups = _row_groups(_conform(batch, schema) for batch in batches)
    writer = None
    try:
        for group in one_ahead(groups, helper) if helper else groups:
            writer = writer or _open(file, group.schema)
            writer.write_table(group, row_group_size=len(group))
        writer = writer or _open(file, schema)
        if footer:
            writer.add_key_value_metadata(footer)
    finally:
        if writer:
            writer.close()


def _open(file: pa.NativeFile, schema: pa.Schema) -> pq.ParquetWriter:
    return pq.ParquetWriter(
        file,
        schema,
        compression="zstd",
        compression_level=1,
        use_dictionary=[name for name in schema.names if name not in _ENCODINGS],
        column_encoding={name: _ENCODINGS[name] for name in schema.names if name in _ENCODINGS},
        write_statistics=[name for name in schema.names if name in _FILTERED_ON],
        write_batch_size=16384,
        # A graph has hundreds of long `op_info`s, which every replay repeats.
        dictionary_pagesize_limit=_ROW_GROUP_BYTES,
        # Otherwise Arrow's readers would give some text columns back as dictionaries.
        store_schema=False,
    )


def _conform(columns: Mapping[str, pa.Array], schema: pa.Schema) -> pa.RecordBatch:
    rows = len(next(iter(columns.values())))
    arrays = []
    for field in schema:
        array = columns[field.name] if field.name in columns else pa.nulls(rows, field.type)
        is_right = array.type == field.type or pa.types.is_dictionary(array.type)
        arrays.append(array if is_right else array.cast(field.type))
    return pa.record_batch(arrays, schema.names)


def _row_groups(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    group: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        group.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        if rows >= _ROW_GROUP_ROWS or size >= _ROW_GROUP_BYTES:
            yield _joined(group)
            group, rows, size = [], 0, 0
    if rows:
        yield _joined(group)


def _joined(batches: list[pa.RecordBatch]) -> pa.Table:
    # A row group has one dictionary a column.
    return pa.Table.from_batches(batches).unify_dictionaries()
