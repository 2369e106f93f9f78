"""The graph as networkx has it."""

import networkx
import numpy as np

from tracewh.analysis.graph.model import Edge
from tracewh.analysis.graph.solution import Solution

SOURCE = -1


def to_networkx(solution: Solution) -> "networkx.DiGraph[int]":
    """Nodes that the sink does not depend on are left out, or they would be sinks too."""
    graph, times, services = solution.graph, solution.times, solution.services
    kept = solution.solver.reaches_sink()
    result: networkx.DiGraph[int] = networkx.DiGraph(source=SOURCE, sink=graph.sink)
    result.add_node(SOURCE, ts_ns=graph.start_ns)
    nodes = np.flatnonzero(kept[:-1])
    event = graph.nodes.event[nodes]
    attributes = {
        "ts_ns": times[nodes].tolist(),
        "rank": graph.events.rank[event].tolist(),
        "event_id": graph.events.event_id[event].tolist(),
        "name": [graph.names[name] for name in graph.events.name[event].tolist()],
        "is_start": (graph.events.start[event] == nodes).tolist(),
    }
    for node, *values in zip(nodes.tolist(), *attributes.values(), strict=True):
        result.add_node(node, **dict(zip(attributes, values, strict=True)))
    result.add_node(graph.sink, ts_ns=int(times[-1]))

    edges = (column[kept[graph.edges.target]].tolist() for column in graph.edges)
    for source, target, kind, inferred in zip(*edges, strict=True):
        weight = int(services[target])
        result.add_edge(source, target, weight=weight, kind=Edge(kind).name, inferred=inferred)
    for node in np.setdiff1d(np.flatnonzero(kept), graph.edges.target).tolist():
        result.add_edge(
            SOURCE, node, weight=int(services[node]), kind="window_start", inferred=False
        )
    return result
