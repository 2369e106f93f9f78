"""HTA's `CPGraph`: a `CriticalPath` as a networkx graph whose weights can be edited."""

import json
import os
import zipfile
from collections.abc import Iterable
from copy import copy
from enum import Enum
from functools import cached_property
from itertools import pairwise
from numbers import Real
from typing import NamedTuple

import networkx
import numpy as np
import pandas as pd
import pyarrow as pa

from tracewh.analysis.graph import saving, scaling
from tracewh.analysis.graph.model import Bound, Edge
from tracewh.analysis.graph.solution import Solution
from tracewh.api.critical_path import CriticalPath
from tracewh.errors import TracewhError
from tracewh.formats.arrays import Mask
from tracewh.hta.trace import Trace
from tracewh.loading.nesting import NONE
from tracewh.query.session import Session
from tracewh.query.texts import query_text
from tracewh.storage.layout import StrPath
from tracewh.storage.store import store_of

_PATTERNS = "data_load_events.json"


class CPEdgeType(Enum):
    OPERATOR_KERNEL = "critical_path_operator"
    DEPENDENCY = "critical_path_dependency"
    KERNEL_LAUNCH_DELAY = "critical_path_kernel_launch_delay"
    KERNEL_KERNEL_DELAY = "critical_path_kernel_kernel_delay"
    SYNC_DEPENDENCY = "critical_path_sync_dependency"


EDGE_TYPES = dict.fromkeys(Edge, CPEdgeType.DEPENDENCY) | {
    Edge.thread: CPEdgeType.OPERATOR_KERNEL,
    Edge.run: CPEdgeType.OPERATOR_KERNEL,
    Edge.stream: CPEdgeType.KERNEL_KERNEL_DELAY,
    Edge.launch: CPEdgeType.KERNEL_LAUNCH_DELAY,
    Edge.launch_start: CPEdgeType.KERNEL_LAUNCH_DELAY,
    Edge.sync: CPEdgeType.SYNC_DEPENDENCY,
    Edge.blocking_copy: CPEdgeType.SYNC_DEPENDENCY,
    Edge.back_pressure: CPEdgeType.SYNC_DEPENDENCY,
    Edge.stream_wait: CPEdgeType.SYNC_DEPENDENCY,
}


class CPNode(NamedTuple):
    """The start or end of an event. The window's own start and end have `ev_idx` -1."""

    idx: int
    ev_idx: int
    ts: float
    is_start: bool


class CPEdge(NamedTuple):
    begin: int
    end: int
    weight: float
    type: CPEdgeType


