"""Parse a JSON array of entries into rows with the compiled scanner.

It reads only plain entries, whose stored form it can tell from their text. DuckDB reads the others,
so the rows are those that DuckDB would give for all.
"""

import secrets
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tracewh.formats.args import KEYS as ARG_KEYS
from tracewh.formats.arrays import MISSING, Ints, from_ints, strings, to_ints, with_validity
from tracewh.formats.chrome import grammar, parse
from tracewh.formats.chrome._scanner import columns as scan_columns
from tracewh.formats.chrome._scanner import plain_size
from tracewh.formats.entries import ENTRY, Rows, split

_NAME, _TEXT, _ARGS, _TIME, _INTEGER = "ntaui"
_TYPES = dict.fromkeys(grammar.STORED_KEYS, _NAME) | {"id": _TEXT, "args": _ARGS}
_TYPES |= dict.fromkeys(parse.RENAMED, _TIME)
_FIELDS = tuple(_TYPES.items())
_TYPED_ARGS = tuple((key, _NAME if is_text else _INTEGER) for key, is_text in ARG_KEYS.items())
_SEED = secrets.randbits(64)


class Scanned(NamedTuple):
    entries: pa.RecordBatch
    # The typed args that occur.
    args: dict[str, pa.Array]
    # Where each entry starts in the text, and the rows that are not plain, and so not to be used.
    starts: Ints
    left: Ints


def pass_over(text: bytes, start: int) -> int:
    """Return where the entries from `start` on are no longer surely whole and valid."""
    end = min(len(text), start + grammar.MAX_ENTRY_BYTES)
    return start + plain_size(text, start, end, _FIELDS, (), _SEED)


def scan(text: bytes) -> Scanned | None:
    """Return None if the array cannot be valid."""
    found = scan_columns(text, 1, len(text) - 1, _FIELDS, _TYPED_ARGS, _SEED)
    if found is None:
        return None
    starts, left = (np.frombuffer(buffer, np.int32) for buffer in found[:2])
    columns = {
        name: _array(type_, *buffers) if buffers[0] else _nulls(name, len(starts))
        for (key, type_), buffers in zip(_FIELDS, found[2], strict=True)
        if (name := parse.RENAMED.get(key, key))
    }
    entries = pa.record_batch(columns | {"extra": _nulls("extra", len(starts))}, schema=ENTRY)
    args = {
        key: _array(type_, *buffers)
        for (key, type_), buffers in zip(_TYPED_ARGS, found[3], strict=True)
        if buffers[0]
    }
    return Scanned(entries, args, starts + 1, left)


def rows_of(text: bytes, skip_debug: bool) -> list[Rows]:
    if (scanned := scan(text)) is None:
        # DuckDB takes an empty array, and a comma at an array's end.
        if text[:-1].rstrip().endswith((b"[", b",")):
            return parse.rows_of(text, skip_debug)
        raise parse.NotValid
    entries, args, starts, left = scanned
    is_left = parse.lacks_place(entries)
    is_left[left] = True
    places = np.flatnonzero(is_left)
    if 2 * len(places) > len(starts):
        return parse.rows_of(text, skip_debug)
    rows = split(entries, skip_debug, args)
    if len(places):
        # Each ends at the comma before the next.
        ends = np.append(starts[1:], len(text) - 1)[places].tolist()
        spans = zip(starts[places].tolist(), ends, strict=True)
        texts = [text[start:end].rstrip().removesuffix(b",") for start, end in spans]
        rows = _with_others(rows, parse.as_one(b"[%b]" % b",".join(texts), skip_debug), places)
    return [rows]


def _nulls(name: str, size: int) -> pa.Array:
    return pa.nulls(size, ENTRY.field(name).type)


def _array(type_: str, values: bytes, text: bytes, name_ends: bytes) -> pa.Array:
    if type_ in (_TIME, _INTEGER):
        numbers = np.frombuffer(values, np.int64)
        return from_ints(numbers, numbers != MISSING)
    own = np.frombuffer(values, np.int32)
    if type_ == _NAME:
        names = _strings(text, np.frombuffer(name_ends, np.int32))
        return pa.DictionaryArray.from_arrays(from_ints(own, own >= 0), names, safe=False)
    return with_validity(_strings(text, own), np.diff(own, prepend=np.int32(0)) > 0)


def _strings(text: bytes, ends: Ints) -> pa.Array:
    return strings(np.frombuffer(text, np.uint8), np.append(np.int32(0), ends))


def _with_others(rows: Rows, others: Rows, places: Ints) -> Rows:
    """Put the `others` in place of these entries."""
    tables = {}
    for table, own in rows.tables.items():
        other, own_ids = others.tables[table], to_ints(own["event_id"])
        kept = np.flatnonzero(~np.isin(own_ids, places, kind="table"))
        if len(other) or len(kept) < len(own):
            ids, at = places[to_ints(other["event_id"])], other.schema.get_field_index("event_id")
            both = pa.concat_batches([own, other.set_column(at, "event_id", from_ints(ids))])
            added = len(own) + np.arange(len(ids))
            own = both.take(from_ints(np.insert(kept, np.searchsorted(own_ids[kept], ids), added)))
        tables[table] = own
    return Rows(rows.entries, tables)
