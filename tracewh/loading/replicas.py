"""Tell which files are ranks of one replica: their collectives end together."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.formats.arrays import Ints, Mask, from_ints, to_ints

# Any sample will do that all ranks take alike, so this need not know every collective.
COLLECTIVE_KERNEL = r"(?i)[nrhx]ccl|msccl|oneccl|cross_device_|all_?(?:reduce|gather)"
_SAMPLES = 64
# Ranks leave a collective within this time of each other, apart from their clocks' offset.
_TOGETHER_NS = 20_000
_FEWEST = 3


class CollectiveEnds:
    def __init__(self) -> None:
        self._ends = [np.empty(0, np.int64)]

    def add(self, names: pa.Array, is_kernel: Mask, end: Ints) -> None:
        if len(rows := np.flatnonzero(is_kernel)):
            codes = to_ints(names.indices, -1).take(rows)
            used = np.flatnonzero(np.bincount(codes + 1)[1:])
            # What a kernel is comes first in its name, and the rest can be very long.
            heads = pc.utf8_slice_codeunits(names.dictionary.take(from_ints(used)), 0, 80)
            matches = pc.match_substring_regex(heads, COLLECTIVE_KERNEL).to_pylist()
            self._ends.append(end.take(rows[np.isin(codes, used[np.array(matches, np.bool_)])]))

    def sample(self) -> list[int] | None:
        """Keep the first after each tick of the clock, as a rank that began later does too."""
        ends = np.sort(np.concatenate(self._ends))
        if len(ends) > _SAMPLES:
            ticks = ends >> (int(ends[-1] - ends[0]) // _SAMPLES).bit_length()
            ends = ends[1:][np.diff(ticks) > 0]
        return ends.tolist() or None


def compare_ends(one: list[int] | None, other: list[int] | None) -> tuple[bool, float]:
    """Return whether two samples keep a constant distance, and how far apart they typically are."""
    if not one or not other or one[0] > other[-1] or other[0] > one[-1]:
        return False, math.inf
    sparse, dense = map(np.array, sorted((one, other), key=_spacing, reverse=True))
    distances = sparse[:, None] - dense
    nearest = distances[np.arange(len(sparse)), abs(distances).argmin(axis=1)]
    is_steady = np.median(abs(nearest - np.median(nearest))) < _TOGETHER_NS
    return bool(is_steady and len(nearest) >= _FEWEST), float(np.median(abs(nearest)))


def _spacing(ends: list[int]) -> float:
    return (ends[-1] - ends[0]) / len(ends)
