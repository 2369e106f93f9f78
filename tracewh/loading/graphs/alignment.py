"""Pair a replay's kernels with captured launches, by their names. A name is an integer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

# A kernel's place in the replay, to its launch's place in the capture.
Pairs = dict[int, int]
# The names of all copies and of all memsets, as the macro `_node_name` gives them.
_TRANSFERS = (-1, -2)


class Alignment(NamedTuple):
    # Only the pairs that are beyond doubt.
    pairs: Pairs
    # Kernels and launches, together, that have no counterpart.
    unpaired: int = 0
    # Kernels in whose place the capture has another.
    replaced: int = 0


def by_name(replayed: Sequence[int], captured: Sequence[int]) -> Alignment:
    """Keep the pairs on which all longest common subsequences agree.

    >>> by_name([1, 2, 3, 4], [9, 1, 2, 4]).pairs
    {0: 1, 1: 2, 3: 3}
    >>> by_name([1, 2, 3], [1, 2, 2, 3]).pairs
    {0: 0, 2: 3}
    """
    if replayed == captured:
        return Alignment({place: place for place in range(len(replayed))})
    earliest = _earliest_pairs(replayed, captured)
    # Every other longest subsequence lies between these two.
    latest = _earliest_pairs(captured, replayed)
    pairs = {kernel: launch for kernel, launch in earliest.items() if latest.get(launch) == kernel}
    moved = _overtaken(replayed, captured, pairs)
    pairs |= moved
    found, taken = earliest | moved, {*earliest.values(), *moved.values()}
    bounds = [(-1, -1), *sorted(earliest.items()), (len(replayed), len(captured))]
    replaced = sum(
        min(
            sum(kernel not in found for kernel in range(a[0] + 1, z[0])),
            sum(launch not in taken for launch in range(a[1] + 1, z[1])),
        )
        for a, z in pairwise(bounds)
    )
    return Alignment(pairs, len(replayed) + len(captured) - len(found) - len(taken), replaced)


def _earliest_pairs(left: Sequence[int], right: Sequence[int]) -> Pairs:
    """Return the longest common subsequence that lies earliest in `right`.

    difflib takes the longest block first, and so shifts a model's equal layers against each other.
    This is the usual table with a row as one integer: a bit is 0 where the length grows.
    """
    places: dict[int, int] = defaultdict(int)
    for place, name in enumerate(right):
        places[name] |= 1 << place
    rows = [(1 << len(right)) - 1]
    for name in left:
        matches = rows[-1] & places[name]
        rows.append(((rows[-1] + matches) | (rows[-1] - matches)) & rows[0])
    pairs, i, j = {}, len(left), len(right)
    while i and j:
        if rows[i] >> (j - 1) & 1:
            j -= 1
        elif left[i - 1] == right[j - 1]:
            i, j = i - 1, j - 1
            pairs[i] = j
        else:
            i -= 1
    return dict(reversed(pairs.items()))


def _overtaken(replayed: Sequence[int], captured: Sequence[int], pairs: Pairs) -> Pairs:
    """Pair the kernels that only changed places, as those of parallel branches do."""
    # Where records are missing, two namesakes that are left over need not be the same kernel.
    if Counter(replayed) != Counter(captured):
        return {}
    taken, free = set(pairs.values()), defaultdict(list)
    for launch in reversed(range(len(captured))):
        if launch not in taken:
            free[captured[launch]].append(launch)
    return {place: free[name].pop() for place, name in enumerate(replayed) if place not in pairs}


def by_position(
    replayed: Sequence[int], captured: Sequence[int | None], calls: Sequence[int | None]
) -> Alignment | None:
    """Pair launches that name no kernel one to one, if enough else bears that out.

    `calls` is equal for launches that equal calls of an op made, which should run equal kernels.

    >>> by_position([7, 8, 7, 8], [None] * 4, calls=[1, 2, 1, 2]).pairs
    {0: 0, 1: 1, 2: 2, 3: 3}
    >>> by_position([7, 8, 8, 7], [None] * 4, calls=[1, 2, 1, 2]) is None
    True
    """
    if len(replayed) != len(captured):
        return None
    kernel_of: dict[int, int] = {}
    agreeing = differing = 0
    for kernel, name, call in zip(replayed, captured, calls, strict=True):
        if name is not None or kernel in _TRANSFERS:
            if kernel != name:
                return None
            agreeing += 1
        elif call in kernel_of:
            agreeing += kernel_of[call] == kernel
            differing += kernel_of[call] != kernel
        elif call is not None:
            kernel_of[call] = kernel
    # Equal calls may differ in what is not recorded, such as a layer's window.
    if agreeing < max(2, len(replayed) / 5, 10 * differing):
        return None
    return Alignment({place: place for place in range(len(replayed))})
