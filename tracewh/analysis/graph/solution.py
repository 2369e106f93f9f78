"""A graph at some times, recorded or replayed, and its longest path, as arrays."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from tracewh.analysis.graph.model import Bound, Edge, Origin
from tracewh.analysis.graph.solver import Solver
from tracewh.formats.arrays import Ints, from_ints
from tracewh.loading.nesting import NONE


class Solution:
    def __init__(self, solver: Solver, origin: Origin, times: Ints | None = None) -> None:
        self.solver, self.origin, self.graph = solver, origin, solver.graph
        self.times = self.graph.nodes.time if times is None else times
        self.services = solver.services(self.times)
        self.binding = solver.binding_edges(self.times)
        self.nodes = solver.longest_path(self.times, self.binding)

    def replayed(self, services: Ints) -> "Solution":
        origin = self.origin._replace(is_replayed=True)
        return Solution(self.solver, origin, self.solver.replay(services))

    def attribution(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Return the event and the class of the stretch that ends at each node."""
        graph = self.graph
        event, bound = graph.nodes.inside[nodes], graph.nodes.bound[nodes]
        edge = self.binding[nodes]
        kind = np.where(edge == NONE, NONE, graph.edges.kind[edge])
        bound[np.isin(kind, (Edge.stream, Edge.stream_wait))] = Bound.gpu_kernel_kernel_overhead
        in_call = kind == Edge.launch_start
        bound[in_call] = Bound.cpu_bound
        event[in_call] = graph.nodes.event[graph.edges.source[edge[in_call]]]
        return event, bound

    @cached_property
    def segments(self) -> tuple[Ints, Ints, Ints]:
        """The last node, the event and the class of each stretch of the path that takes time."""
        nodes = self.nodes[self.services[self.nodes] > 0]
        return nodes, *self.attribution(nodes)

    def describe(self, event: Ints) -> dict[str, pa.Array]:
        events, known = self.graph.events, event != NONE
        names = pa.array(self.graph.names, pa.string())
        return {
            "rank": from_ints(events.rank[event].astype(np.int32)),
            "event_id": from_ints(events.event_id[event], known & (events.event_id[event] != NONE)),
            "name": names.take(from_ints(events.name[event], known)),
        }


def labels(kinds: type[Bound] | type[Edge], codes: Ints) -> pa.Array:
    return pa.array([kind.name for kind in kinds]).take(from_ints(codes))
