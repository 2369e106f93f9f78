"""The host's side of the graph: a chain of nodes a thread, and the edges between threads."""

import re
from collections.abc import Collection
from itertools import pairwise

import numpy as np
import pyarrow as pa

from tracewh.analysis.graph.collectives import ends_before_transfers
from tracewh.analysis.graph.model import Bound, Edge, EdgeList
from tracewh.analysis.graph.selection import Rows, places
from tracewh.formats.arrays import Ints, Mask, from_ints, lookup
from tracewh.loading.nesting import NONE, Forest

_AUTOGRAD = re.compile(r"^autograd::engine::|Backward\d*$|::AccumulateGrad$")
_GLOO_WAKE_UP_NS = 1_000_000
# Fewer calls in a row are an allocator's, which asks about each of its events once.
_FEWEST_POLLS = 16


class Host:
    """Events are in depth-first order, thread by thread. Nodes count from 0."""

    def __init__(self, table: pa.Table, essential_ids: Ints, polls: Collection[str]) -> None:
        """Threads of runtime calls alone are pollers, and left out, unless one is essential.

        A loop that polls the device becomes one event, its first call, that lasts until its last.
        """
        given = Rows(table)
        threads = _number(given.text("pid")) << 32 | _number(given.text("tid"))
        matters = (given["is_call"] == 0) | np.isin(given["event_id"], essential_ids)
        start, dur = given["ts_ns"], given["dur_ns"]
        order = np.lexsort((given["event_id"], -dur, start, threads))
        order = order[np.isin(threads.take(order), threads[matters])]
        is_poll = given.named(polls.__contains__) & (given["is_call"] == 1)
        firsts, lasts = _polling_loops(is_poll[order], threads[order], given["parent_id"][order])
        order, last = order[firsts], order[lasts]
        self.is_polling = order != last
        self.rows = Rows(table.take(from_ints(order)))
        self.thread = np.cumsum(np.diff(threads.take(order), prepend=-1) != 0) - 1
        self.start_ns = self.rows["ts_ns"]
        self.recorded_end_ns = ends_before_transfers(self.rows, self.thread, (start + dur)[last])
        self.end_ns = self.recorded_end_ns.copy()
        self.start, self.end, self.parent = np.empty((3, len(order)), np.int64)
        # What crosses from one step into the next is cut, and is no anomaly.
        self.crosses_steps = np.zeros(len(order), np.bool_)
        self._firsts = [*np.flatnonzero(np.diff(self.thread, prepend=-1)).tolist(), len(order)]
        for first, after in pairwise(self._firsts):
            self._nest(slice(first, after))

        own = np.arange(len(order))
        self.time, self.event, self.inside = np.empty((3, 2 * len(order)), np.int64)
        self.time[self.start], self.time[self.end] = self.start_ns, self.end_ns
        self.event[self.start] = self.event[self.end] = self.inside[self.end] = own
        self.inside[self.start] = self.parent
        self._is_gloo = self.rows.named(lambda name: name.startswith("gloo:"))
        in_gloo = covered(len(self.time), self.start[self._is_gloo], self.end[self._is_gloo])
        self.bound = np.where(in_gloo, Bound.gpu_communication_bound, Bound.cpu_bound)

        is_backward = (self.parent == NONE) & self.rows.named(_AUTOGRAD.search)
        self._main = self._main_thread(is_backward) if len(self._firsts) > 2 else 0
        is_helping = (self.parent == NONE) & (self.thread != self._main)
        self._backward_ops = np.flatnonzero(is_helping & is_backward)
        self._spans = np.flatnonzero(is_helping & self._is_gloo)
        if len(self._spans):
            self._end_spans_by_wake_ups()

    def _end_spans_by_wake_ups(self) -> None:
        """gloo wakes the thread that waits, and only then closes its span."""
        spans, (first, after) = self._spans, self.nodes_of(self._main)
        soon = self.end_ns[spans] - _GLOO_WAKE_UP_NS
        woken = (first + np.searchsorted(self.time[first:after], soon)).clip(first + 1, after - 1)
        at_ns, inside = self.time[woken], self.inside[woken]
        waited_ns = at_ns - np.maximum(self.time[woken - 1], self.start_ns[spans])
        computes = (inside != NONE) & self.rows.named(lambda name: name.startswith("aten::"))[
            inside
        ]
        is_early = (soon <= at_ns) & (at_ns < self.end_ns[spans])
        is_early &= self.time[self.end[spans] - 1] <= at_ns
        is_early &= (waited_ns > _GLOO_WAKE_UP_NS) & ~computes
        spans, at_ns = spans[is_early], at_ns[is_early]
        self.time[self.end[spans]] = self.end_ns[spans] = self.recorded_end_ns[spans] = at_ns

    def _nest(self, thread: slice) -> None:
        start, end = self.start_ns[thread], self.end_ns[thread]
        forest = Forest(start, end)
        size = forest.descendants() + 1
        following = np.append(start, end.max()).take(np.arange(len(start)) + size)
        if (following < end).any():
            self.crosses_steps[thread] = _cut_at_marks(
                start, end, self.rows["is_mark"][thread] == 1
            )
            _cut_to_parents(start, end)
            forest = Forest(start, end)
            size = forest.descendants() + 1
        own = thread.start + forest.order
        self.parent[own] = np.where(forest.parent == NONE, NONE, own.take(forest.parent))
        self.start[own] = 2 * (thread.start + np.arange(len(start))) - forest.depths()
        self.end[own] = self.start[own] + 2 * size - 1

    def nodes_of(self, thread: int) -> tuple[int, int]:
        return 2 * self._firsts[thread], 2 * self._firsts[thread + 1]

    def first_nodes(self) -> Ints:
        return 2 * np.array(self._firsts[:-1], np.int64)

    def thread_named(self, keys: Ints) -> Ints:
        """Return the thread for each `thread_key`, or NONE."""
        return places(self.rows["thread_key"][self._firsts[:-1]], keys)

    def last_nodes(self) -> Ints:
        return 2 * np.array(self._firsts[1:], np.int64) - 1

    def latest_node(self, threads: Ints, by_ns: Ints) -> Ints:
        """Return each thread's last node that is not later than the time, or NONE."""
        found = np.full(len(threads), NONE)
        for thread in np.unique(threads).tolist():
            first, after = self.nodes_of(thread)
            count = np.searchsorted(self.time[first:after], by_ns[threads == thread], "right")
            found[threads == thread] = np.where(count > 0, first + count - 1, NONE)
        return found

    def add_edges(self, edges: EdgeList) -> None:
        linked = np.delete(np.arange(len(self.time)), self.last_nodes())
        edges.add(linked, linked + 1, Edge.thread)
        if len(self._firsts) > 2:
            self._hand_offs(edges, self._main, self._backward_ops)
            self._collectives(edges, self._main, self._spans)

    def _main_thread(self, is_backward: np.ndarray) -> int:
        """The one that marks the steps, else the one with the most ops outside backward."""
        if self.rows["is_step"].any():
            return int(np.bincount(self.thread, self.rows["is_step"]).argmax())
        is_helping = is_backward | self._is_gloo
        helping = covered(len(self.time), self.start[is_helping], self.end[is_helping])
        is_own = ~helping.take(self.end) & (self.rows["is_call"] == 0)
        return int(np.bincount(self.thread, is_own).argmax())

    def _hand_offs(self, edges: EdgeList, main: int, ops: Ints) -> None:
        first, after = self.nodes_of(main)
        gap = first + np.searchsorted(self.time[first:after], self.start_ns[ops], "right")
        is_between = self.end_ns[ops] <= self.time.take(np.minimum(gap, after - 1))
        is_between |= gap == after
        ops, gap = ops[is_between], gap[is_between]
        runs = self.thread[ops] * (after + 1) + gap
        opens = (np.diff(runs, prepend=-1) != 0) & (gap > first)
        closes = (np.diff(runs, append=-1) != 0) & (gap < after)
        edges.add(gap[opens] - 1, self.start[ops[opens]], Edge.hand_off)
        edges.add(self.end[ops[closes]], gap[closes], Edge.hand_off)

    def _collectives(self, edges: EdgeList, main: int, spans: Ints) -> None:
        first, after = self.nodes_of(main)
        before = self.latest_node(np.full(len(spans), main), self.start_ns[spans])
        edges.add(before[before != NONE], self.start[spans[before != NONE]], Edge.host_collective)
        following = first + np.searchsorted(self.time[first:after], self.end_ns[spans], "left")
        spans, following = spans[following < after], following[following < after]
        gap_start, gap_end = self.time[np.maximum(following - 1, first)], self.time[following]
        filled = self.end_ns[spans] - np.maximum(self.start_ns[spans], gap_start)
        waited = (gap_end - self.end_ns[spans] <= _GLOO_WAKE_UP_NS) | (
            2 * filled >= gap_end - gap_start
        )
        edges.add(self.end[spans[waited]], following[waited], Edge.host_collective, inferred=True)