class CPGraph(networkx.DiGraph):  # type: ignore[type-arg]
    """A window's dependencies, in microseconds. `path` is the `CriticalPath` behind it.

    An edge's weight is how long its end takes once all that it waits for is done. So the edges
    into a node share one weight, and editing one of them edits all.
    """

    def __init__(
        self,
        path: Solution | None = None,
        t: Trace | None = None,
        data_load_events: Iterable[str] | None = None,
    ) -> None:
        super().__init__()
        # networkx makes copies and subgraphs by calling the class with no arguments.
        if path is None or t is None:
            return
        self.t, self.rank = t, path.origin.ranks[0]
        patterns = [data_load_events] if isinstance(data_load_events, str) else data_load_events
        self.data_load_events = list(patterns or ())
        self._is_loading = _inside_matches(path, self.data_load_events)
        self._show(path)

    def _show(self, path: Solution) -> None:
        """Make the nodes, weights and path those of `path`."""
        self.solution, self.path, graph = path, CriticalPath(path), path.graph
        edges, source = graph.edges, graph.sink + 1
        event = graph.nodes.event[:-1]
        ids = [*graph.events.event_id[event].tolist(), NONE, NONE]
        starts = [*(graph.events.start[event] == np.arange(graph.sink)).tolist(), False, True]
        times = (np.append(path.times, graph.start_ns) - self.t.start_ns) / 1000
        self.node_list = list(map(CPNode, range(source + 1), ids, times.tolist(), starts))

        # Of two edges between the same nodes, the one that binds comes last and gives the type.
        order = np.append(np.arange(len(edges.source)), path.binding[path.binding != NONE])
        pairs = zip(edges.source[order].tolist(), edges.target[order].tolist(), strict=True)
        types = dict(
            zip(pairs, map(EDGE_TYPES.__getitem__, edges.kind[order].tolist()), strict=True)
        )
        for node in np.flatnonzero(path.binding == NONE).tolist():
            is_launch = graph.nodes.bound[node] == Bound.gpu_kernel_launch_overhead
            types[source, node] = EDGE_TYPES[Edge.launch] if is_launch else CPEdgeType.DEPENDENCY
        weights = (path.services / 1000).tolist()
        self.add_edges_from(
            (u, v, {"weight": weights[v], "object": CPEdge(u, v, weights[v], kind)})
            for (u, v), kind in types.items()
        )
        self._pairs = list(types)

        nodes: list[int] = path.nodes.tolist()
        if nodes:
            first = path.binding[nodes[0]]
            nodes.insert(0, source if first == NONE else int(edges.source[first]))
        self.critical_path_nodes = nodes
        self._steps: list[CPEdge] = [self.edges[pair]["object"] for pair in pairwise(nodes)]
        self.critical_path_edges_set = set(self._steps)
        within = path.segments[1]
        self.critical_path_events_set: set[int] = {ids[node] for node in nodes} - {NONE}
        self.critical_path_events_set.update(graph.events.event_id[within[within != NONE]].tolist())

    def _edited(self) -> Solution:
        """Return the path that the present weights give."""
        if self.number_of_edges() != len(self._pairs) or not all(
            self.has_edge(*pair) for pair in self._pairs
        ):
            raise TracewhError("Edges were added or removed. Only their weights can be edited.")
        weights = (self.solution.services / 1000).tolist()
        edits: dict[int, int] = {}
        for u, v in self._pairs:
            weight = self.edges[u, v].get("weight")
            if weight == weights[v]:
                continue
            if not isinstance(weight, Real) or not 0 <= float(weight) <= 1e12:
                raise TracewhError(
                    f"Edge ({u}, {v}) has weight {weight!r}. Give microseconds, from 0 to 1e12."
                )
            service = round(float(weight) * 1000)
            if edits.setdefault(v, service) != service:
                raise TracewhError(
                    f"The edges into node {v} share one weight, but were given different ones."
                )
        if not edits:
            return self.solution
        services = self.solution.services.copy()
        services[list(edits)] = list(edits.values())
        return self.solution.replayed(services)

    def critical_path(self) -> bool:
        """Replay the window with each edge's `weight`, and find the path again."""
        self._show(self._edited())
        return True

    @cached_property
    def trace_df(self) -> pd.DataFrame:
        """The window's events, with their recorded times."""
        # A window may lie in the last step, which the other analyses drop.
        whole = copy(self.t)
        whole.session = Session(self.t.warehouse.path)
        events = whole.get_trace(self.rank)
        return events[events.index.isin(self.solution.graph.events.event_id)]

    def get_events_for_edge(self, edge: CPEdge) -> tuple[int, int]:
        """Return the indices of the events at an edge's two ends."""
        return self.node_list[edge.begin].ev_idx, self.node_list[edge.end].ev_idx

    def get_critical_path_breakdown(self) -> pd.DataFrame:
        """Return a row for each edge of the path, in order. Durations sum to the window."""
        path = self.solution
        event, bound = path.attribution(path.nodes)
        classes = np.array([kind.name for kind in Bound], object)[bound]
        classes[self._is_loading[path.nodes] & (bound == Bound.cpu_bound)] = "data_loading"
        waits = (CPEdgeType.DEPENDENCY, CPEdgeType.SYNC_DEPENDENCY)
        is_bare = np.array([e.type in waits and not e.weight for e in self._steps], np.bool_)
        classes[is_bare] = ""
        ids = np.where(is_bare | (event == NONE), np.nan, path.graph.events.event_id[event])
        described = self.trace_df[["s_name", "cat", "pid", "tid", "stream", "index"]].reindex(ids)
        edges = {
            "event_idx": ids,
            "duration": path.services[path.nodes] / 1000,
            "type": [edge.type.value for edge in self._steps],
        }
        return pd.DataFrame(edges).join(described.reset_index(drop=True)).assign(bound_by=classes)

    def summary(self) -> pd.Series:
        """Return each class's share of the path, in percent."""
        totals = self.get_critical_path_breakdown().groupby("bound_by")["duration"].sum()
        print(
            f"Critical path of {self.path.window_ns / 1000:,.3f} us, in percent by what bounds it"
        )
        return 100 * totals / totals.sum()

    def save(self, out_dir: StrPath) -> str:
        """Write `<out_dir>.zip`, plain data with any edits, and return its path."""
        file = os.path.normpath(os.path.expanduser(out_dir)) + ".zip"
        saving.save(file, self._edited())
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr(_PATTERNS, json.dumps(self.data_load_events))
        return file


def restore_cpgraph(zip_filename: StrPath, t_full: Trace, rank: int) -> CPGraph:
    """Read what `CPGraph.save` wrote. `t_full` is the `.t` of an analysis of the same trace."""
    if not isinstance(t_full, Trace):
        raise TracewhError("t_full is the loaded trace: pass analyzer.t.")
    path, rank = saving.load(zip_filename), t_full.chosen(rank)[0]
    if (ranks := path.origin.ranks) != [rank]:
        raise TracewhError(f"{zip_filename} is a graph of rank {ranks[0]}, not of {rank}.")
    if not _is_of(path, t_full):
        raise TracewhError(f"{zip_filename} is not a graph of {t_full.trace_files[rank]}.")
    # The cache may have been moved or cleared since.
    root = t_full.warehouse.path
    ingest_ids = list(store_of(root).snapshot(t_full.run, rank).values())
    path.origin = path.origin._replace(warehouse=str(root), run=t_full.run, ingest_ids=ingest_ids)
    with zipfile.ZipFile(os.path.expanduser(zip_filename)) as archive:
        patterns = json.loads(archive.read(_PATTERNS)) if _PATTERNS in archive.namelist() else None
    return CPGraph(path, t_full, patterns)


def _is_of(path: Solution, t: Trace) -> bool:
    """Whether the trace has the path's events, and one that starts when its window does."""
    graph = path.graph
    count = len(graph.events.name)
    params = [count, graph.start_ns, path.origin.ranks[0]]
    saved = pa.table(path.describe(np.arange(count)))
    found = t.warehouse.sql(query_text("hta/holds_path"), params, {"saved": saved})
    return bool(found[0][0].as_py())


def _inside_matches(path: Solution, patterns: list[str]) -> Mask:
    graph = path.graph
    matches = np.zeros(len(graph.names), np.bool_)
    for pattern in patterns:
        matches[scaling.matching_names(graph, pattern).astype(np.bool_)] = True
    return scaling.inside(graph, matches[graph.events.name] & ~graph.events.is_device)
