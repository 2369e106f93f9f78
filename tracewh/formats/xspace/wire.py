"""Decode many small protobuf messages at once, as a Python object for each takes microseconds.

They are read in step: first every message's first field, then every second one, and so on.
"""

from typing import NamedTuple

import numpy as np
from google.protobuf.message import DecodeError

from tracewh.formats.arrays import Ints

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5
# Each costs a pass, however few messages have so many. A real event has a few dozen.
_MAX_FIELDS = 10_000
_LONGEST_FIELD_HEAD = 32


class Fields(NamedTuple):
    """A row for each field; of one message's, the later ones come later."""

    message: Ints
    tag: Ints
    # An integer or a double's bits; or the length of the bytes, which stop at `end`.
    value: Ints
    end: Ints

    def having(self, number: int, wire_type: int) -> Ints:
        return np.flatnonzero(self.tag == number << 3 | wire_type)

    def column(self, number: int, messages: int) -> Ints:
        """Return each message's value of an integer field, which is 0 if it has none."""
        values, rows = np.zeros(messages, np.int64), self.having(number, VARINT)
        values[self.message.take(rows)] = self.value.take(rows)
        return values


class Wire:
    def __init__(self, content: bytes) -> None:
        self.bytes = np.frombuffer(content + bytes(_LONGEST_FIELD_HEAD), np.uint8)
        # The eight bytes from each place on.
        self._words = np.ndarray(len(self.bytes) - 7, "<u8", self.bytes, strides=(1,))

    def fields(self, start: Ints, end: Ints) -> Fields:
        """Return the fields of the messages that lie between these places."""
        message, at = np.arange(len(start)), start
        found = [[message[:0]] * 4]
        for _ in range(_MAX_FIELDS):
            if not (goes_on := at < end).all():
                if (at > end).any():
                    break
                message, at, end = message[goes_on], at[goes_on], end[goes_on]
            if not len(message):
                return Fields(*map(np.concatenate, zip(*found, strict=True)))
            tag, after_tag = self._varints(at)
            value, at = self._values(tag, after_tag)
            found.append([message, tag, value, at])
        raise DecodeError

    def _values(self, tag: Ints, at: Ints) -> tuple[Ints, Ints]:
        (value, end), wire_type = self._varints(at), tag & 7
        size = value * (wire_type == BYTES)
        if tag.min() < 8 or size.min() < 0 or size.max() > len(self.bytes):
            raise DecodeError
        end += size
        if len(rows := np.flatnonzero(wire_type & ~BYTES)):
            if not np.isin(wire_type[rows], (FIXED64, FIXED32)).all():
                raise DecodeError
            value[rows] = self._words[at[rows]].view(np.int64)
            end[rows] = at[rows] + np.where(wire_type[rows] == FIXED64, 8, 4)
        return value, end

    def _varints(self, at: Ints) -> tuple[Ints, Ints]:
        """Each byte holds seven bits, and all but the last have their top bit set."""
        if (first := self.bytes.take(at)).max() < 0x80:
            return first.astype(np.int64), at + 1
        word = self._words[at]
        stops = ~word & 0x8080808080808080
        kept = stops ^ (stops - 1)
        word &= kept
        word = word & 0x007F007F007F007F | (word & 0x7F007F007F007F00) >> 1
        word = word & 0x00003FFF00003FFF | (word & 0x3FFF00003FFF0000) >> 2
        word = word & 0x000000000FFFFFFF | (word & 0x0FFFFFFF00000000) >> 4
        end = at + (np.bitwise_count(kept) >> 3)
        if len(rows := np.flatnonzero(stops == 0)):
            ninth, tenth = (self.bytes.take(end[rows] + n).astype(np.uint64) for n in (0, 1))
            word[rows] |= (ninth & 0x7F) << 56 | (ninth >> 7 & tenth) << 63
            end[rows] += 1 + (ninth >> 7).astype(np.int64)
        return word.view(np.int64), end