def _polling_loops(is_poll: Mask, threads: Ints, parents: Ints) -> tuple[Ints, Ints]:
    """Return the first and last place of each loop of polls, and of each other event."""
    goes_on = is_poll[1:] & is_poll[:-1] & (np.diff(threads) == 0) & (parents[1:] == parents[:-1])
    run = np.cumsum(np.append(True, ~goes_on))[: len(is_poll)]
    is_first = np.append(True, ~goes_on)[: len(run)] | (np.bincount(run)[run] < _FEWEST_POLLS)
    firsts = np.flatnonzero(is_first)
    return firsts, np.append(firsts[1:], len(run))[: len(firsts)] - 1


def covered(count: int, starts: Ints, ends: Ints) -> np.ndarray:
    """Mark the nodes after any of the starts, up to and including its end."""
    opened = np.bincount(starts + 1, minlength=count + 1) - np.bincount(
        ends + 1, minlength=count + 1
    )
    return np.asarray(np.cumsum(opened)[:count] > 0)


def _number(text: pa.Array) -> Ints:
    order = {value: place for place, value in enumerate(sorted(text.dictionary.to_pylist()), 1)}
    return lookup(text, lambda value: order.get(value, 0))


def _cut_at_marks(start: Ints, end: Ints, is_mark: Mask) -> Mask:
    """End, in place, what began before a step and ends in it, as `prof.step()` ran inside.

    Return the events that a mark begins or ends in.
    """
    starts, ends = np.append(start[is_mark], 0), np.append(end[is_mark], 0)
    mark = np.searchsorted(start[is_mark], end, "left") - 1
    crosses = ~is_mark & (mark != NONE) & (start < starts[mark]) & (end < ends[mark])
    mark_ends = np.sort(end[is_mark])
    leaves = np.searchsorted(mark_ends, start, "right") < np.searchsorted(mark_ends, end, "left")
    end[crosses] = starts[mark[crosses]]
    return np.asarray(crosses | leaves)


def _cut_to_parents(start: Ints, end: Ints) -> None:
    """End each span, in place, no later than the spans that were open when it began."""
    open_ends: list[int] = []
    for place, (begin, finish) in enumerate(zip(start.tolist(), end.tolist(), strict=True)):
        while open_ends and open_ends[-1] <= begin:
            open_ends.pop()
        if open_ends and finish > open_ends[-1]:
            end[place] = finish = open_ends[-1]
        open_ends.append(finish)
