"""Build the graph of one rank's window, and join graphs into one with a sink."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from tracewh.analysis.graph import doubts, selection
from tracewh.analysis.graph.device import Device
from tracewh.analysis.graph.host import Host
from tracewh.analysis.graph.model import Bound, Edge, EdgeList, Edges, Events, Graph, Nodes, Shares
from tracewh.analysis.graph.waits import add_waits
from tracewh.analysis.graph.waits.scene import Scene
from tracewh.analysis.graph.window import Window
from tracewh.errors import TracewhError
from tracewh.formats.arrays import Ints, lookup
from tracewh.loading.nesting import NONE
from tracewh.query.session import Query


class RankGraph(NamedTuple):
    """A graph on the rank's own clock, with no sink and no time cut off yet."""

    rank: int
    start_ns: int
    end_ns: int
    events: Events
    nodes: Nodes
    edges: Edges
    shares: Shares
    last_nodes: Ints
    warnings: list[str]
    lost_launches: int


def rank_graph(
    query: Query,
    rank: int,
    window: Window | None,
    span: tuple[int, int] | None,
    names: dict[str | None, int],
) -> RankGraph:
    """`span` holds the window, and other ranks' windows too. New names are added to `names`."""
    work = selection.device_events(query, span)
    essential = np.concatenate([work["launch_id"], window.matches]) if window else work["launch_id"]
    blocking = selection.blocking_calls(query) if len(work) else {}
    polls = {name for name, cause in blocking.items() if cause == "polls"}
    host = Host(selection.host_events(query, span), essential, polls)
    device = Device(work, first_node=len(host.time))
    times = np.concatenate([host.time, device.time])
    if not len(times):
        raise TracewhError(f"Rank {rank} has no host or device event with a time, so no path.")
    start_ns = window.start_ns if window else int(times.min())
    end_ns = window.end_ns if window else int(np.append(times, host.recorded_end_ns).max())

    scene = Scene(query, host, device, blocking, span[0] if span else start_ns)
    add_waits(scene)

    def number(name: str | None) -> int:
        return names.setdefault(name, len(names))

    count = len(host.rows) + len(work)
    own = np.arange(len(host.rows), count).repeat(2)
    events = Events(
        rank=np.full(count, rank),
        event_id=np.concatenate([host.rows["event_id"], work["event_id"]]),
        name=np.concatenate([lookup(host.rows.name, number), lookup(work.name, number)]),
        is_device=np.arange(count) >= len(host.rows),
        start=np.concatenate([host.start, device.start]),
        end=np.concatenate([host.end, device.end]),
    )
    nodes = Nodes(
        time=times,
        event=np.concatenate([host.event, own]),
        inside=np.concatenate([host.inside, own]),
        bound=np.concatenate([host.bound, device.bound]),
    )
    outlasts = (host.end_ns < host.recorded_end_ns) & ~host.crosses_steps
    anomalies = scene.anomalies | Counter(
        {
            "host event(s) outlast their parent": int(outlasts.sum()),
            "device event(s) are far too long, and were cut short": int(
                (work["is_cut"] == 1).sum()
            ),
        }
    )
    warnings = [
        f"On rank {rank}, {found:,} {what}; the path is approximate there."
        for what, found in anomalies.items()
        if found
    ]
    last_nodes = _last_nodes(host, device, window)
    if window and (work["is_cut"] == 1).any():
        end_ns = int(times[last_nodes].max(initial=window.host_end_ns))
    node, event = np.concatenate(scene.shares, axis=1)
    parts = events, nodes, scene.edges.joined(), Shares(node, len(host.rows) + event)
    lost = doubts.lost_launches(scene, end_ns if window is None else window.host_end_ns)
    return RankGraph(rank, start_ns, end_ns, *parts, last_nodes, warnings, lost)


def _last_nodes(host: Host, device: Device, window: Window | None) -> Ints:
    """Return the nodes that the window's end waits for."""
    if window is None:
        return np.concatenate([host.last_nodes(), device.end[device.last_events()]])
    matches = selection.places(host.rows["event_id"], window.matches)
    if window.steps is None:
        cut = matches[host.end_ns[matches] < host.recorded_end_ns[matches]]
        after_cut = host.latest_node(host.thread[cut], host.recorded_end_ns[cut])
        on_host = np.concatenate([host.end[matches], after_cut])
        launch_ns = device.rows["launch_ns"]
        launched = (window.start_ns <= launch_ns) & (launch_ns < window.host_end_ns)
    else:
        threads = np.union1d(host.thread[matches], host.thread[host.end_ns == window.host_end_ns])
        on_host = host.latest_node(threads, np.full(len(threads), window.host_end_ns))
        launched = np.isin(device.rows["step"], window.steps)
    # One that was delayed past the window, by an overlap, is represented by those before it.
    launched &= device.end_ns <= window.end_ns
    # The last of a stream implies the others.
    work = np.flatnonzero(launched)
    work = work[np.diff(device.stream[work], append=NONE) != 0]
    return np.concatenate([on_host[on_host != NONE], device.end[work]])


def join(
    graphs: list[RankGraph], names: dict[str | None, int], offsets_ns: dict[int, int]
) -> Graph:
    """Put the ranks on one clock, cut time off at the window's start, and add the sink."""
    start_ns = min(graph.start_ns - offsets_ns[graph.rank] for graph in graphs)
    end_ns = max(graph.end_ns - offsets_ns[graph.rank] for graph in graphs)
    sink = sum(len(graph.nodes.time) for graph in graphs)
    events, nodes, shares, edges = [], [], [], EdgeList()
    first_event = first_node = 0
    for graph in graphs:
        own = graph.events
        events.append(own._replace(start=own.start + first_node, end=own.end + first_node))
        time, event, inside, bound = graph.nodes
        time = np.maximum(time - offsets_ns[graph.rank], start_ns)
        inside = np.where(inside == NONE, NONE, inside + first_event)
        nodes.append(Nodes(time, event + first_event, inside, bound))
        edges.extend(graph.edges, first_node)
        shares.append(Shares(graph.shares.node + first_node, graph.shares.event + first_event))
        last = graph.last_nodes + first_node
        edges.add(last, np.full(len(last), sink), Edge.window_end)
        first_event, first_node = first_event + len(own.start), first_node + len(time)
    nodes.append(Nodes(*np.array([[end_ns], [NONE], [NONE], [Bound.cpu_bound]])))
    return Graph(
        start_ns,
        list(names),
        Events(*map(np.concatenate, zip(*events, strict=True))),
        Nodes(*map(np.concatenate, zip(*nodes, strict=True))),
        edges.joined(),
        Shares(*map(np.concatenate, zip(*shares, strict=True))),
    )
