"""An open warehouse."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from tracewh.api.workers import cluster_of
from tracewh.errors import TracewhError, listing, log
from tracewh.query import summaries
from tracewh.query.catalog import Catalog, open_session
from tracewh.query.materialize import analyses
from tracewh.query.run import find_ranks, find_run, list_every_run
from tracewh.query.session import Params
from tracewh.query.views import describe_views, read_view
from tracewh.storage import commits
from tracewh.storage import tags as stored_tags
from tracewh.storage.layout import Place, StrPath, tags_file

if TYPE_CHECKING:
    from tracewh.api.critical_path import CriticalPath
    from tracewh.api.diagnosis import Diagnosis


class Warehouse:
    """An open warehouse. Each call sees what is committed at that moment."""

    def __init__(self, path: Place) -> None:
        self._session = open_session(path)
        self.path = self._session.root

    def __repr__(self) -> str:
        return f"tracewh.open({str(self.path)!r})"

    @property
    def catalog(self) -> Path:
        """The path of an up-to-date DuckDB file that holds all the views."""
        with commits.write_errors(self.path):
            return Catalog(self.path).path()

    def sql(
        self, query: str, params: Params = None, tables: Mapping[str, pa.Table] | None = None
    ) -> pa.Table:
        """Run DuckDB SQL over the tables and views. `params` fill its `?` or `$name` places.

        `tables` puts Arrow tables, such as a path's segments, beside them under the given names.
        """
        return self._session.query(query, params, inputs=tables)

    def view(self, name: str, run: str | None = None, rank: int | None = None) -> pa.Table:
        """Return a view or table in its natural order, for all runs and ranks or for the given."""
        return read_view(self._session, name, run, rank)

    def analyze(self, run: str | None = None) -> "Diagnosis":
        """Say what bounds a run's step, which fixes would gain most, and what is in doubt."""
        from tracewh.analysis.diagnosis import result
        from tracewh.api.diagnosis import Diagnosis

        return Diagnosis(result.Diagnosis(find_run(self._session, run)))

    def critical_path(
        self,
        run: str | None = None,
        rank: int | str | None = None,
        annotation: str | None = None,
        instance: int | tuple[int, int] | None = None,
        step: int | tuple[int, int] | None = None,
    ) -> "CriticalPath":
        """Find what bounds a window of a rank's trace.

        The window is a `step`'s period; or the `instance`-th host event (from 0) with `annotation`
        in its name, and the device work launched in it. Both numbers can be an inclusive pair.
        With neither step nor annotation, it is the whole trace.
        `rank="all"` follows the path from rank to rank through collectives, on aligned clocks.
        """
        from tracewh.analysis.graph.search import solve
        from tracewh.analysis.graph.window import NoSuchAnnotation, steps_meant
        from tracewh.api.critical_path import CriticalPath

        chosen = find_run(self._session, run, None if rank == "all" else rank)
        if chosen.has_many_ranks and rank is None:
            ranks = listing(chosen.ranks)
            raise TracewhError(f"Choose a rank (--rank), or 'all'. The ranks are: {ranks}.")
        try:
            path = CriticalPath(solve(chosen, annotation, instance, step))
        except NoSuchAnnotation:
            if (meant := steps_meant(chosen, annotation or "", instance)) is None:
                raise
            path = CriticalPath(solve(chosen, steps=meant))
        for warning in path.warnings:
            log.warning("%s", warning)
        return path

    def diff(self, before: str, after: str, by: str = "name") -> pa.Table:
        """Compare two runs, per step: by `name`, `op`, `category`, `module` or `shape`."""
        from tracewh.analysis.diff.changes import diff

        return diff(find_run(self._session, before), find_run(self._session, after), by)

    def report(
        self,
        file: StrPath,
        run: str | None = None,
        before: str | None = None,
        rank: int | None = None,
    ) -> None:
        """Write one offline HTML page on a run; with `before`, also on how it differs from that.

        `rank` is the one shown in detail; by default, that which the diagnosis points to.
        """
        from tracewh.analysis.diagnosis.result import Diagnosis
        from tracewh.output.report import write_report

        chosen = find_run(self._session, run)
        earlier = None if before is None else find_run(self._session, before)
        detail = None if rank is None else find_run(self._session, chosen.name, rank)
        write_report(file, Diagnosis(chosen), earlier, detail)

    def export(
        self,
        file: StrPath,
        run: str | None = None,
        ranks: Iterable[int] | None = None,
        steps: Iterable[int] | None = None,
        counters: bool = False,
    ) -> None:
        """Write a trace for Perfetto, cut to some steps and ranks, merged on aligned clocks."""
        from tracewh.output.perfetto.export import export

        chosen = find_run(self._session, run)
        if ranks is not None:
            ranks = {find_ranks(self._session, chosen.name, rank)[0].rank for rank in ranks}
        ranks = sorted(chosen.ranks if ranks is None else ranks)
        export(file, chosen, ranks, None if steps is None else set(steps), counters)

    def materialize(
        self, views: Iterable[str] | None = None, run: str | None = None, ray: bool | str = False
    ) -> pa.Table:
        """Write views as Parquet under `analyses/`, where they changed. Return what was done.

        With `ray`, True or an address, each rank is a task on a Ray cluster.
        """
        from tracewh.query.materialize.update import materialize

        keys = find_ranks(self._session, run)
        views = [views] if isinstance(views, str) else views
        with cluster_of(ray) as cluster:
            if cluster:
                return materialize(self._session, keys, views, cluster.compute, ranks_at_once=1)
            return materialize(self._session, keys, views)

    def views(self) -> pa.Table:
        """Describe the tables, views and macros: a row per column."""
        return describe_views(self._session)

    def runs(self) -> pa.Table:
        """Summarise what the warehouse holds: a row per run."""
        return list_every_run(self._session)

    def tag(self, run: str, tags: Mapping[str, object]) -> None:
        """Label a run. A key that it has gets the new value, and None or '' removes it."""
        wanted, name = stored_tags.checked(tags), find_ranks(self._session, str(run))[0].run
        stored_tags.change(self._session.store, [name], wanted)

    def trend(self, tags: Mapping[str, object] | None = None) -> pa.Table:
        """Return the step time of the runs with these tags, in the order recorded.

        A run has `changed` if the level moved there, beyond the noise, and stayed.
        """
        from tracewh.analysis.trend.history import trend

        return trend(self._session, stored_tags.checked(tags or {}))

    def verify(self, run: str | None = None) -> pa.Table:
        """Check the stored files against their commits. Return a row per damaged or missing one."""
        from tracewh.query.verify import as_table, verify

        found = verify(self._session, run)
        for note in found.notes:
            log.warning("%s", note)
        return as_table(found.damage)

    def drop(self, run: str) -> None:
        """Remove a run and its analyses. The trace files that it came from are not touched."""
        run = str(run)
        # A drop that was interrupted after its last commit has only leftovers to remove.
        store = self._session.store
        if not store.has_files(run):
            find_ranks(self._session, run)
        with commits.write_errors(self.path):
            store.clear_leftovers()
            with store.changing() as writer:
                analyses.drop(self.path, writer, run)
                # First, or they could outlive the run, and label the next one of its name.
                if run in stored_tags.tagged_runs(store):
                    writer.remove([tags_file(run)])
                writer.drop(store.committed(run))
        summaries.drop(self.path, run)


def open(path: Place = "warehouse") -> Warehouse:
    """Open an existing warehouse."""
    return Warehouse(path)


def load_critical_path(file: StrPath) -> "CriticalPath":
    """Read a path that `CriticalPath.save` wrote. Only its overlay needs the warehouse."""
    from tracewh.analysis.graph.saving import load
    from tracewh.api.critical_path import CriticalPath

    return CriticalPath(load(file))
