"""Give a table only types that every BI tool reads."""

import json

import pyarrow as pa

from tracewh.errors import TracewhError


def plain(table: pa.Table) -> pa.Table:
    columns = [_plain_column(name, table[name]) for name in table.column_names]
    return pa.table(columns, names=table.column_names)


def _plain_column(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind, types = column.type, pa.types
    if (types.is_decimal(kind) and kind.scale == 0) or types.is_unsigned_integer(kind):
        try:
            return column.cast(pa.int64())
        except pa.ArrowInvalid as error:
            raise TracewhError(f"{name} overflows BIGINT. Cast it to DOUBLE or VARCHAR.") from error
    if types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())
    if types.is_dictionary(kind) or types.is_null(kind) or types.is_large_string(kind):
        return column.cast(pa.string())
    if types.is_string(kind) or (types.is_primitive(kind) and not types.is_interval(kind)):
        return column
    texts = [
        value if value is None or isinstance(value, str) else json.dumps(value, default=str)
        for value in column.to_pylist()
    ]
    return pa.array(texts, pa.string())
