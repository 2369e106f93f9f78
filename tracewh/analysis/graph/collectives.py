"""Join ranks where they communicate: no member ends before the last has started."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from tracewh.analysis.graph.model import Bound, Edge, EdgeList, Graph, Nodes
from tracewh.analysis.graph.selection import Rows, places
from tracewh.formats.arrays import Ints, to_ints
from tracewh.loading.nesting import NONE


def ends_before_transfers(host: Rows, thread: Ints, end: Ints) -> Ints:
    """Return the host events' ends, with an op ending where its blocking gloo transfer starts.

    That span outlasts the op that opens it, and cutting it to fit would hide the wait.
    """
    start, end = host["ts_ns"], end.copy()
    spans = np.flatnonzero(host.named(lambda name: name in ("gloo:send", "gloo:recv")))
    spans = spans[(spans > 0) & (thread[spans - 1] == thread[spans])]
    following = np.minimum(spans + 1, len(start) - 1)
    is_last = (following == spans) | (thread[following] != thread[spans])
    spans = spans[(is_last | (start[following] >= end[spans])) & (end[spans - 1] < end[spans])]
    end[spans - 1] = np.minimum(end[spans - 1], start[spans])
    return end


def with_transfers(graph: Graph, pairs: pa.Table) -> Graph:
    """Let each send or receive end after the other end's start."""
    own = events_at(graph, pairs["rank"], pairs["event_id"])
    other = events_at(graph, pairs["other_rank"], pairs["other_id"])
    is_here = (own != NONE) & (other != NONE)
    start, end = graph.events.start[other[is_here]], graph.events.end[own[is_here]]
    is_forwards = graph.nodes.time[start] <= graph.nodes.time[end]
    edges = EdgeList()
    edges.extend(graph.edges, 0)
    edges.add(start[is_forwards], end[is_forwards], Edge.collective)
    return replace(graph, edges=edges.joined())


def with_collectives(graph: Graph, members: pa.Table) -> Graph:
    """Add a node for each collective's last arrival, so that n members take 2n edges and not n²."""
    events, nodes = graph.events, graph.nodes
    event = events_at(graph, members["rank"], members["event_id"])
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


def events_at(graph: Graph, ranks: pa.ChunkedArray, event_ids: pa.ChunkedArray) -> Ints:
    wanted = to_ints(ranks).astype(np.int64) << 32 | to_ints(event_ids)
    return places(graph.events.rank << 32 | graph.events.event_id, wanted)
