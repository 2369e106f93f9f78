"""The critical path of a window, as users get it."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from tracewh.analysis.graph import saving, scaling
from tracewh.analysis.graph.model import Bound, Edge, Graph
from tracewh.analysis.graph.saving import Origin
from tracewh.analysis.graph.solver import Solver
from tracewh.errors import TracewhError
from tracewh.formats.arrays import MISSING, Ints, from_ints
from tracewh.loading.nesting import NONE

if TYPE_CHECKING:
    import networkx

StrPath = str | os.PathLike[str]
# Given the file, the origin, the graph's events, the edges to draw, and only_critical.
Draw = Callable[[StrPath, Origin, pa.Table, pa.Table, bool], None]


class CriticalPath:
    """What bounds a window of a trace. Get one from `Warehouse.critical_path`."""

    def __init__(
        self, solver: Solver, origin: Origin, draw: Draw, times: Ints | None = None
    ) -> None:
        self._solver, self._origin, self._draw = solver, origin, draw
        self._graph = graph = solver.graph
        self._times = graph.nodes.time if times is None else times
        self.run = origin.run
        self.ranks = tuple(origin.ranks)
        self.start_ns = graph.start_ns
        self.window_ns = int(self._times[-1]) - graph.start_ns
        self.edges = len(graph.edges.source)
        self.inferred_edges = int(graph.edges.is_inferred.sum())
        self.warnings = list(origin.warnings)
        self._binding = solver.binding_edges(self._times)
        self._nodes = solver.longest_path(self._times, self._binding)
        nodes, event, _ = self._segments
        if 4 * self._services[nodes[event == NONE]].sum() > 3 * self.window_ns:
            self.warnings.append(
                "Most of the path lies between host events, where the trace does not say whether "
                "the thread worked or waited. Choose a window with an annotation."
            )

    def __repr__(self) -> str:
        shares = ", ".join(
            f"{row['bound_by']} {row['pct']:.1f}%"
            for row in self.summary().to_pylist()
            if row["pct"]
        )
        return f"<CriticalPath of {self.window_ns:,} ns: {shares}>"

    @cached_property
    def _services(self) -> Ints:
        return self._solver.services(self._times)

    def _attribution(self, nodes: Ints) -> tuple[Ints, Ints]:
        """Return the event and the class of the stretch that ends at each node."""
        graph = self._graph
        event, bound = graph.nodes.inside[nodes], graph.nodes.bound[nodes]
        edge = self._binding[nodes]
        kind = np.where(edge == NONE, NONE, graph.edges.kind[edge])
        bound[np.isin(kind, (Edge.stream, Edge.stream_wait))] = Bound.gpu_kernel_kernel_overhead
        in_call = kind == Edge.launch_start
        bound[in_call] = Bound.cpu_bound
        event[in_call] = graph.nodes.event[graph.edges.source[edge[in_call]]]
        return event, bound

    @cached_property
    def _segments(self) -> tuple[Ints, Ints, Ints]:
        nodes = self._nodes[self._services[self._nodes] > 0]
        return nodes, *self._attribution(nodes)

    def _describe(self, event: Ints) -> dict[str, pa.Array]:
        events, known = self._graph.events, event != NONE
        return {
            "rank": from_ints(events.rank[event].astype(np.int32)),
            "event_id": from_ints(events.event_id[event], known),
            "name": pa.array(self._graph.names, pa.string()).take(
                from_ints(events.name[event], known)
            ),
        }

    def segments(self) -> pa.Table:
        """Return the stretches of the path in order. They tile the window.

        A gap between top-level host events has no event and no name.
        """
        nodes, event, bound = self._segments
        durations = self._services[nodes]
        return pa.table(
            self._describe(event)
            | {
                "rank": self._describe(self._graph.nodes.event[nodes])["rank"],
                "bound_by": _labels(Bound, bound),
                "ts_ns": from_ints(self._times[nodes] - durations),
                "dur_ns": from_ints(durations),
                "run": pa.repeat(self.run, len(nodes)),
            }
        )

    def _shares(self, durations: Ints, name: str = "pct") -> dict[str, pa.Array]:
        return {name: pa.array(100 * durations / max(self.window_ns, 1))}

    def summary(self) -> pa.Table:
        """Return the time that each of the five classes holds on the path."""
        nodes, _, bound = self._segments
        totals = np.zeros(len(Bound), np.int64)
        np.add.at(totals, bound, self._services[nodes])
        columns = {"bound_by": _labels(Bound, np.arange(len(Bound))), "dur_ns": from_ints(totals)}
        return pa.table(columns | self._shares(totals))

    def breakdown(self) -> pa.Table:
        """Return the path's time by op or kernel name and class, largest first."""
        nodes, event, bound = self._segments
        names = np.where(event == NONE, NONE, self._graph.events.name[event])
        _, first, group, counts = np.unique(names * len(Bound) + bound, True, True, True)
        totals = np.zeros(len(first), np.int64)
        np.add.at(totals, group, self._services[nodes])
        columns = {
            "name": self._describe(event[first])["name"],
            "bound_by": _labels(Bound, bound[first]),
            "segments": from_ints(counts),
            "dur_ns": from_ints(totals),
        }
        order = np.argsort(-totals, kind="stable")
        return pa.table(columns | self._shares(totals)).take(from_ints(order))

    def slack(self) -> pa.Table:
        """Return how much longer each event could take before the window's end moves.

        It is NULL for an event that the window's end does not depend on.
        """
        ends = self._graph.events.end
        latest = self._solver.latest_times(self._times)[ends]
        slack = from_ints(latest - self._times[ends], latest != MISSING)
        return pa.table(self._describe(np.arange(len(ends))) | {"slack_ns": slack})

    def what_if(
        self, scale: Mapping[str, float], ranks: int | Collection[int] | None = None
    ) -> "CriticalPath":
        """Replay the window with some events faster or slower, and return the new path.

        A key of `scale` is a regular expression, searched in event names; its factor multiplies
        their duration, so 0.5 is twice as fast. `ranks` limits the change to those ranks.
        """
        if not isinstance(scale, Mapping):
            raise TracewhError(
                f"scale maps patterns to factors, as in {{'gemm': 0.5}}; not {scale!r}."
            )
        if isinstance(ranks, str):
            raise TracewhError(f"ranks is a list of numbers, or None for all; not {ranks!r}.")
        chosen = [ranks] if isinstance(ranks, int) else ranks
        if absent := sorted(set(chosen or ()) - set(self.ranks)):
            raise TracewhError(f"The path does not cover rank {absent[0]}.")
        factors = scaling.factors(self._graph, scale, chosen)
        return self._with_services(scaling.scaled(self._services, factors))

    def _with_services(self, services: Ints) -> "CriticalPath":
        origin = self._origin._replace(is_replayed=True)
        return CriticalPath(self._solver, origin, self._draw, self._solver.replay(services))

    def ranking(self, top: int = 10, factor: float = 0.5) -> pa.Table:
        """Return the names that would gain most if scaled by `factor`, each by its own replay.

        A host name includes what is nested in it, so gains do not add up.
        """
        if not 0 <= factor < 1 or top < 1:
            raise TracewhError("A ranking needs a factor from 0 to under 1, and top of at least 1.")
        graph = self._graph
        gains: list[tuple[int, int]] = []
        for limit, name in self._gain_limits(factor):
            if len(gains) >= top and limit <= sorted(gains)[-top][0]:
                break
            factors = np.where(scaling.inside(graph, graph.events.name == name), factor, 1.0)
            end_ns = self._solver.replay(scaling.scaled(self._services, factors))[-1]
            if gain := int(self._times[-1] - end_ns):
                gains.append((gain, name))
        best = sorted(gains, key=lambda pair: (-pair[0], pair[1]))[:top]
        gained = np.array([gain for gain, _ in best], np.int64)
        names = pa.array([graph.names[name] for _, name in best], pa.string())
        columns = {"name": names, "gain_ns": from_ints(gained)} | self._shares(gained, "gain_pct")
        return pa.table(columns | {"window_ns": from_ints(self.window_ns - gained)})

    def _gain_limits(self, factor: float) -> list[tuple[int, int]]:
        """No name gains more than it saves on the present path. Return that, largest first."""
        graph, services = self._graph, self._services
        saved = np.zeros(len(services), np.int64)
        on_path = services[self._nodes]
        saved[self._nodes] = on_path - scaling.scaled(on_path, np.full(len(on_path), factor))
        so_far = np.cumsum(saved)
        limits = np.zeros(len(graph.names), np.int64)
        np.add.at(limits, graph.events.name, so_far[graph.events.end] - so_far[graph.events.start])
        # That a faster step makes the step faster is no advice.
        return sorted(
            (
                (limit, name)
                for name, (limit, text) in enumerate(zip(limits.tolist(), graph.names, strict=True))
                if limit and text is not None and not text.startswith("ProfilerStep#")
            ),
            reverse=True,
        )

    def overlay(self, file: StrPath, only_critical: bool = True, all_edges: bool = False) -> None:
        """Write a trace for Perfetto, with `args.critical = 1` and arrows along the path.

        It is gzipped if the name ends in `.gz`. A what-if's overlay shows the predicted times.
        """
        graph, times = self._graph, self._times
        events, edges = graph.events, graph.edges
        critical = np.zeros(len(events.start) + 1, np.bool_)
        critical[self._segments[1]] = True
        on_path = np.zeros(len(edges.source) + 1, np.bool_)
        on_path[self._binding[self._nodes]] = True
        # A thread's order and a kernel's run show without arrows.
        is_drawn = ~np.isin(edges.kind, (Edge.thread, Edge.run, Edge.window_end))
        is_step = on_path[:-1] & (edges.kind != Edge.window_end)
        is_step &= graph.nodes.event[edges.source] != graph.nodes.event[edges.target]
        for ends in edges[:2]:
            critical[graph.nodes.event[ends[is_step]]] = True
        drawn = np.flatnonzero(is_step | (is_drawn & all_edges))
        described = self._describe(np.arange(len(events.start)))
        event_table = {
            "rank": described["rank"],
            "event_id": described["event_id"],
            "ts_ns": from_ints(times[events.start]),
            "dur_ns": from_ints(times[events.end] - times[events.start]),
            "critical": pa.array(critical[:-1]),
        }
        edge_table = {
            "kind": _labels(Edge, edges.kind[drawn]),
            "critical": pa.array(on_path[drawn]),
            "inferred": pa.array(edges.is_inferred[drawn]),
            "weight_ns": from_ints(self._services[edges.target[drawn]]),
        }
        for side, nodes in (("from", edges.source[drawn]), ("to", edges.target[drawn])):
            end = self._describe(graph.nodes.event[nodes]) | {"ts_ns": from_ints(times[nodes])}
            edge_table |= {f"{side}_{key}": end[key] for key in ("rank", "event_id", "ts_ns")}
        self._draw(file, self._origin, pa.table(event_table), pa.table(edge_table), only_critical)

    def save(self, file: StrPath) -> None:
        """Write the graph as plain data, for `tracewh.load_critical_path`."""
        timed = replace(self._graph, nodes=self._graph.nodes._replace(time=self._times))
        saving.save(file, timed, self._origin)

    def to_networkx(self) -> "networkx.DiGraph[int]":
        """Return the graph from one source to one sink, whose longest path is the window.

        Edges have `weight` in ns, `kind` and `inferred`. Nodes are integers with `ts_ns`, and all
        but those two have `rank`, `event_id`, `name` and `is_start`.
        """
        from tracewh.analysis.graph.export import to_networkx

        return to_networkx(self._solver, self._times)


def _labels(kinds: type[Bound] | type[Edge], codes: Ints) -> pa.Array:
    return pa.array([kind.name for kind in kinds]).take(from_ints(codes))


def of_graph(graph: Graph, origin: Origin, draw: Draw) -> CriticalPath:
    return CriticalPath(Solver(graph), origin, draw)
