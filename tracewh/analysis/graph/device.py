"""The device's side of the graph: a chain of nodes a stream, and ways to search them."""

from itertools import pairwise

import numpy as np

from tracewh.analysis.graph.model import Bound, Edge, EdgeList
from tracewh.analysis.graph.selection import Rows
from tracewh.formats.arrays import MISSING, Ints
from tracewh.loading.nesting import NONE

_EARLY_NS = 5_000


class Device:
    """Events are in order, stream by stream. Nodes count from `first_node`."""

    def __init__(self, rows: Rows, first_node: int) -> None:
        self.rows = rows
        self.device = rows["device"]
        keys = np.stack([self.device, rows["stream"]])
        is_first = np.append(True, (keys[:, 1:] != keys[:, :-1]).any(axis=0))[: len(rows)]
        self.stream = np.cumsum(is_first) - 1
        firsts = [*np.flatnonzero(is_first).tolist(), len(rows)]
        self.streams = {tuple(keys[:, a].tolist()): slice(a, b) for a, b in pairwise(firsts)}

        self.start_ns, self.launch_ns = rows["ts_ns"].copy(), rows["launch_ns"].copy()
        self.end_ns = self.start_ns + rows["dur_ns"]
        if len(self.streams) > 1:
            self._wait_for_early_starts()
        for stream in self.streams.values():
            # Where events overlap, the later one is taken to wait for the earlier.
            start, end, launch = self.start_ns[stream], self.end_ns[stream], self.launch_ns[stream]
            np.maximum.accumulate(end, out=end)
            np.maximum(start[1:], end[:-1], out=start[1:])
            # One with no launch counts as launched with the one before it, or before the trace.
            known = np.where(launch != MISSING, np.arange(len(launch)), 0)
            launch[:] = launch.take(np.maximum.accumulate(known))

        self.start = first_node + 2 * np.arange(len(rows))
        self.end = self.start + 1
        self.time = np.column_stack([self.start_ns, self.end_ns]).ravel()
        running = np.where(
            rows["communicates"], Bound.gpu_communication_bound, Bound.gpu_compute_bound
        )
        waiting = np.full(len(rows), Bound.gpu_kernel_launch_overhead)
        self.bound = np.column_stack([waiting, running]).ravel()
        self._by_end = np.argsort(self.end_ns, kind="stable")

    def _wait_for_early_starts(self) -> None:
        """In a graph, a dependent launch starts just before the kernel that it waits for ends."""
        start, launch = self.start_ns, self.rows["launch_id"]
        by_end = np.argsort(self.end_ns, kind="stable")
        place = np.searchsorted(self.end_ns, start, "right", sorter=by_end)
        ending, ended = by_end.take(place, mode="clip"), by_end.take(place - 1, mode="clip")
        is_early = (
            (launch == launch[ending]) & (launch != MISSING) & (self.end_ns > self.end_ns[ending])
        )
        is_early &= (self.end_ns[ending] - start <= _EARLY_NS) & (start - start[ending] > _EARLY_NS)
        # What starts just after another's end is explained by that.
        is_early &= (place == 0) | (start - self.end_ns[ended] > _EARLY_NS)
        start[is_early] = np.maximum(start, self.end_ns[ending])[is_early]

    def last_events(self) -> Ints:
        return np.array([stream.stop - 1 for stream in self.streams.values()], np.int64)

    def add_edges(self, edges: EdgeList) -> None:
        edges.add(self.start, self.end, Edge.run)
        followed = np.delete(self.end, self.last_events())
        edges.add(followed, followed + 1, Edge.stream)

    def last_launched_before(self, stream: slice, before_ns: Ints) -> Ints:
        earliest_from_here = np.minimum.accumulate(self.launch_ns[stream][::-1])[::-1]
        return _last_of(stream, np.searchsorted(earliest_from_here, before_ns, "left"))

    def last_finished_by(self, stream: slice, by_ns: Ints) -> Ints:
        return _last_of(stream, np.searchsorted(self.end_ns[stream], by_ns, "right"))

    def first_launched_after(self, stream: slice, after_ns: Ints) -> Ints:
        latest_so_far = np.maximum.accumulate(self.launch_ns[stream])
        found = stream.start + np.searchsorted(latest_so_far, after_ns, "left")
        return np.where(found < stream.stop, found, NONE)

    def last_to_end(
        self,
        since_ns: Ints,
        until_ns: Ints,
        launched_by_ns: Ints,
        beside: Ints | None = None,
        on_any_device: bool = False,
    ) -> Ints:
        """Return, of the events launched in time, the last to end in each interval, or NONE.

        With `beside`, only events on another stream than that event's count, on its device or any.
        """
        found = np.full(len(since_ns), NONE)
        place = np.searchsorted(self.end_ns, until_ns, "right", sorter=self._by_end) - 1
        active = np.flatnonzero(place >= 0)
        while len(active):
            event = self._by_end.take(place.take(active))
            in_interval = self.end_ns.take(event) >= since_ns.take(active)
            fits = in_interval & (self.launch_ns.take(event) <= launched_by_ns.take(active))
            if beside is not None:
                other = beside.take(active)
                fits &= on_any_device | (self.device.take(event) == self.device.take(other))
                fits &= self.stream.take(event) != self.stream.take(other)
            found[active[fits]] = event[fits]
            active = active[in_interval & ~fits & (place.take(active) > 0)]
            place[active] -= 1
        return found

    def unfinished(self, devices: Ints, at_ns: Ints) -> Ints:
        """Count the events of each device that were launched before the time and end after it."""
        counts = np.zeros(len(devices), np.int64)
        for device in np.unique(devices).tolist():
            own, asked = self.device == device, devices == device
            launched = np.searchsorted(np.sort(self.launch_ns[own]), at_ns[asked], "left")
            ended = np.searchsorted(np.sort(self.end_ns[own]), at_ns[asked], "right")
            counts[asked] = launched - ended
        return counts


def _last_of(stream: slice, count: Ints) -> Ints:
    return np.where(count > 0, stream.start + count - 1, NONE)
