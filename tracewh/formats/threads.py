"""Number the threads of a trace, and pair the `B` and `E` entries on each into spans."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import MISSING, Ints, lookup, to_ints


class Threads:
    """Gives each (pid, tid) a number that holds across batches."""

    def __init__(self) -> None:
        self._numbers = defaultdict[str | None, int](count().__next__)

    def of(self, batch: pa.RecordBatch) -> Ints:
        number = self._numbers.__getitem__
        return lookup(batch["pid"], number) << 32 | lookup(batch["tid"], number)

    def pid(self, process: int) -> str | None:
        return list(self._numbers)[process]

    def tid(self, thread: int) -> str | None:
        return list(self._numbers)[thread & 0xFFFFFFFF]


def process_of(threads: Ints) -> Ints:
    return threads >> 32


def pair_begin_end(batches: Iterable[pa.RecordBatch]) -> tuple[Ints, Ints]:
    """Return the ids of the `B` entries that have an `E`, in order, and their durations."""
    threads = Threads()
    pieces = [np.empty((4, 0), np.int64)]
    for batch in batches:
        change = lookup(batch["ph"], lambda ph: {"B": 1, "E": -1}.get(ph, 0))
        ts = to_ints(batch["ts_ns"])
        columns = np.stack([threads.of(batch), ts, change, to_ints(batch["event_id"])])
        pieces.append(columns[:, (change != 0) & (ts != MISSING)])
    marks = np.concatenate(pieces, axis=1)
    thread, ts, change, event_id = marks[:, np.lexsort((marks[1], marks[0]))]
    # A B and its E are neighbours among the entries that cross the same height of the stack.
    height = np.cumsum(change) + (change < 0)
    order = np.lexsort((height, thread))
    begin, end = order[:-1], order[1:]
    is_level = (thread[begin] == thread[end]) & (height[begin] == height[end])
    paired = is_level & (change[begin] > change[end])
    begin, end = begin[paired], end[paired]
    by_id = np.argsort(event_id[begin])
    return event_id[begin][by_id], (ts[end] - ts[begin])[by_id]
