"""Fit what crosses a step's mark into the tree.

Where `prof.step()` is called inside an annotation, each mark begins in one annotation and ends in
the next. As siblings they would both count that time, and only one would hold the work. So the
tree takes only the longest of the parts into which the marks' ends divide such an event.
"""

from typing import NamedTuple

import numpy as np

from tracewh.formats.arrays import MISSING, Ints, distinct
from tracewh.loading.call_trees import ByThread
from tracewh.loading.steps.host import Host


class Cuts(NamedTuple):
    ids: Ints
    # Four rows: the recorded start, the start and end in the tree, and the recorded end.
    times: Ints


def cut_at_marks(
    spans: ByThread, marks: Ints, threads: Ints, start: Ints, end: Ints
) -> dict[int, Cuts]:
    """Shorten the spans in place, and return the cuts by thread."""
    cuts = {}
    for thread in distinct(threads):
        rows = np.flatnonzero((threads == thread) & (end > start))
        rows = rows[np.lexsort((-end[rows], start[rows]))]
        rows = rows[start[rows] >= np.maximum.accumulate(np.append(MISSING, end[rows]))[:-1]]
        if len(rows) and (found := _cut(spans.on(thread), marks, start[rows], end[rows])):
            cuts[thread] = found
    return cuts


def _cut(spans: list[Ints], marks: Ints, opens: Ints, closes: Ints) -> Cuts | None:
    """The marks are in order, and do not overlap."""
    ids, start, end = spans
    edges = np.append(np.stack([opens, closes], axis=1), np.iinfo(np.int64).max)
    following = np.searchsorted(edges, start, "right")
    rows = np.flatnonzero(edges.take(following) < end)
    first, last = following[rows], np.searchsorted(edges, end[rows], "left")
    # An odd number of edges before a time puts it inside a mark.
    leaves = (first % 2 == 1) & (edges[first - 1] < start[rows])
    enters = (last % 2 == 1) & (edges[last] > end[rows])
    crosses = (leaves | enters) & ~np.isin(ids[rows], marks)
    if not crosses.any():
        return None
    inner = (
        np.where(leaves, edges[first], start[rows]),
        np.where(enters, edges[last - 1], end[rows]),
    )
    rows, bounds = rows[crosses], np.stack([start[rows], *inner, end[rows]])[:, crosses]
    longest, each = np.diff(bounds, axis=0).argmax(axis=0), np.arange(len(rows))
    start[rows], end[rows] = bounds[longest, each], bounds[longest + 1, each]
    return Cuts(ids[rows], np.stack([bounds[0], start[rows], end[rows], bounds[-1]]))


def launched_in(cuts: dict[int, Cuts], host: Host) -> dict[int, int]:
    """Return the device time that was launched in the parts cut off each event."""
    work = host.work.at(np.isin(host.work.id, host.events.id))
    calls = host.events.at(np.searchsorted(host.events.id, work.id))
    found: dict[int, int] = {}
    for thread, (ids, times) in cuts.items():
        rows = np.flatnonzero(calls.thread == thread)
        rows = rows[np.argsort(calls.start[rows])]
        so_far = np.append(0, np.cumsum((work.end - work.start)[rows]))
        before, _, after = np.diff(so_far[np.searchsorted(calls.start[rows], times)], axis=0)
        found |= zip(ids.tolist(), (before + after).tolist(), strict=True)
    return found
