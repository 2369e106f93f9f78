"""Parse a JSON array of entries into rows, with DuckDB."""

import json
from collections.abc import Iterator
from contextlib import suppress

import duckdb
import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import Ints, Mask, from_ints, is_valid, single, text_of, to_ints
from tracewh.formats.chrome import grammar
from tracewh.formats.chrome.chunks import pieces
from tracewh.formats.engine import run_query
from tracewh.formats.entries import COLUMNS, ENTRY, Rows, split, table_masks

# A double cannot hold epoch microseconds to three places. A DECIMAL's digits are nanoseconds.
_TYPES = dict.fromkeys(grammar.STORED_KEYS, "VARCHAR") | {
    "ts": "DECIMAL(19,3)",
    "dur": "DECIMAL(18,3)",
    "args": "JSON",
}
RENAMED = {"ts": "ts_ns", "dur": "dur_ns"}
_PARSE = f"SELECT json_transform(text, '[{json.dumps(_TYPES)}]') FROM input"
# DuckDB takes twenty times this in memory.
_PIECE_BYTES = 6 << 20
# DuckDB's complaint quotes the text, so it can itself be invalid UTF-8.
_BAD_TEXT = (duckdb.InvalidInputException, UnicodeDecodeError)


class NotValid(Exception):
    """The text is not valid JSON, so it needs the exact reader."""


def rows_of(text: bytes, skip_debug: bool) -> list[Rows]:
    """Only the text as one can tell that it is not valid, as a piece may be cut in a string."""
    if len(spans := list(pieces(text, _PIECE_BYTES))) > 1:
        with suppress(NotValid):
            arrays = (b"".join((b"[", memoryview(text)[a + 1 : b], b"]")) for a, b in spans)
            return [as_one(array, skip_debug) for array in arrays]
    return [as_one(text, skip_debug)]


def as_one(text: bytes, skip_debug: bool) -> Rows:
    return split(parse(text), skip_debug)


def lacks_place(entries: pa.RecordBatch) -> Mask:
    """Return the entries with a value that their columns cannot keep, which belongs in `extra`."""
    columns = {key: entries[RENAMED.get(key, key)] for key in _TYPES}
    lacks = np.abs(to_ints(entries["dur_ns"], 0)) >= 10**18
    for key, is_stored in _stored_keys(columns, table_masks(entries)).items():
        lacks |= is_valid(columns[key]) & ~is_stored
    return np.asarray(lacks)


def _as_input(text: bytes) -> pa.Table:
    offsets = pa.py_buffer(np.array([0, len(text)], np.int64))
    return pa.table([pa.LargeStringArray.from_buffers(1, offsets, pa.py_buffer(text))], ["text"])


def parse(text: bytes) -> pa.RecordBatch:
    try:
        table = run_query(_PARSE, _as_input(text))
    except _BAD_TEXT as error:
        raise NotValid from error
    columns = dict(zip(_TYPES, single(table.column(0)).values.flatten(), strict=True))
    _check_json(columns["args"], outer=1)
    columns |= {key: _nanoseconds(columns[key]) for key in RENAMED}
    named = {RENAMED.get(key, key): values for key, values in columns.items()}
    fields = pa.schema(field for field in ENTRY if field.name in named)
    entries = pa.record_batch(named, schema=fields)
    stored = _stored_keys(columns, table_masks(entries))
    return entries.append_column("extra", _extra(text, columns, stored))


def _nanoseconds(decimals: pa.Array) -> pa.Array:
    if not len(decimals):
        return pa.nulls(0, pa.int64())
    words = np.frombuffer(decimals.buffers()[1], np.int64, 2 * len(decimals), 16 * decimals.offset)
    low, high = words[::2], words[1::2]
    return from_ints(low, is_valid(decimals) & (high == low >> 63))


