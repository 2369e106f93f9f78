"""Join ranks at their collectives: no member ends before the last has started."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from tracewh.analysis.graph.model import Bound, Edge, EdgeList, Graph, Nodes
from tracewh.analysis.graph.selection import places
from tracewh.formats.arrays import to_ints
from tracewh.loading.nesting import NONE


def with_collectives(graph: Graph, members: pa.Table) -> Graph:
    """Add a node for each collective's last arrival, so that n members take 2n edges and not n²."""
    events, nodes = graph.events, graph.nodes
    wanted = to_ints(members["rank"]).astype(np.int64) << 32 | to_ints(members["event_id"])
    event = places(events.rank << 32 | events.event_id, wanted)
    collective, event = to_ints(members["collective_id"])[event != NONE], event[event != NONE]
    start, end = events.start[event], events.end[event]
    ids, collective = np.unique(collective, return_inverse=True)

    last_start = np.full(len(ids), graph.start_ns)
    np.maximum.at(last_start, collective, nodes.time[start])
    # Where clocks are a little off, a member seems to end first. No edge may run backwards.
    is_waiting = nodes.time[end] >= last_start[collective]
    latest = np.empty(len(ids), np.int64)
    by_start = np.argsort(nodes.time[start], kind="stable")
    latest[collective[by_start]] = event[by_start]

    arrival = graph.sink + collective
    target = np.where(graph.edges.target == graph.sink, graph.sink + len(ids), graph.edges.target)
    edges = EdgeList()
    edges.extend(graph.edges._replace(target=target), 0)
    edges.add(start, arrival, Edge.collective)
    edges.add(arrival[is_waiting], end[is_waiting], Edge.collective)
    added = Nodes(last_start, latest, latest, np.full(len(ids), Bound.gpu_communication_bound))
    joined = Nodes(
        *(np.insert(old, graph.sink, new) for old, new in zip(nodes, added, strict=True))
    )
    return replace(graph, nodes=joined, edges=edges.joined())
