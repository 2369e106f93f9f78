"""What every kind of wait is found in, and added to."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from tracewh.analysis.graph.device import Device
from tracewh.analysis.graph.host import Host
from tracewh.analysis.graph.model import Edge, EdgeList
from tracewh.analysis.graph.selection import Rows, places
from tracewh.formats.arrays import Ints, Mask
from tracewh.loading.nesting import NONE
from tracewh.query.session import Query

# Longer than this, a gap or a call is a wait rather than an overhead.
OVERHEAD_NS = 30_000


class Scene:
    def __init__(
        self, query: Query, host: Host, device: Device, blocking: Mapping[str, str], start_ns: int
    ) -> None:
        """`blocking` gives the `blocking_call` of each name."""
        self.query, self.host, self.device, self.start_ns = query, host, device, start_ns
        self._blocking = blocking
        self.times = np.concatenate([host.time, device.time])
        self.edges = EdgeList()
        host.add_edges(self.edges)
        device.add_edges(self.edges)
        # The host event that launched each device event, if it is in the graph.
        self.launch = places(host.rows["event_id"], device.rows["launch_id"])
        self.launched = np.flatnonzero(self.launch != NONE)
        # Pairs of a node and the device event whose work its service is.
        self.shares = [np.empty((2, 0), np.int64)]
        self.anomalies = Counter[str]()

    def blocks_on(self, rows: Rows, *causes: str) -> Mask:
        return rows.named(lambda name: self._blocking.get(name) in causes)

    def guess(self, calls: Ints, kind: Edge) -> Ints:
        """Take each call to wait for what ended last inside it. Return those that had nothing."""
        began = self.host.start_ns[calls]
        work = self.device.last_to_end(began, self.host.end_ns[calls], began - 1)
        found = work != NONE
        self.edges.add(
            self.device.end[work[found]], self.host.end[calls[found]], kind, inferred=True
        )
        return np.asarray(calls[~found])

    def last_launched_by_thread(self, nodes: Ints) -> Ints:
        """Return the device event that each host node's thread last launched before it, or NONE."""
        host, work_at = self.host, np.full(len(self.host.time), NONE)
        np.maximum.at(work_at, host.start[self.launch[self.launched]], self.launched)
        latest = np.maximum.accumulate(np.where(work_at != NONE, np.arange(len(work_at)), NONE))[
            nodes
        ]
        threads = host.thread[host.event]
        return np.where(
            (latest != NONE) & (threads[latest] == threads[nodes]), work_at[latest], NONE
        )
