"""The critical path as users get it."""

from tracewh.analysis.graph.path import SolvedPath
from tracewh.storage.layout import StrPath


class CriticalPath(SolvedPath):
    """What bounds a window of a trace. Get one from `Warehouse.critical_path`."""

    def overlay(self, file: StrPath, only_critical: bool = True, all_edges: bool = False) -> None:
        """Write a trace for Perfetto, with `args.critical = 1` and arrows along the path.

        It is gzipped if the name ends in `.gz`. A what-if's overlay shows the predicted times.
        """
        from tracewh.output.perfetto.overlay import drawing, write_overlay

        events, edges = drawing(self._solution, all_edges)
        write_overlay(file, self._solution.origin, events, edges, only_critical)
