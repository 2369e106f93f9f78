"""Move columns between Arrow and NumPy, where a sentinel stands for NULL."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Mask = NDArray[np.bool_]

MISSING = np.iinfo(np.int64).min
# Text that repeats.
REPEATED = pa.dictionary(pa.int32(), pa.string())


def single(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return the column as one array, without a copy if it already is one."""
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def is_valid(array: pa.Array) -> Mask:
    if array.null_count in (0, len(array)):
        return np.full(len(array), array.null_count == 0)
    bits = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return bits[array.offset : array.offset + len(array)].view(np.bool_)


def to_ints(column: pa.Array | pa.ChunkedArray, missing: int = MISSING) -> Ints:
    """Return an integer column with `missing` for NULL. The result may be read-only."""
    array = single(column)
    dtype = np.dtype(f"i{array.type.byte_width}")
    if not len(array):
        return np.empty(0, dtype)
    values = np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)
    return np.where(is_valid(array), values, np.int64(missing)) if array.null_count else values


def from_ints(values: Ints, valid: Mask | None = None) -> pa.Array:
    """Return the integers as an Arrow array that is NULL where `valid` is false."""
    bitmap = None if valid is None else pa.py_buffer(np.packbits(valid, bitorder="little"))
    data = pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [bitmap, data])


def with_validity(array: pa.Array, valid: Mask) -> pa.Array:
    """Return the same values, without a copy, but NULL where `valid` is false."""
    bits = np.packbits(np.append(np.zeros(array.offset, np.bool_), valid), bitorder="little")
    buffers = [pa.py_buffer(bits), *array.buffers()[1:]]
    return pa.Array.from_buffers(array.type, len(array), buffers, offset=array.offset)


def strings(data: NDArray[np.uint8], bounds: Ints) -> pa.Array:
    """Return the text between each two bounds, without a copy, and without checking it."""
    buffers = [None, pa.py_buffer(bounds.astype(np.int32, copy=False)), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.string(), len(bounds) - 1, buffers)


def text_of(strings: pa.Array) -> tuple[np.ndarray, Ints]:
    """Return the bytes of all the strings, and where each starts and the last ends."""
    offsets = np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, 4 * strings.offset)
    return np.frombuffer(strings.buffers()[2] or b"", np.uint8)[: offsets[-1]], offsets


def repeated(values: Sequence[str | None], places: Ints) -> pa.DictionaryArray:
    """Return the value at each place, as a dictionary column."""
    return pa.array(values, REPEATED).take(from_ints(places))


def distinct(values: Ints) -> set[int]:
    """Return the values that occur. This is quick if they come in long runs."""
    changes = np.flatnonzero(values[1:] != values[:-1]) + 1
    return {*values[:1].tolist(), *np.unique(values.take(changes)).tolist()}


def lookup(column: pa.Array, function: Callable[[Any], int]) -> Ints:
    """Apply `function` to each row of a dictionary column, calling it once per distinct value."""
    table = np.array([*map(function, column.dictionary.to_pylist()), function(None)], np.int64)
    return table.take(to_ints(column.indices, -1))
