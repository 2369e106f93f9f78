"""The dependency graph, as arrays.

A node is the start or the end of an event. An edge says that its target cannot come before its
source. A node's service is its time less the latest of its predecessors' and the window's start:
waiting is never stored, so a replay works it out anew.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from tracewh.formats.arrays import Ints, Mask


class Bound(IntEnum):
    """What holds up the stretch that ends at a node. The names are public."""

    cpu_bound = 0
    gpu_compute_bound = 1
    gpu_communication_bound = 2
    gpu_kernel_kernel_overhead = 3
    gpu_kernel_launch_overhead = 4


class Edge(IntEnum):
    """Saved paths hold these numbers, so new kinds go at the end."""

    thread = 0
    run = 1
    stream = 2
    launch = 3
    launch_start = 4
    hand_off = 5
    sync = 6
    blocking_copy = 7
    back_pressure = 8
    stream_wait = 9
    host_collective = 10
    collective = 11
    window_end = 12


class Events(NamedTuple):
    rank: Ints
    event_id: Ints  # NONE for the earlier work that a trace lacks.
    name: Ints  # An index into the graph's names.
    is_device: Mask
    start: Ints  # Nodes. A host event's nested nodes lie between the two.
    end: Ints


class Nodes(NamedTuple):
    """Each thread's and each stream's nodes are consecutive and in order. The sink is last."""

    time: Ints  # Never before the window's start.
    event: Ints  # Whose start or end it is.
    inside: Ints  # The event that the stretch up to it belongs to, or NONE.
    bound: Ints  # For a device event's start, unless the edge that binds says otherwise.


class Edges(NamedTuple):
    source: Ints
    target: Ints
    kind: Ints
    is_inferred: Mask

    @property
    def waiters(self) -> Ints:
        """The nodes that wait for more than the one before them."""
        return np.asarray(self.target[self.kind > Edge.stream])


class Shares(NamedTuple):
    """Nodes outside a device event whose service is its work, and so scales with it."""

    node: Ints
    event: Ints


@dataclass(frozen=True)
class Graph:
    start_ns: int
    names: list[str | None]
    events: Events
    nodes: Nodes
    edges: Edges
    shares: Shares

    @property
    def sink(self) -> int:
        return len(self.nodes.time) - 1


class Origin(NamedTuple):
    """Where a path came from."""

    warehouse: str
    run: str
    # For each rank, in order.
    ranks: list[int]
    ingest_ids: list[str]
    offsets_ns: list[int]
    warnings: list[str]
    is_replayed: bool = False
    # Why the path cannot be trusted, if so.
    doubt: str | None = None


class EdgeList:
    def __init__(self) -> None:
        self._pieces: list[Edges] = []
        self.add(np.empty(0, np.int64), np.empty(0, np.int64), Edge.thread)

    def add(self, source: Ints, target: Ints, kind: Edge, *, inferred: bool = False) -> None:
        kinds, flags = np.full(len(source), kind, np.int8), np.full(len(source), inferred)
        self._pieces.append(Edges(source, target, kinds, flags))

    def extend(self, edges: Edges, first_node: int) -> None:
        moved = edges._replace(source=edges.source + first_node, target=edges.target + first_node)
        self._pieces.append(moved)

    def joined(self) -> Edges:
        return Edges(*map(np.concatenate, zip(*self._pieces, strict=True)))


def ready_times(times: Ints, edges: Edges, start_ns: int) -> Ints:
    """Return when each node's last predecessor happened."""
    ready = np.full(len(times), start_ns)
    np.maximum.at(ready, edges.target, times.take(edges.source))
    return ready
