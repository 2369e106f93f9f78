"""Put a graph's nodes in an order in which every edge runs forwards."""

import heapq
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from tracewh.analysis.graph.model import Edges, Graph
from tracewh.formats.arrays import Ints


def acyclic(graph: Graph) -> tuple[Graph, Ints]:
    """Return each node's place in such an order, and the graph less edges that cannot fit one.

    Time orders the nodes, and their numbers do along a thread or stream. That leaves only the
    instants, common with microsecond clocks, at which an edge runs to a lower number.
    """
    time, (source, target, *_) = graph.nodes.time, graph.edges
    order = np.argsort(time, kind="stable")
    # Nodes at the window's start never move, so their order does not matter.
    is_tie = (time.take(source) == time.take(target)) & (time.take(target) > graph.start_ns)
    instants = np.unique(time.take(source[is_tie & (source > target)]))
    is_tie &= np.isin(time.take(source), instants)
    tangled = np.flatnonzero(np.isin(time.take(order), instants))
    order[tangled] = _untangle(order[tangled], time, source[is_tie], target[is_tie])
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    fits = place.take(source) < place.take(target)
    return replace(graph, edges=Edges._make(column[fits] for column in graph.edges)), place


def _untangle(nodes: Ints, time: Ints, source: Ints, target: Ints) -> list[int]:
    """Sort by time and then by the edges. A cycle is broken at its lowest number."""
    successors = defaultdict(list)
    for before, after in zip(source.tolist(), target.tolist(), strict=True):
        successors[before].append(after)
    blockers = Counter(target.tolist())
    instant = dict(zip(nodes.tolist(), time.take(nodes).tolist(), strict=True))
    queue = [(at, blockers[node] > 0, node) for node, at in instant.items()]
    heapq.heapify(queue)
    done: dict[int, None] = {}
    while queue:
        at, _, node = heapq.heappop(queue)
        if node not in done:
            done[node] = None
            for successor in successors[node]:
                blockers[successor] -= 1
                if not blockers[successor]:
                    heapq.heappush(queue, (at, False, successor))
    return list(done)