def _check_json(values: pa.Array, outer: int) -> None:
    """Catch what DuckDB lets through: bare `inf` and `nan`, and any depth of nesting."""
    if values.null_count == len(values):
        return
    data, offsets = text_of(values)
    # Setting this bit turns capitals into small letters, and square brackets into curly ones.
    folded = data | 0x20
    for row in _rows_with_bare_words(data, folded, offsets):
        try:
            grammar.STRICT.decode(values[row].as_py())
        except RecursionError:
            raise grammar.too_deep() from None
        except ValueError as error:
            # The other kind is Python's refusal of a very long integer, which is valid.
            if isinstance(error, json.JSONDecodeError) or "is not JSON" in str(error):
                raise NotValid from error
    if np.diff(offsets).max() >= 2 * grammar.MAX_DEPTH:
        opened = np.diff(np.searchsorted(np.flatnonzero(folded == ord("{")), offsets))
        for row in np.flatnonzero(opened >= grammar.MAX_DEPTH).tolist():
            grammar.check_depth(values[row].as_py(), outer)


def _rows_with_bare_words(data: np.ndarray, folded: np.ndarray, offsets: Ints) -> Iterator[int]:
    for first, second, third in (b"inf", b"nan"):
        found = (folded[1:-2] == first) & (folded[2:-1] == second) & (folded[3:] == third)
        before = np.flatnonzero(found)
        before = before[np.isin(data[before], np.frombuffer(b":,[-", np.uint8))]
        if len(before):
            yield from np.unique(np.searchsorted(offsets, before, "right") - 1).tolist()


def _stored_keys(columns: dict[str, pa.Array], tables: dict[str, Mask]) -> dict[str, Mask]:
    """Return, for each key, the entries that have it and whose table keeps it."""
    stored = {key: is_valid(values) for key, values in columns.items()}
    for table, mask in tables.items():
        # All frames have the same phase and category.
        for key in stored.keys() - {"ph", "cat"}:
            if RENAMED.get(key, key) not in COLUMNS[table]:
                stored[key] = stored[key] & ~mask
    return stored


def _extra(text: bytes, columns: dict[str, pa.Array], stored: dict[str, Mask]) -> pa.Array:
    """Return, as JSON, what each entry holds beside the keys that are `stored` for it."""
    if _all_is_stored(text, columns, stored):
        return pa.nulls(len(columns["ph"]), pa.string())
    key_sets = sum(mask.astype(np.int64) << bit for bit, mask in enumerate(stored.values()))
    distinct, which = np.unique(key_sets, return_inverse=True)
    # In a merge patch, null removes a key.
    patches = [
        json.dumps({key: None for bit, key in enumerate(stored) if key_set >> bit & 1})
        for key_set in distinct.tolist()
    ]
    entries = run_query("SELECT unnest(text -> '$[*]') AS entry FROM input", _as_input(text))
    extra = run_query(
        """SELECT CASE WHEN entry ^@ '{' THEN nullif(json_merge_patch(entry, patch)::VARCHAR, '{}')
               ELSE '{"entry":' || coalesce(entry, 'null') || '}' END FROM input""",
        entries.append_column("patch", pa.array(patches).take(from_ints(which))),
    )
    result = single(extra.column(0))
    _check_json(result, outer=0)
    return result


def _all_is_stored(text: bytes, columns: dict[str, pa.Array], stored: dict[str, Mask]) -> bool:
    """Prove that no key was passed over, at a fiftieth of the cost of listing the keys.

    Each colon of the text follows a stored key or lies in a stored value, unless a key was missed.
    """
    if columns["ph"].null_count or (b"\\" in text and b"\\u003" in text):
        return False
    expected = sum(np.count_nonzero(mask) for mask in stored.values())
    for key in stored:
        if pa.types.is_string(columns[key].type) and columns[key].null_count < len(columns[key]):
            expected += np.count_nonzero(text_of(columns[key])[0] == ord(":"))
    return bool(np.count_nonzero(np.frombuffer(text, np.uint8) == ord(":")) == expected)
