"""Guess, on whole arrays, where the entries of a chunk end and where its members' numbers lie."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import Ints, Mask, from_ints, strings

# What is scanned at once stays in the processor's cache.
_BLOCK = 1 << 19
# A longer number may not fit a BIGINT.
_MAX_DIGITS = 18
# Short numbers, such as a stream or a count of registers, recur. They cost less in a template.
_MIN_DIGITS = 4
# Item n keeps the values of a word's last n digits.
_LAST_DIGITS = np.array([0x0F0F0F0F0F0F0F0F >> 8 * (8 - n) << 8 * (8 - n) for n in range(9)], "u8")
_PADDING = np.array([1000, 100, 10, 1])
# Each step joins neighbours within a word: digits to pairs, pairs to fours, and those to one.
_JOIN_DIGITS = (
    (10 << 8 | 1, 8, 0x00FF00FF00FF00FF),
    (100 << 16 | 1, 16, 0x0000FFFF0000FFFF),
    (10_000 << 32 | 1, 32, 0xFFFFFFFF),
)


def entry_ends(data: np.ndarray) -> Ints:
    """Return the commas that follow an outermost object, as if strings held no odd brace."""
    at = np.flatnonzero(data[:-1].view(np.int8) >= ord("{"))
    found = data.take(at)
    change = (found == ord("{")).view(np.int8) - (found == ord("}")).view(np.int8)
    ends = at.compress(np.cumsum(change, dtype=np.int32) == 0) + 1
    return np.compress(data.take(ends) == ord(","), ends)


class Numbers:
    """The numbers that follow a key, without their sign, where JSON has one way to write them.

    Those are integers and, for `ts` and `dur`, up to three decimals. `pid`, `tid` and short numbers
    hardly vary, and are left out. Number i lies from `start[i]` up to `stop[i]`.
    """

    def __init__(self, data: np.ndarray) -> None:
        self._data, self._words = data, data[: len(data) // 8 * 8].view("<u8")
        colon = self._scan(data)
        # The end of the key, its quote, the colon and the next two bytes.
        words = _bits_from(self._words, (colon - 5) << 3)
        window, key = words.view(np.uint8).reshape(-1, 8), (words >> 8).astype(np.uint32)
        is_blank = window[:, 6] == ord(" ")
        is_negative = np.where(is_blank, window[:, 7], window[:, 6]) == ord("-")
        start = colon + (is_blank.view(np.uint8) + is_negative + 1)
        digits = self._digits_from(start)
        is_time = (key == _word(b'"ts"')) | (key == _word(b'dur"'))
        keep = (digits >= _MIN_DIGITS) | (is_time & (digits > 0))
        keep &= (digits <= _MAX_DIGITS) & (key != _word(b'pid"')) & (key != _word(b'tid"'))
        keep &= (window[:, 4] == ord('"')) & (window[:, 3] != ord("\\"))
        keep &= (data.take(start) != ord("0")) | ((digits == 1) & ~is_negative)
        kept = np.flatnonzero(keep)
        start = start.take(kept)
        end = stop = start + digits.take(kept)

        after = data.take(end)
        is_time = is_time.take(kept) & (after == ord("."))
        if len(times := np.flatnonzero(is_time)):
            decimals = self._digits_from(end.take(times) + 1)
            stop = end.copy()
            stop[times] += (decimals + 1) * ((decimals > 0) & (decimals <= 3))
            after = data.take(stop)
        if not (keep := _ends_a_number(after)).all():
            start, end, stop = start[keep], end[keep], stop[keep]
        self.start, self._end, self.stop = start, end, stop

    def _scan(self, data: np.ndarray) -> Ints:
        """Note which bytes are digits, and return the colons that have one within three bytes."""
        self._digit_bits = np.zeros(len(data) // 64 + 2, "<u8")
        bytes_ = self._digit_bits.view(np.uint8)
        colons = []
        for first in range(0, len(data), _BLOCK):
            block = data[first : first + _BLOCK + 3]
            is_digit = block - ord("0") < 10
            bits = np.packbits(is_digit[:_BLOCK], bitorder="little")
            bytes_[first // 8 : first // 8 + len(bits)] = bits
            near = is_digit[1:-2] | is_digit[2:-1]
            near |= is_digit[3:]
            near &= block[:-3] == ord(":")
            colons.append(np.flatnonzero(near) + first)
        colon = np.concatenate(colons)
        # Whole words are read on either side.
        return colon[slice(*np.searchsorted(colon, [7, len(data) - 32]))]

    def _digits_from(self, start: Ints) -> Ints:
        """Count the digits in a row at each place, up to 64."""
        bits = _bits_from(self._digit_bits, start)
        count: Ints = np.bitwise_count(bits & ~(bits + 1))
        return count

    def values(self) -> "Values":
        """Read all the numbers, while their text is in the processor's cache."""
        start, end = self.start, self._end
        whole, left = self._last_digits(end, end - start), end - start - 8
        for factor in (10**8, 10**16):
            longer = np.flatnonzero(left > 0)
            rest = left.take(longer)
            whole[longer] += self._last_digits(start.take(longer) + rest, rest) * factor
            left -= 8
        thousandths = np.full(len(start), -1, np.int16)
        if len(timed := np.flatnonzero(self.stop != end)):
            stop = self.stop.take(timed)
            decimals = stop - end.take(timed) - 1
            thousandths[timed] = self._last_digits(stop, decimals) * _PADDING.take(decimals)
        pieces = strings(self._data, between(start, end, len(self._data)))
        return Values(whole, thousandths, pieces.take(from_ints(np.arange(1, len(pieces), 2))))

    def _last_digits(self, end: Ints, count: Ints) -> Ints:
        """Read up to eight digits that end at each place, as one word."""
        word = _bits_from(self._words, (end - 8) << 3)
        word &= _LAST_DIGITS.take(count, mode="clip")
        for factor, shift, keep in _JOIN_DIGITS:
            word *= factor
            word >>= shift
            word &= keep
        return word.view(np.int64)


class Values(NamedTuple):
    # What stands before the point.
    whole: Ints
    # What follows it, or -1 if there is no point.
    thousandths: Ints
    whole_text: pa.Array


def between(starts: Ints, ends: Ints, size: int) -> Ints:
    """Return bounds that cut `size` bytes in pieces, of which the odd ones are the given spans."""
    bounds = np.empty(2 * len(starts) + 2, np.int32)
    bounds[0], bounds[1:-1:2], bounds[2:-1:2], bounds[-1] = 0, starts, ends, size
    return bounds


def _ends_a_number(byte: np.ndarray) -> Mask:
    ends: Mask = (byte == ord(",")) | (byte == ord("}")) | (byte <= ord(" "))
    return ends


def _word(text: bytes) -> int:
    return int.from_bytes(text, "little")


def _bits_from(words: np.ndarray, bit: Ints) -> np.ndarray:
    """Return the 64 bits that start at each place. Two aligned reads beat an unaligned one."""
    at, shift = bit >> 6, bit.astype(np.uint8) & 63
    bits: np.ndarray = words.take(at, mode="clip") >> shift
    bits |= words[1:].take(at, mode="clip") << (64 - shift)
    return bits
