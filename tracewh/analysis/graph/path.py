"""A critical path as tables, and the what-ifs that replay it."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa

from tracewh.analysis.graph import saving, scaling
from tracewh.analysis.graph.model import Bound
from tracewh.analysis.graph.solution import Solution, labels
from tracewh.errors import TracewhError
from tracewh.formats.arrays import MISSING, Ints, from_ints
from tracewh.loading.nesting import NONE
from tracewh.storage.layout import StrPath

if TYPE_CHECKING:
    import networkx


class SolvedPath:
    """All that is public here is public in `CriticalPath`, which adds the overlay."""

    def __init__(self, solution: Solution) -> None:
        self._solution, self._graph = solution, solution.graph
        self._times, self._services = solution.times, solution.services
        self.run = solution.origin.run
        self.ranks = tuple(solution.origin.ranks)
        self.start_ns = self._graph.start_ns
        self.window_ns = int(self._times[-1]) - self.start_ns
        self.edges = len(self._graph.edges.source)
        self.inferred_edges = int(self._graph.edges.is_inferred.sum())
        self.warnings = list(solution.origin.warnings)
        self.doubt = solution.origin.doubt
        self.warnings += [self.doubt] if self.doubt else []
        nodes, event, _ = solution.segments
        if 4 * self._services[nodes[event == NONE]].sum() > 3 * self.window_ns:
            self.warnings.append(
                "Most of the path lies between host events, where the trace does not say whether "
                "the thread worked or waited. Annotate that code, or choose a window."
            )

    def __repr__(self) -> str:
        shares = ", ".join(
            f"{row['bound_by']} {row['pct']:.1f}%"
            for row in self.summary().to_pylist()
            if row["pct"]
        )
        return f"<CriticalPath of {self.window_ns:,} ns: {shares}>"

    def segments(self) -> pa.Table:
        """Return the stretches of the path in order. They tile the window.

        A gap between top-level host events has no event and no name, nor has earlier work that
        the trace lacks.
        """
        nodes, event, bound = self._solution.segments
        durations = self._services[nodes]
        return pa.table(
            self._solution.describe(event)
            | {
                "rank": self._solution.describe(self._graph.nodes.event[nodes])["rank"],
                "bound_by": labels(Bound, bound),
                "ts_ns": from_ints(self._times[nodes] - durations),
                "dur_ns": from_ints(durations),
                "run": pa.repeat(self.run, len(nodes)),
            }
        )

    def _shares(self, durations: Ints, name: str = "pct") -> dict[str, pa.Array]:
        return {name: pa.array(100 * durations / max(self.window_ns, 1))}

    def summary(self) -> pa.Table:
        """Return the time that each of the five classes holds on the path."""
        nodes, _, bound = self._solution.segments
        totals = np.zeros(len(Bound), np.int64)
        np.add.at(totals, bound, self._services[nodes])
        columns = {"bound_by": labels(Bound, np.arange(len(Bound))), "dur_ns": from_ints(totals)}
        return pa.table(columns | self._shares(totals))

    def breakdown(self) -> pa.Table:
        """Return the path's time by op or kernel name and class, largest first."""
        nodes, event, bound = self._solution.segments
        names = np.where(event == NONE, NONE, self._graph.events.name[event])
        _, first, group, counts = np.unique(names * len(Bound) + bound, True, True, True)
        totals = np.zeros(len(first), np.int64)
        np.add.at(totals, group, self._services[nodes])
        columns = {
            "name": self._solution.describe(event[first])["name"],
            "bound_by": labels(Bound, bound[first]),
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
        latest = self._solution.solver.latest_times(self._times)[ends]
        slack = from_ints(latest - self._times[ends], latest != MISSING)
        return pa.table(self._solution.describe(np.arange(len(ends))) | {"slack_ns": slack})

    def what_if(
        self, scale: Mapping[str, float], ranks: int | Collection[int] | None = None
    ) -> Self:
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
        return type(self)(self._solution.replayed(scaling.scaled(self._services, factors)))

    def ranking(self, top: int = 10, factor: float = 0.5) -> pa.Table:
        """Return the names that would gain most if scaled by `factor`, each by its own replay.

        A host name includes what is nested in it, so gains do not add up. A path that is in `doubt`
        has none.
        """
        if not 0 <= factor < 1 or top < 1:
            raise TracewhError("A ranking needs a factor from 0 to under 1, and top of at least 1.")
        graph = self._graph
        gains: list[tuple[int, int]] = []
        for limit, name in [] if self.doubt else self._gain_limits(factor):
            if len(gains) >= top and limit <= sorted(gains)[-top][0]:
                break
            factors = np.where(scaling.inside(graph, graph.events.name == name), factor, 1.0)
            end_ns = self._solution.solver.replay(scaling.scaled(self._services, factors))[-1]
            if gain := int(self._times[-1] - end_ns):
                gains.append((gain, name))
        best = sorted(gains, key=lambda pair: (-pair[0], pair[1]))[:top]
        gained = np.array([gain for gain, _ in best], np.int64)
        names = pa.array([graph.names[name] for _, name in best], pa.string())
        columns = {"name": names, "gain_ns": from_ints(gained)} | self._shares(gained, "gain_pct")
        return pa.table(columns | {"window_ns": from_ints(self.window_ns - gained)})

    def _gain_limits(self, factor: float) -> list[tuple[int, int]]:
        """No name gains more than it saves on the present path. Return that, largest first."""
        graph, services, nodes = self._graph, self._services, self._solution.nodes
        saved = np.zeros(len(services), np.int64)
        on_path = services[nodes]
        saved[nodes] = on_path - scaling.scaled(on_path, np.full(len(on_path), factor))
        so_far = np.cumsum(saved)
        limits = np.zeros(len(graph.names), np.int64)
        np.add.at(limits, graph.events.name, so_far[graph.events.end] - so_far[graph.events.start])
        np.add.at(limits, graph.events.name[graph.shares.event], saved[graph.shares.node])
        # That a faster step makes the step faster is no advice.
        return sorted(
            (
                (limit, name)
                for name, (limit, text) in enumerate(zip(limits.tolist(), graph.names, strict=True))
                if limit and text is not None and not text.startswith("ProfilerStep#")
            ),
            reverse=True,
        )

    def save(self, file: StrPath) -> None:
        """Write the graph as plain data, for `tracewh.load_critical_path`."""
        saving.save(file, self._solution)

    def to_networkx(self) -> "networkx.DiGraph[int]":
        """Return the graph from one source to one sink, whose longest path is the window.

        Edges have `weight` in ns, `kind` and `inferred`. Nodes are integers with `ts_ns`, and all
        but those two have `rank`, `event_id`, `name` and `is_start`.
        """
        from tracewh.analysis.graph.export import to_networkx

        return to_networkx(self._solution)
