"""Find the slices that Perfetto would drop, as they cross another on their track."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import Ints, from_ints, to_ints

_ROWS_AT_ONCE = 100_000


def moved(slices: pa.Table) -> pa.Table:
    """Return the slices that need a lane of their own, with its number from 1 as `lane`.

    They come by `track`, `ts_ns` and then longest first. Of two that cross, that with the lesser
    `weight` moves, or else the later.
    """
    track, start, end, weight = (to_ints(slices[k]) for k in ("track", "ts_ns", "end_ns", "weight"))
    lanes, left = np.zeros(len(track), np.int64), np.arange(len(track))
    while len(left):
        left = left[sorted(_crossing(track[left], start[left], end[left], weight[left]))]
        lanes[left] += 1
    places = np.flatnonzero(lanes)
    return slices.take(from_ints(places)).append_column("lane", from_ints(lanes[places]))


def _crossing(*columns: Ints) -> Iterator[int]:
    # The end, weight and place of each slice that is open.
    stack: list[tuple[int, int, int]] = []
    last_track = None
    for first in range(0, len(columns[0]), _ROWS_AT_ONCE):
        rows = zip(*(each[first : first + _ROWS_AT_ONCE].tolist() for each in columns), strict=True)
        for place, (track, start, end, weight) in enumerate(rows, first):
            if track != last_track:
                stack, last_track = [], track
            while stack and stack[-1][0] <= start:
                stack.pop()
            while stack and stack[-1][0] < end and stack[-1][1] < weight:
                yield stack.pop()[2]
            if stack and stack[-1][0] < end:
                yield place
            else:
                stack.append((end, weight, place))
