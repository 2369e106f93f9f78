"""Nest the spans of one thread, on arrays."""

import numpy as np

from tracewh.formats.arrays import Ints

NONE = -1
_BLOCK = 1 << 15


class Forest:
    """Spans in depth-first order: by start, longer first, then as given.

    A span's parent is the nearest earlier one that reaches its end, and also passes its start. So
    a span of no length is never a parent, and lies outside a span at whose end it stands.
    """

    def __init__(self, start: Ints, end: Ints) -> None:
        self.order = np.lexsort((-end, start)).astype(np.int32)
        self.start, self.end = start[self.order], end[self.order]
        self.parent = np.arange(-1, len(start) - 1, dtype=np.int32)
        reach = self.start + 1
        self._climb(self.parent, np.maximum(reach, self.end, out=reach))

    def _climb(self, candidate: Ints, reach: Ints) -> None:
        """Move each candidate back, in place, until it ends at or after `reach`.

        What lies between a span and its own candidate ends earlier still, so it can be jumped.
        """
        # Earlier blocks are final by then, which shortens the jumps. It also bounds the memory.
        for first in range(0, len(candidate), _BLOCK):
            active = first + np.flatnonzero(candidate[first : first + _BLOCK] != NONE)
            while len(active):
                active = active[self.end.take(candidate.take(active)) < reach.take(active)]
                candidate[active] = jumped = self.parent.take(candidate.take(active))
                active = active[jumped != NONE]

    def innermost(self, start: Ints, reach: Ints) -> Ints:
        """Return the innermost span that begins by `start` and lasts until `reach`, or NONE."""
        candidate = (np.searchsorted(self.start, start, "right") - 1).astype(np.int32)
        self._climb(candidate, reach)
        return candidate

    def depths(self) -> Ints:
        depth: Ints = (self.parent != NONE).astype(np.int32)
        ancestor = self.parent.copy()
        for first in range(0, len(depth), _BLOCK):
            active = first + np.flatnonzero(depth[first : first + _BLOCK])
            while len(active):
                above = ancestor.take(active)
                depth[active] += depth.take(above)
                ancestor[active] = above = ancestor.take(above)
                active = active[above != NONE]
        return depth

    def descendants(self) -> Ints:
        own = np.arange(len(self.parent), dtype=np.int32)
        # The extra place takes the writes of the spans with no parent.
        last = np.append(own, np.int32(0))
        np.maximum.at(last, self.parent, own)
        last = last[:-1]
        while not np.array_equal(deeper := last.take(last), last):
            last = deeper
        return last - own

    def self_times(self, descendants: Ints) -> Ints:
        """Return each duration less the union of the children's, which may overlap."""
        result = self.end - self.start
        for first in range(0, len(result), _BLOCK):
            child = first + np.flatnonzero(self.parent[first : first + _BLOCK] != NONE)
            parent, end = self.parent.take(child), self.end.take(child)
            # The span after a subtree is the next sibling, if it has the same parent.
            following = np.minimum(child + descendants.take(child) + 1, len(result) - 1)
            is_sibling = (self.parent.take(following) == parent) & (following > child)
            end = np.where(is_sibling, np.minimum(end, self.start.take(following)), end)
            np.subtract.at(result, parent, end - self.start.take(child))
        return result
