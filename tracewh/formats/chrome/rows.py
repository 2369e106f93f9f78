"""Turn a JSON array of entries into rows of `events`, `flows` and `frames`."""

from contextlib import suppress
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa

from tracewh.formats import dialects
from tracewh.formats.arrays import Mask, from_ints, is_valid, lookup
from tracewh.formats.chrome import grammar
from tracewh.formats.chrome.chunks import pieces
from tracewh.formats.chrome.parse import NotValid, leftovers, parse
from tracewh.formats.chrome.shapes import Irregular, Shapes
from tracewh.formats.chrome.typed_args import typed_args, without_call_stacks

_COMMON = {"name": "name", "pid": "pid", "tid": "tid", "ts": "ts_ns", "args": "args"}
# The keys of an entry that each table stores, and the columns that they go to.
_COLUMNS = {
    "events": _COMMON | {"ph": "ph", "cat": "cat", "dur": "dur_ns", "s": "s", "id": "id"},
    "flows": _COMMON | {"ph": "ph", "cat": "cat", "id": "flow_id", "bp": "bp"},
    "frames": _COMMON | {"dur": "dur_ns"},
}
_IMPLIED = {"frames": ("ph", "cat")}
_REPETITIVE = ("ph", "cat", "name", "pid", "tid", "s", "bp")
# In a shorter text, finding the shapes costs more than it saves.
_MIN_BYTES_FOR_SHAPES = 3 << 20
# After a chunk that has no use for shapes, the next few will have none either.
_PAUSE_CHUNKS = 4
# DuckDB takes twenty times this in memory.
_BY_ENTRY_BYTES = 6 << 20
# DuckDB's complaint quotes the text, so it can itself be invalid UTF-8.
_NOT_VALID = (NotValid, UnicodeDecodeError, duckdb.InvalidInputException)


class Rows(NamedTuple):
    entries: int
    tables: dict[str, pa.RecordBatch]


class Parser:
    """Parses the chunks of one trace, on any threads, by shape where that pays."""

    def __init__(self, skip_debug: bool) -> None:
        self._skip_debug = skip_debug
        # A race on this costs a little time, and changes no row.
        self._pause = 0

    def rows_of(self, text: bytes) -> list[Rows]:
        """Each way gives the same rows. Only the last can tell that the text is not valid."""
        if self._pause > 0:
            self._pause -= 1
        elif len(text) >= _MIN_BYTES_FOR_SHAPES:
            with suppress(Irregular, *_NOT_VALID):
                return [by_shape(Shapes(text), self._skip_debug)]
            self._pause = _PAUSE_CHUNKS
        if len(spans := list(pieces(text, _BY_ENTRY_BYTES))) > 1:
            with suppress(*_NOT_VALID):
                arrays = (b"".join((b"[", memoryview(text)[a + 1 : b], b"]")) for a, b in spans)
                return [by_entry(array, self._skip_debug) for array in arrays]
        return [by_entry(text, self._skip_debug)]


def by_shape(shapes: Shapes, skip_debug: bool) -> Rows:
    samples = by_entry(shapes.samples, skip_debug).tables
    return Rows(len(shapes.of_entry), {name: shapes.expand(samples[name]) for name in samples})


def by_entry(text: bytes, skip_debug: bool) -> Rows:
    columns = parse(text)
    encoded = {name: columns[name].dictionary_encode() for name in _REPETITIVE}
    rows = _rows_by_table(encoded)
    extra = leftovers(text, columns, _stored_keys(columns, rows))
    columns |= encoded | {"extra": extra}
    if skip_debug:
        rows["frames"][:] = False
        columns["args"] = without_call_stacks(columns["args"])

    tables = {table: _select(columns, table, mask) for table, mask in rows.items()}
    events = tables["events"]
    kinds = dialects.classify(events["ph"], events["cat"], events["name"])
    typed = typed_args(events, kinds == dialects.KIND["memory"]) | {"kind": from_ints(kinds)}
    tables["events"] = pa.record_batch(
        [*events.columns, *typed.values()], [*events.schema.names, *typed]
    )
    return Rows(len(extra), tables)


def _rows_by_table(encoded: dict[str, pa.Array]) -> dict[str, Mask]:
    is_flow = lookup(encoded["ph"], lambda ph: ph in ("s", "t", "f")) == 1
    is_span = lookup(encoded["ph"], lambda ph: ph == "X") == 1
    is_frame = is_span & (lookup(encoded["cat"], lambda cat: cat == "python_function") == 1)
    if encoded["cat"].null_count:
        # JAX marks its frames by name.
        is_marked = lookup(encoded["name"], lambda name: bool(name) and name[0] == "$") == 1
        is_frame |= is_span & is_marked & ~is_valid(encoded["cat"])
    return {"events": ~(is_flow | is_frame), "flows": is_flow, "frames": is_frame}


def _stored_keys(columns: dict[str, pa.Array], rows: dict[str, Mask]) -> dict[str, Mask]:
    stored = {}
    for key in grammar.STORED_KEYS:
        stored[key] = is_valid(columns[key])
        for table, mask in rows.items():
            if key not in _COLUMNS[table] and key not in _IMPLIED.get(table, ()):
                stored[key] = stored[key] & ~mask
    return stored


def _select(columns: dict[str, pa.Array], table: str, mask: Mask) -> pa.RecordBatch:
    names = _COLUMNS[table] | {"extra": "extra"}
    batch = pa.record_batch([columns[key] for key in names], list(names.values()))
    places = from_ints(np.flatnonzero(mask))
    return batch.take(places).append_column("event_id", places)
