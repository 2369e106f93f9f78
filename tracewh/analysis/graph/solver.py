"""Replay a graph, and find its longest path and its slack.

Most nodes follow only the node before them, so their times are running sums. Python loops only
over the heads of such chains.
"""

from functools import cached_property

import numpy as np

from tracewh.analysis.graph.model import Graph, ready_times
from tracewh.analysis.graph.ordering import acyclic
from tracewh.formats.arrays import MISSING, Ints, Mask
from tracewh.loading.nesting import NONE


class Solver:
    def __init__(self, graph: Graph) -> None:
        self.graph, place = acyclic(graph)
        source, target, *_ = self.graph.edges
        count = len(place)
        follows = np.zeros(count, np.bool_)
        follows[target[source + 1 == target]] = True
        is_head = ~follows | (np.bincount(target, minlength=count) != 1)
        self._heads = np.flatnonzero(is_head)
        self._chain = np.cumsum(is_head) - 1
        self._edge_order = np.argsort(place.take(target), kind="stable")
        self._joins = self._edge_order[is_head.take(target.take(self._edge_order))]

    def services(self, times: Ints) -> Ints:
        return times - ready_times(times, self.graph.edges, self.graph.start_ns)

    @cached_property
    def _join_chains(self) -> tuple[list[int], list[int]]:
        source, target = (self._chain.take(ends.take(self._joins)) for ends in self.graph.edges[:2])
        return source.tolist(), target.tolist()

    def replay(
        self, services: Ints, dropped: Mask | None = None, earliest: Ints | None = None
    ) -> Ints:
        """Return the times at which the nodes would happen with these services.

        Nodes that wait for more than the one before them, or for none, do not wait for `dropped`
        edges, and are not ready until `earliest` after the window's start.
        """
        total = np.cumsum(services)
        # From the moment at which a node's chain is ready to begin, up to the node.
        along = total - (total - services).take(self._heads).take(self._chain)
        reach_ns = along.take(self.graph.edges.source.take(self._joins))
        if dropped is not None:
            reach_ns[dropped.take(self._joins)] = -(2**62)
        reaches = reach_ns.tolist()
        ready = [0] * len(self._heads) if earliest is None else earliest.take(self._heads).tolist()
        for source, target, reach in zip(*self._join_chains, reaches, strict=True):
            if (time := ready[source] + reach) > ready[target]:
                ready[target] = time
        return np.asarray(self.graph.start_ns + np.array(ready).take(self._chain) + along)

    def binding_edges(self, times: Ints) -> Ints:
        """Return each node's edge from its latest predecessor, or NONE.

        Of equally late ones, a device's comes before the host's, and then the first in the file.
        """
        graph = self.graph
        source, target, *_ = graph.edges
        event = graph.nodes.event.take(source.take(self._joins))
        keys = (
            -graph.events.event_id.take(event),
            graph.events.is_device.take(event),
            times.take(source.take(self._joins)),
            target.take(self._joins),
        )
        ranked = self._joins.take(np.lexsort(keys))
        best = ranked[np.diff(target.take(ranked), append=NONE) != 0]
        binding = np.full(len(times), NONE)
        binding[target] = np.arange(len(target))
        binding[target.take(best)] = best
        return binding

    def longest_path(self, times: Ints, binding: Ints) -> Ints:
        """Return the path's nodes, from just after the window's start to the sink."""
        pieces, node = [np.empty(0, np.int64)], self.graph.sink
        while times[node] > self.graph.start_ns:
            head = self._heads[self._chain[node]]
            pieces.append(np.arange(head, node + 1))
            if binding[head] == NONE:
                break
            node = self.graph.edges.source[binding[head]]
        nodes = np.concatenate(pieces[::-1])
        return nodes[times.take(nodes) > self.graph.start_ns]

    def latest_times(self, times: Ints) -> Ints:
        """Return how late each node may be without moving the sink; MISSING if it never does."""
        never = np.iinfo(np.int64).max
        latest = [never] * len(times)
        latest[-1] = int(times[-1])
        source, target = (ends.take(self._edge_order[::-1]) for ends in self.graph.edges[:2])
        services = self.services(times).take(target)
        for before, after, service in zip(
            source.tolist(), target.tolist(), services.tolist(), strict=True
        ):
            if latest[after] != never and latest[after] - service < latest[before]:
                latest[before] = latest[after] - service
        result = np.array(latest)
        return np.where(result == never, MISSING, result)

    def reaches_sink(self) -> Mask:
        return np.asarray(self.latest_times(self.graph.nodes.time) != MISSING)
