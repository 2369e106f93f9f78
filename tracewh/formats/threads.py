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
    threads, names = Threads(), defaultdict[str | None, int](count().__next__)
    pieces = [np.empty((5, 0), np.int64)]
    for batch in batches:
        change = lookup(batch["ph"], lambda ph: {"B": 1, "E": -1}.get(ph, 0))
        ts = to_ints(batch["ts_ns"])
        name, event_id = lookup(batch["name"], names.__getitem__), to_ints(batch["event_id"])
        columns = np.stack([threads.of(batch), ts, change, event_id, name])
        pieces.append(columns[:, (change != 0) & (ts != MISSING)])
    marks = np.concatenate(pieces, axis=1)
    marks[0] = _stacks(marks[0], marks[4], marks[2])
    thread, ts, change, event_id = marks[:4, np.lexsort((marks[1], marks[0]))]
    # A B and its E are neighbours among the entries that cross the same height of the stack.
    height = np.cumsum(change) + (change < 0)
    order = np.lexsort((height, thread))
    begin, end = order[:-1], order[1:]
    is_level = (thread[begin] == thread[end]) & (height[begin] == height[end])
    paired = is_level & (change[begin] > change[end])
    begin, end = begin[paired], end[paired]
    by_id = np.argsort(event_id[begin])
    return event_id[begin][by_id], (ts[end] - ts[begin])[by_id]


def _stacks(thread: Ints, name: Ints, change: Ints) -> Ints:
    """A thread has one stack; or one a name if each `E` names its `B`, as then they may cross."""
    _, thread = np.unique(thread, return_inverse=True)
    _, named = np.unique(thread << 32 | name, return_inverse=True)
    is_odd = np.bincount(named, change)[named] != 0
    return np.where(np.isin(thread, thread[is_odd]), -1 - thread, named)
