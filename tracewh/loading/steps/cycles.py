"""Find the cycle that covers most of a sequence."""

from typing import NamedTuple

import numpy as np

from tracewh.formats.arrays import Ints

MIN_REPEATS = 3
_BASE = np.uint64(0x9E3779B97F4A7C15)
_MOST_TRIED = 64


class Cycle(NamedTuple):
    """From `first` until `stop`, each item equals the one a `length` later."""

    length: int
    first: int
    stop: int


def longest_cycle(items: Ints) -> Cycle | None:
    """Return the one that repeats over at least half of the items, in its shortest form.

    >>> longest_cycle(np.array([9, 1, 2, 2, 1, 2, 2, 1, 2, 2, 1, 8]))
    Cycle(length=3, first=1, stop=11)
    """
    middle, best = len(items) // 2, Cycle(0, 0, 0)
    lengths = _lengths_that_repeat_at(items, middle)
    for _ in range(_MOST_TRIED):
        if not len(lengths):
            break
        length = int(lengths[0])
        breaks = np.flatnonzero(items[length:] != items[:-length])
        bounds = np.concatenate([[-1], breaks, [len(items) - length]])
        widest = int(np.diff(bounds).argmax())
        found = Cycle(length, int(bounds[widest]) + 1, int(bounds[widest + 1]) + length)
        covered = found.stop - found.first
        if covered >= MIN_REPEATS * length and covered > best.stop - best.first:
            best = found
        # Its multiples would find the same stretch again.
        lengths = lengths[(lengths % length != 0) | (lengths > max(covered // 2, length))]
    return best if best.length and 2 * (best.stop - best.first) >= len(items) else None


def _lengths_that_repeat_at(items: Ints, place: int) -> Ints:
    """Return each length for which two neighbouring blocks that border on the place are alike.

    A rolling hash compares the blocks of all lengths at once.
    """
    powers = np.cumprod(np.full(len(items), _BASE))
    sums = np.append(np.uint64(0), np.cumsum((items.astype(np.uint64) + np.uint64(1)) * powers))
    lengths = np.arange(1, len(items) // MIN_REPEATS + 1)
    repeats = np.zeros(len(lengths), np.bool_)
    for blocks_before in range(3):
        a, b, c = (place + (n - blocks_before) * lengths for n in range(3))
        first, second, third = (sums.take(bound, mode="clip") for bound in (a, b, c))
        is_alike = (second - first) * powers[lengths - 1] == third - second
        repeats |= is_alike & (a >= 0) & (c <= len(items))
    return lengths[repeats]
