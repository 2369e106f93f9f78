"""Take values out of Arrow, and spell them without losing a digit."""

import json
import math
from decimal import Decimal
from typing import Any

import pyarrow as pa


def is_number(column: pa.ChunkedArray | pa.Array) -> bool:
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)
    return any(is_kind(column.type) for is_kind in kinds)


def to_python(column: pa.ChunkedArray | pa.Array) -> list[Any]:
    """Return a column's values, with dates and times as text."""
    spelt = _times_as_text(column.type)
    values: list[Any] = (column if spelt == column.type else column.cast(spelt)).to_pylist()
    return values


def _times_as_text(kind: pa.DataType) -> pa.DataType:
    # Python's datetime holds no nanoseconds, and no year past 9999.
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind):
        return pa.string()
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(_times_as_text(kind.value_type)))
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_times_as_text(field.type)) for field in kind])
    return kind


def as_text(value: Any) -> str:
    """Return a value as a cell of text; lists and structs become JSON.

    >>> as_text(Decimal("1E-9")), as_text([1, None]), as_text(True)
    ('0.000000001', '[1, null]', 'true')
    """
    if isinstance(value, str):
        return value
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bytes):
        return repr(value)[2:-1]
    if isinstance(value, pa.MonthDayNano):
        return f"P{value.months}M{value.days}DT{Decimal(value.nanoseconds).scaleb(-9):f}S"
    if isinstance(value, bool | list | tuple | dict):
        return as_json(value)
    return str(value)


def as_json(value: Any) -> str:
    """Return a value as strict JSON, which has no NaN or infinity.

    >>> as_json({"ts": Decimal("1735689600000000.123"), "pct": float("nan")})
    '{"ts": 1735689600000000.123, "pct": null}'
    """
    if value is None or (isinstance(value, float) and not math.isfinite(value)):
        return "null"
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, int | float | Decimal):
        return as_text(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{as_json(k)}: {as_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple) and not isinstance(value, pa.MonthDayNano):
        return "[" + ", ".join(map(as_json, value)) + "]"
    text = as_text(value)
    # Escaping all but ASCII is the simplest way to reach the control codes above it.
    return json.dumps(text, ensure_ascii=not text.isprintable())
