"""Decode the stats of many events at once, and write them as JSON args."""

import base64
import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import Ints, Mask, from_ints, single, strings, text_of, to_ints
from tracewh.formats.engine import run_query
from tracewh.formats.xspace.wire import BYTES, FIXED64, VARINT, Fields, Wire

_ABSENT = -1
_encode = json.JSONEncoder(ensure_ascii=False).encode


def as_text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def _as_json(values: Iterable[Any]) -> pa.Array:
    """Stored args have DuckDB's spelling of numbers and escapes, whatever the format."""
    texts = pa.table([pa.array(map(_encode, values), pa.string())], ["text"])
    return single(run_query("SELECT json(text)::VARCHAR FROM input", texts)[0]).cast(pa.string())


class Stats:
    """A dict for each of some owners, as rows of an owner, a key and a value.

    As in a dict, a key that is set again keeps its place and takes the new value.
    """

    def __init__(self, owners: int) -> None:
        self.owners = owners
        self.keys = defaultdict[str, int](count().__next__)
        # Values are JSON, and a row has the place of its own among these.
        self._values = [pa.array(["null"])]
        self._rows: list[tuple[Ints, Ints, Ints]] = [(np.empty(0, np.int64),) * 3]

    def read(self, wire: Wire, outer: Fields, number: int, names: Mapping[int, str]) -> None:
        """Add the XStats that some messages, one for each owner, hold in this field."""
        held = outer.having(number, BYTES)
        end = outer.end.take(held)
        fields = wire.fields(end - outer.value.take(held), end)
        ids = from_ints(fields.column(1, len(held))).dictionary_encode()
        keys = [self.keys[names.get(id_) or str(id_)] for id_ in ids.dictionary.to_pylist()]
        values = np.zeros(len(held), np.int64)
        for rows, found in self._values_in(wire, fields, names):
            values[fields.message.take(rows)] = found
        key_of = np.array(keys, np.int64).take(to_ints(ids.indices))
        self._rows.append((outer.message.take(held), key_of, values))

    def _values_in(
        self, wire: Wire, fields: Fields, names: Mapping[int, str]
    ) -> Iterable[tuple[Ints, Ints]]:
        kinds: list[tuple[int, int, Any, Callable[[Any], Any] | None]] = [
            (2, FIXED64, np.float64, lambda number: number if math.isfinite(number) else None),
            (3, VARINT, np.uint64, None),
            (4, VARINT, np.int64, None),
            (5, BYTES, None, as_text),
            (6, BYTES, None, lambda raw: base64.b64encode(raw).decode()),
            (7, VARINT, np.uint64, names.get),
        ]
        for number, wire_type, dtype, meaning in kinds:
            if len(rows := fields.having(number, wire_type)):
                value = fields.value.take(rows)
                if wire_type == BYTES:
                    raw = _slices(wire.bytes, fields.end.take(rows), value)
                else:
                    raw = from_ints(value.view(dtype))
                yield rows, self._add_distinct(raw, meaning) if meaning else self._add_ints(raw)

    def _add(self, texts: pa.Array) -> int:
        first = sum(map(len, self._values))
        self._values.append(texts)
        return first

    def _add_ints(self, numbers: pa.Array) -> Ints:
        return self._add(numbers.cast(pa.string())) + np.arange(len(numbers))

    def _add_distinct(self, raw: pa.Array, meaning: Callable[[Any], Any]) -> Ints:
        coded = raw.dictionary_encode()
        first = self._add(_as_json(map(meaning, coded.dictionary.to_pylist())))
        return first + to_ints(coded.indices).astype(np.int64)

    def inherit(self, other: "Stats", source: Ints) -> None:
        """Give each owner the stats of its `source` among the other's owners."""
        owner, key, value = other.in_order()
        sizes = np.bincount(owner, minlength=other.owners)
        counts = sizes.take(source)
        shift = (np.cumsum(sizes) - sizes).take(source) - (np.cumsum(counts) - counts)
        rows = np.repeat(shift, counts) + np.arange(counts.sum())
        keys = np.array([self.keys[name] for name in other.keys], np.int64)
        values = self._add(other.all_values()) + value.take(rows)
        self._rows.append((np.repeat(np.arange(len(source)), counts), keys[key[rows]], values))

    def set(self, key: str, owners: Ints, values: Ints | Sequence[Any]) -> None:
        """A value of None sets nothing."""
        if isinstance(values, np.ndarray):
            places = self._add_ints(from_ints(values))
        else:
            owners = owners[[value is not None for value in values]]
            given = [value for value in values if value is not None]
            places = self._add_distinct(pa.array(given), lambda value: value) if given else owners
        self._put(key, owners, places)

    def copy(self, key: str, to: str, among: Mask) -> None:
        owners = np.flatnonzero(among & ((places := self._places(key)) != _ABSENT))
        self._put(to, owners, places.take(owners))

    def _put(self, key: str, owners: Ints, places: Ints) -> None:
        self._rows.append((owners, np.full(len(owners), self.keys[key]), places))

    def _places(self, key: str) -> Ints:
        places = np.full(self.owners, _ABSENT)
        for owner, keys, value in self._rows if key in self.keys else ():
            rows = np.flatnonzero(keys == self.keys[key])
            places[owner.take(rows)] = value.take(rows)
        return places

    def has(self, key: str) -> Mask:
        return np.asarray(self._places(key) != _ABSENT)

    def get(self, key: str, owners: Ints, default: Any = None) -> list[Any]:
        if not len(owners):
            return []
        places = self._places(key).take(owners)
        texts = self.all_values().take(from_ints(places, places != _ABSENT))
        return list(json.loads(f"[{','.join(texts.fill_null(_encode(default)).to_pylist())}]"))

    def all_values(self) -> pa.Array:
        self._values = [pa.concat_arrays(self._values)] if len(self._values) > 1 else self._values
        return self._values[0]

    def in_order(self) -> tuple[Ints, Ints, Ints]:
        """Return the rows by owner, with each key once."""
        owner, key, value = map(np.concatenate, zip(*self._rows, strict=True))
        pairs = owner * len(self.keys) + key
        if not np.diff(np.sort(pairs)).all():
            _, first, which = np.unique(pairs, return_index=True, return_inverse=True)
            value[first[which]] = value.copy()
            owner, key, value = (column.take(np.sort(first)) for column in (owner, key, value))
        order = np.argsort(owner, kind="stable")
        return owner.take(order), key.take(order), value.take(order)

    def as_json(self) -> pa.Array:
        """Each object is a run of tokens: a key with what precedes it, its value, and a close."""
        owner, key, value = self.in_order()
        keys = _as_json(self.keys).to_pylist()
        signs = [*(f"{before}{name}:" for name in keys for before in ",{"), "}", "{}"]
        sizes = np.bincount(owner, minlength=self.owners)
        ends = np.cumsum(2 * sizes + 1)
        tokens = np.empty(2 * len(owner) + self.owners, np.int64)
        at = 2 * np.arange(len(owner)) + owner
        tokens[at] = 2 * key + (np.diff(owner, prepend=-1) > 0)
        tokens[at + 1] = len(signs) + value
        tokens[ends - 1] = len(signs) - 2 + (sizes == 0)
        texts = pa.concat_arrays([pa.array(signs), self.all_values()])
        data, offsets = text_of(texts.take(from_ints(tokens)))
        return strings(data, offsets.take(np.append(0, ends)))


def _slices(data: np.ndarray, end: Ints, size: Ints) -> pa.Array:
    """Arrow's offsets must rise, so what lies between two slices is an item too."""
    order = np.argsort(end, kind="stable")
    bounds = np.stack([end - size, end], axis=1)[order].ravel()
    places = np.empty_like(order)
    places[order] = 2 * np.arange(len(order))
    return strings(data, bounds).view(pa.binary()).take(from_ints(places))
