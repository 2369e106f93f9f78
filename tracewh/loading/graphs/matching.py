"""Choose the launches that fit a replay best, and say whether their shapes are the replay's too."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from functools import cache
from typing import NamedTuple, cast

from tracewh.loading.graphs.alignment import Alignment, by_name, by_position
from tracewh.loading.graphs.sequences import Batch, Grid, Launches, Recording, Replay

# Of the longer sequence, the part that must pair.
_LEAST_PAIRED = 0.75


class Size(IntEnum):
    """Whether launches were made for work of the replay's size. Names alone seldom tell."""

    OTHER = 0
    UNKNOWN = 1
    SAME = 2


class Fit(NamedTuple):
    launches: Launches
    alignment: Alignment
    size: Size

    @property
    def merit(self) -> tuple[bool, int, Size, bool]:
        is_captured = self.launches.is_captured
        is_trusted = is_captured or self.size == Size.SAME
        return is_trusted, -self.alignment.unpaired, self.size, is_captured


class Matcher:
    def __init__(self, recordings: Sequence[Recording]) -> None:
        self._recordings = recordings
        self._graphs = [graph for recording in recordings for graph in recording.graphs]
        self._batches = {graph.batch for graph in self._graphs}
        # Batch sizes and pieces repeat the same few sequences.
        self._by_name = cache(by_name)

    def best_fits(self, replay: Replay) -> list[Fit]:
        """Return all that fit equally well."""
        fits = [
            Fit(launches, alignment, self._size(replay, launches, alignment))
            for launches, alignment in (*self._captured(replay), *self._eager(replay))
            if len(replay.names) + len(launches.names) - alignment.unpaired
            >= 2 * _LEAST_PAIRED * max(len(replay.names), len(launches.names))
        ]
        best = max((fit.merit for fit in fits), default=None)
        return [fit for fit in fits if fit.merit == best]

    def _captured(self, replay: Replay) -> Iterator[tuple[Launches, Alignment]]:
        counts = Counter[int | None](replay.names)
        for graph in self._graphs:
            longer = max(len(replay.names), len(graph.names))
            if (counts & graph.counts).total() >= _LEAST_PAIRED * longer:
                named = self._by_name(replay.names, cast(tuple[int, ...], graph.names))
            else:
                named = None
            placed = None
            if None in graph.counts and replay.is_ordered and len(graph.names) == len(replay.names):
                placed = by_position(replay.names, graph.names, graph.rows["call"].to_pylist())
            if alignment := placed or named:
                yield graph, alignment

    def _eager(self, replay: Replay) -> Iterator[tuple[Launches, Alignment]]:
        for recording in self._recordings:
            for wide in recording.eager_passes(replay.names):
                alignment = self._by_name(replay.names, cast(tuple[int, ...], wide.names))
                if not alignment.pairs:
                    continue
                # What ran before and after the pass is not missing from the replay.
                first, last = min(alignment.pairs.values()), max(alignment.pairs.values())
                own = Launches(wide.folder, wide.rows[first : last + 1], False, wide.batch)
                yield own, self._by_name(replay.names, cast(tuple[int, ...], own.names))

    def _size(self, replay: Replay, launches: Launches, alignment: Alignment) -> Size:
        length = len(replay.names)
        # Libraries choose other kernels for other shapes.
        most_replaced = max(1, length // 50) if launches.is_captured else 0
        if alignment.replaced > most_replaced or alignment.unpaired > max(4, length // 10):
            return Size.OTHER
        pairs = alignment.pairs.items()
        by_grid = {_compare_grids(replay.grids[own], launches.grids[other]) for own, other in pairs}
        if Size.OTHER in by_grid:
            return Size.OTHER
        # Equal grids prove less than a stated size does: one tile holds many small batches.
        by_batch = self._compare_batches(replay.batch, launches)
        return max(by_grid, default=by_batch) if by_batch == Size.UNKNOWN else by_batch

    def _compare_batches(self, replayed: Batch, launches: Launches) -> Size:
        for unit, (ran, size) in enumerate(zip(replayed, launches.batch, strict=True)):
            if ran is None or size is None:
                continue
            # An engine pads a batch to its next graph, but the capture may hold only some of them.
            sizes = [known for batch in self._batches if (known := batch[unit]) is not None]
            is_next = size == min((each for each in sizes if each >= ran), default=None)
            is_padded = launches.is_captured and is_next and min(sizes) < ran and size < 2 * ran
            return Size.SAME if size == ran or is_padded else Size.OTHER
        return Size.UNKNOWN


def _compare_grids(one: Grid, other: Grid) -> Size:
    if not one[0] or not other[0]:
        return Size.UNKNOWN
    # Some of ROCm's records count threads, where the others count blocks.
    is_same = one[0] in (other[0], other[0] * (other[1] or 1)) or one[0] * (one[1] or 1) == other[0]
    return Size.SAME if is_same else Size.OTHER
