"""Parse each template of entry once, and put every entry's own numbers back.

A job repeats itself, so most entries differ from an earlier one only in times and ids. An entry
without those numbers is its template. Nothing here reads JSON: it guesses where entries and numbers
lie, and DuckDB parses one sample of each template, with a marker in place of each number. Where the
markers turn up in the result is where the numbers belong. A wrong guess raises `Irregular`.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import (
    Ints,
    Mask,
    from_ints,
    is_valid,
    strings,
    text_of,
    to_ints,
    with_validity,
)
from tracewh.formats.chrome.chunks import pieces
from tracewh.formats.chrome.numbers import Numbers, Values, between, entry_ends
from tracewh.formats.engine import run_query

# A marker is this, followed by the number's place in its entry in three digits, from 1.
_PREFIX = b"73918264507"
_MARKER = int(_PREFIX) * 1000
_MARKER_BYTES = len(_PREFIX) + 3
_MARKERS = b"".join(b"%d" % (_MARKER + place) for place in range(1000))
# A piece is passed over a dozen times, so it should stay in the processor's cache.
_PIECE_BYTES = 2 << 20
# Stands for a number in a template. Valid JSON cannot hold it.
_GAP = 1
# Past these a time is out of range, which is the parser's to judge.
_MAX_MICROSECONDS = {"ts_ns": 9 * 10**15, "dur_ns": 10**15}


class Irregular(Exception):
    """The chunk must be parsed entry by entry."""


class _Piece(NamedTuple):
    templates: pa.DictionaryArray
    numbers_per_entry: Ints
    numbers: Values


def _split_piece(text: bytes, before: int, after: int) -> _Piece:
    """Split the entries between two commas or brackets into their templates and their numbers."""
    skipped = before % 8
    data = np.frombuffer(text, np.uint8)[before - skipped : after + 1]
    numbers = Numbers(data)
    starts = np.concatenate([[0], entry_ends(data[skipped:-1]), [after - before]]) + skipped + 1
    first = np.searchsorted(numbers.start, starts)

    # Each number leaves its first byte behind, to become the gap.
    around = strings(data, between(numbers.start + 1, numbers.stop, len(data)))
    rest, bounds = text_of(around.take(from_ints(np.arange(0, len(around), 2))))
    rest = rest if rest.flags.writeable else rest.copy()
    rest[bounds[1:-1] - 1] = _GAP
    rest[-1] = ord(",")
    removed = np.append(0, numbers.stop - bounds[1:-1])
    templates = strings(rest, starts - removed.take(first)).dictionary_encode()
    return _Piece(templates, np.diff(first), numbers.values())


class Templates:
    def __init__(self, text: bytes, max_share: float = 0.35) -> None:
        """`text` is an array of entries. Give up if its templates take over `max_share` of it."""
        split = [_split_piece(text, *piece) for piece in pieces(text, _PIECE_BYTES)]
        templates = pa.concat_arrays([piece.templates for piece in split])
        if text_of(templates.dictionary)[0].size > max_share * len(text):
            raise Irregular
        self.of_entry: Ints = to_ints(templates.indices).astype(np.intp)
        # The numbers of entry i are those from first[i] up to first[i + 1].
        self._first = np.cumsum(np.concatenate([[0], *(p.numbers_per_entry for p in split)]))
        self._whole = np.concatenate([piece.numbers.whole for piece in split])
        self._thousandths = np.concatenate([piece.numbers.thousandths for piece in split])
        self._has_fractions = bool(self._thousandths.max(initial=-1) >= 0)
        self._texts = [piece.numbers.whole_text for piece in split]
        self.samples = self._with_markers(*text_of(templates.dictionary))

    def _with_markers(self, templates: np.ndarray, bounds: Ints) -> bytes:
        """Return a JSON array with an entry per template."""
        gaps = np.flatnonzero(templates == _GAP)
        first = np.searchsorted(gaps, bounds)
        counts = np.diff(first)
        if (
            counts.max() >= 1000
            or not np.array_equal(counts.take(self.of_entry), np.diff(self._first))
            or len(_find_markers(templates))
        ):
            raise Irregular
        places = np.arange(len(gaps)) - np.repeat(first[:-1], counts) + 1
        widened = bytearray(templates).replace(bytes([_GAP]), bytes(_MARKER_BYTES))
        marked = np.frombuffer(widened, np.uint8)
        at = gaps + np.arange(len(gaps)) * (_MARKER_BYTES - 1)
        markers = np.frombuffer(_MARKERS, np.uint8).reshape(-1, _MARKER_BYTES)
        marked[at[:, None] + np.arange(_MARKER_BYTES)] = markers[places]
        bounds = bounds + first * (_MARKER_BYTES - 1)
        marked[bounds[1:] - 1] = ord(" ")
        # If each template is a value by itself, the guesses where entries end were right.
        each = pa.table([strings(marked, bounds)], ["template"])
        if not run_query("SELECT bool_and(json_valid(template)) FROM input", each)[0][0].as_py():
            raise Irregular
        marked[bounds[1:] - 1] = ord(",")
        return b"[" + marked[:-1].tobytes() + b"]"

    def expand(self, samples: pa.RecordBatch) -> pa.RecordBatch:
        """Turn rows of samples, whose `event_id` is their template, into those of all entries."""
        if not len(samples):
            return samples
        row_of_template = np.full(self.of_entry.max() + 1, -1)
        row_of_template[to_ints(samples["event_id"])] = np.arange(len(samples))
        rows = row_of_template.take(self.of_entry)
        entries = np.flatnonzero(rows >= 0)
        rows = rows.take(entries)
        # Adding a marker's place to this gives its number.
        before = self._first.take(entries) - 1
        columns = []
        for name, column in zip(samples.schema.names, samples.columns, strict=True):
            if name == "event_id":
                columns.append(from_ints(entries))
            elif column.null_count == len(column):
                columns.append(_nulls(column, len(rows)))
            elif pa.types.is_dictionary(column.type):
                if len(_find_markers(text_of(column.dictionary)[0])):
                    raise Irregular
                columns.append(column.take(from_ints(rows)))
            elif pa.types.is_string(column.type):
                columns.append(self._fill_text(column, rows, before))
            else:
                columns.append(self._fill_ints(column, rows, before, _MAX_MICROSECONDS.get(name)))
        return pa.record_batch(columns, samples.schema.names)

    def _fill_ints(
        self, column: pa.Array, rows: Ints, before: Ints, max_microseconds: int | None
    ) -> pa.Array:
        sample = to_ints(column, 0)
        place = np.abs(sample, dtype=np.int64) // (1000 if max_microseconds else 1) - _MARKER
        is_marker = (place > 0) & (place < 1000)
        values = sample.take(rows)
        if is_marker.any():
            marked = np.flatnonzero(is_marker.take(rows))
            which = before.take(marked) + place.take(rows.take(marked))
            own = self._whole.take(which)
            if max_microseconds:
                if own.max() >= max_microseconds:
                    raise Irregular
                own *= 1000
                if self._has_fractions:
                    own += np.maximum(self._thousandths.take(which), 0)
            else:
                self._require_whole(which)
            values[marked] = own * np.sign(values.take(marked)) if sample.min() < 0 else own
        return from_ints(values, _valid(column, rows))

    def _fill_text(self, column: pa.Array, rows: Ints, before: Ints) -> pa.Array:
        text, bounds = text_of(column)
        at = _find_markers(text)
        if not len(at):
            return column.take(from_ints(rows))
        digits = text[at[:, None] + len(_PREFIX) + np.arange(3)] - ord("0")
        # The numbers and the samples' pieces go into one array, which a single take then joins.
        cuts = np.unique(np.concatenate([bounds, at, at + _MARKER_BYTES]))
        source = pa.concat_arrays([*self._texts, strings(text, cuts)])
        piece = np.arange(len(cuts) - 1) + len(self._whole)
        is_number = np.zeros(len(piece), np.bool_)
        markers = np.searchsorted(cuts, at)
        piece[markers], is_number[markers] = digits @ np.array([100, 10, 1]), 1

        first = np.searchsorted(cuts, bounds)
        counts = np.diff(first).take(rows)
        ends = np.cumsum(counts)
        of_sample = np.repeat(first.take(rows) - ends + counts, counts) + np.arange(ends[-1])
        is_number = is_number.take(of_sample)
        joined = piece.take(of_sample) + np.repeat(before, counts) * is_number
        if self._has_fractions:
            self._require_whole(joined.compress(is_number))
        text, bounds = text_of(source.take(from_ints(joined)))
        filled = strings(text, bounds.take(np.append(0, ends)))
        valid = _valid(column, rows)
        return filled if valid is None else with_validity(filled, valid)

    def _require_whole(self, which: Ints) -> None:
        """Only as a time is a fraction kept as it was written."""
        if self._has_fractions and (self._thousandths.take(which) >= 0).any():
            raise Irregular


def _valid(column: pa.Array, rows: Ints) -> Mask | None:
    return is_valid(column).take(rows) if column.null_count else None


def _nulls(column: pa.Array, count: int) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        indices = pa.nulls(count, column.indices.type)
        return pa.DictionaryArray.from_arrays(indices, column.dictionary, safe=False)
    return pa.nulls(count, column.type)


def _find_markers(text: np.ndarray) -> Ints:
    if len(text) < _MARKER_BYTES:
        return np.empty(0, np.intp)
    room = len(text) - _MARKER_BYTES + 1
    at = np.flatnonzero((text[:room] == _PREFIX[0]) & (text[1 : room + 1] == _PREFIX[1]))
    wanted = np.frombuffer(_PREFIX, np.uint8)
    return at.compress((text[at[:, None] + np.arange(len(wanted))] == wanted).all(axis=1))
