"""The period that a step settles into when it is repeated.

One step's window does not give that. A host that runs ahead has done part of its work before the
window opens, and a sync at a step's end costs time in the next. So the step is replayed once from
the host's start and once from the device's. Its period is the longest of three cycles: host to
host, device to device, and the mean of the two ways from one to the other.
"""

import numpy as np

from tracewh.analysis.graph.model import Edge, ready_times
from tracewh.analysis.graph.search import Pieces
from tracewh.analysis.graph.solution import Solution
from tracewh.analysis.graph.solver import Solver
from tracewh.formats.arrays import Ints, Mask

# A start so late that nothing else can hold up what depends on it.
_LATE_NS = 2**56


class Cycle:
    """Its nodes are numbered as in the window's `recorded` graph. With no steps, it is that."""

    def __init__(self, pieces: Pieces, recorded: Solution) -> None:
        self.solution = recorded
        windows = [found for each in pieces.graphs if (found := pieces.windows[each.rank])]
        if windows:
            pairs = zip(pieces.graphs, windows, strict=True)
            pieces = pieces._replace(graphs=[g._replace(start_ns=w.since_ns) for g, w in pairs])
            self.solution = Solution(Solver(pieces.joined()), pieces.origin)
        graph, time = self.solution.graph, self.solution.times
        self.rank = graph.events.rank[graph.nodes.event]
        self._is_device = graph.events.is_device[graph.nodes.event]
        # The nodes of this step, and not of the one before or after it.
        self.is_own = np.ones(len(time), np.bool_)
        self._starts: dict[bool, tuple[int, Ints]] = {}
        if not windows:
            self.is_earlier = ~self.is_own
            return

        offsets_ns = np.array(pieces.origin.offsets_ns)
        since, start, host_end, end = np.array([w[:4] for w in windows]).T - offsets_ns
        place = np.searchsorted(pieces.origin.ranks, self.rank)
        begins = np.where(self._is_device, start[place], since[place])
        self.is_earlier = time <= begins
        self.is_own = ~self.is_earlier & (
            time <= np.where(self._is_device, end[place], host_end[place])
        )
        ready = ready_times(time, graph.edges, graph.start_ns)
        self._earliest = np.where(self.is_earlier, ready - graph.start_ns, 0)
        self._ends = graph.edges.source[graph.edges.kind == Edge.window_end]
        is_free = self.is_earlier | (np.bincount(graph.edges.target, minlength=len(time)) == 0)
        for on_device in np.unique(self._is_device[self._ends]).tolist():
            is_side = self._is_device == on_device
            late = np.where(is_side & is_free, self._earliest + _LATE_NS, self._earliest)
            if on_device:
                # The step's work waits for the last step's, also where that lies outside the graph.
                waits = graph.events.start[graph.events.is_device]
                waits = waits[~is_free[waits]]
                late[waits] = begins[waits] - graph.start_ns + _LATE_NS
            self._starts[on_device] = int((start if on_device else since).max()), late

    def period_ns(self, services: Ints, dropped: Mask) -> float:
        solver, graph = self.solution.solver, self.solution.graph
        if not self._starts:
            return float(solver.replay(services, dropped)[-1] - graph.start_ns)
        dropped = dropped | self.is_earlier[graph.edges.target]
        lengths = {}
        for source, (start_ns, earliest) in self._starts.items():
            ends = solver.replay(services, dropped, earliest)[self._ends] - _LATE_NS - start_ns
            for target in self._starts:
                lengths[source, target] = int(ends[self._is_device[self._ends] == target].max())
        return max((lengths[a, b] + lengths[b, a]) / 2 for a, b in lengths)
