"""The critical-path methods of `TraceAnalysis`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from tracewh.errors import TracewhError, log
from tracewh.hta.trace import Trace, whole

if TYPE_CHECKING:
    from tracewh.hta.analyzers.critical_path_analysis import CPGraph


class Paths:
    t: Trace

    def critical_path_analysis(
        self,
        rank: int,
        annotation: str,
        instance_id: int | tuple[int, int] | None,
        data_load_events: Iterable[str] | None = None,
    ) -> "tuple[CPGraph, bool] | None":
        """Find the critical path of a window. Return None if no name holds `annotation`.

        `annotation=""` is the whole trace. `instance_id` counts from 0, or is an inclusive pair;
        the last step can be chosen too. Host time inside events that match a regular expression
        of `data_load_events` is classed `data_loading`.
        """
        from tracewh.analysis.graph.search import solve
        from tracewh.analysis.graph.window import NoSuchAnnotation
        from tracewh.hta.analyzers.critical_path_analysis import CPGraph

        try:
            solution = solve(whole(self.t, rank), annotation, instance_id if annotation else None)
        except NoSuchAnnotation as error:
            log.warning("%s", error)
            return None
        graph = CPGraph(solution, self.t, data_load_events)
        for warning in graph.path.warnings:
            log.warning("%s", warning)
        return graph, True

    def overlay_critical_path_analysis(
        self,
        rank: int,
        critical_path_graph: "CPGraph",
        output_dir: str | os.PathLike[str],
        only_show_critical_events: bool = True,
        show_all_edges: bool = False,
    ) -> str:
        """Write the trace with the path drawn on it, for Perfetto, and return the file's path."""
        from tracewh.hta.analyzers.critical_path_analysis import CPGraph
        from tracewh.hta.analyzers.overlay import write

        graph, rank = critical_path_graph, self.t.chosen(rank)[0]
        if not isinstance(graph, CPGraph):
            raise TracewhError(
                "critical_path_graph is the first of the pair that critical_path_analysis returns."
            )
        if graph.rank != rank:
            raise TracewhError(f"The graph is of rank {graph.rank}, not of rank {rank}.")
        name = Path(graph.t.trace_files[rank]).name
        suffix = "" if name.endswith((".json", ".gz")) else ".json"
        file = Path(output_dir).expanduser() / f"overlaid_critical_path_{name}{suffix}"
        write(graph, file, only_show_critical_events, show_all_edges)
        return str(file)
