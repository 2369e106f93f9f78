"""An open warehouse."""

import logging
import os
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from tracewh.api.workers import cluster_of
from tracewh.errors import TracewhError, listing, suggestion
from tracewh.query import messages, overview, requirements
from tracewh.query.catalog import Catalog
from tracewh.query.library import Library
from tracewh.query.materialize import analyses
from tracewh.query.session import Params, Session
from tracewh.query.tables import identifier
from tracewh.storage import commits, layout
from tracewh.storage.s3 import address
from tracewh.storage.s3.address import S3Path
from tracewh.storage.schema import TABLES
from tracewh.storage.store import store_of

if TYPE_CHECKING:
    import pyarrow as pa

    from tracewh.analysis.graph.path import CriticalPath
    from tracewh.analysis.graph.saving import Origin

StrPath = str | os.PathLike[str]
# On disk, or at an s3:// address.
Place = StrPath | S3Path
_log = logging.getLogger("tracewh")


class Warehouse:
    """An open warehouse. Each call sees what is committed at that moment."""

    def __init__(self, path: Place) -> None:
        self.path = layout.resolve(path)
        if not layout.is_warehouse(self.path):
            raise TracewhError(
                f"There is no warehouse at {self.path}. "
                "Make one with `tracewh ingest`, or name another with -w."
            )
        self._session = Session(self.path)
        Catalog(self.path).refresh()

    def __repr__(self) -> str:
        return f"tracewh.open({str(self.path)!r})"

    @property
    def catalog(self) -> Path:
        """The path of an up-to-date DuckDB file that holds all the views."""
        with commits.write_errors(self.path):
            return Catalog(self.path).path()

    def sql(
        self, query: str, params: Params = None, tables: Mapping[str, "pa.Table"] | None = None
    ) -> "pa.Table":
        """Run DuckDB SQL over the tables and views. `params` fill its `?` or `$name` places.

        `tables` puts Arrow tables, such as a path's segments, beside them under the given names.
        """
        return self._session.query(query, params, inputs=tables)

    def view(self, name: str, run: str | None = None, rank: int | None = None) -> "pa.Table":
        """Return a view or table in its natural order, for all runs and ranks or for the given."""
        library, name = Library(self.path), name.lower()
        file = library.files.get(name)
        if name not in TABLES and (file is None or file.defines[name] != "view"):
            raise TracewhError(messages.no_such_view(name, [*TABLES, *library.files]))
        run = None if run is None else str(run)
        rank = None if rank is None else _rank_number(rank)
        self._ranks(run, rank)
        wanted = {key: value for key, value in (("run", run), ("rank", rank)) if value is not None}
        if file and file.tags.get("scope") == "constant":
            wanted = {}
        query = f"FROM {identifier(name)}"
        if wanted:
            query += " WHERE " + " AND ".join(f"{key} = ${key}" for key in wanted)
        if order := library.order_of(name):
            query += f" ORDER BY {order}"
        scope = library.scope_of(name)
        return self._session.query(
            query,
            wanted or None,
            run=run if scope in ("rank", "run") else None,
            rank=rank if scope == "rank" else None,
            library=library,
        )

    def critical_path(
        self,
        run: str | None = None,
        rank: int | str | None = None,
        annotation: str | None = None,
        instance: int | tuple[int, int] | None = None,
    ) -> "CriticalPath":
        """Find what bounds a window of a rank's trace.

        The window is the `instance`-th host event (from 0; or an inclusive pair) with `annotation`
        in its name, and the device work launched in it. With no annotation it is the whole trace.
        `rank="all"` follows the path from rank to rank through collectives, on aligned clocks.
        """
        from tracewh.analysis.graph import analysis

        keys = self._one_run(run, None if rank in (None, "all") else _rank_number(rank))
        if len(keys) > 1 and rank is None:
            ranks = listing(key.rank for key in keys)
            raise TracewhError(f"Choose a rank (--rank), or 'all'. The ranks are: {ranks}.")
        path = analysis.critical_path(self._session, keys, annotation, instance, _draw_overlay)
        for warning in path.warnings:
            _log.warning("%s", warning)
        return path

    def diff(self, before: str, after: str, by: str = "name") -> "pa.Table":
        """Compare two runs, a step: by kernel and op `name`, by `module` or by `shape`."""
        from tracewh.analysis.diff.diff import diff

        return diff(self._session, self._one_run(before, None), self._one_run(after, None), by)

    def report(self, file: StrPath, run: str | None = None, before: str | None = None) -> None:
        """Write one offline HTML page on a run; with `before`, also on how it differs from that."""
        from tracewh.output.report import write_report

        name = self._one_run(run, None)[0].run
        _spare_sources(self._session, file)
        changes = None if before is None else self.diff(before, name)
        write_report(
            file,
            name,
            partial(self._session.query, run=name),
            partial(self.critical_path, name),
            before=before,
            changes=changes,
        )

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

        keys = self._one_run(run, None)
        if ranks is not None:
            keys = [self._ranks(keys[0].run, rank)[0] for rank in sorted(set(ranks))]
        _spare_sources(self._session, file)
        export(file, self._session.query, keys, None if steps is None else sorted(steps), counters)

    def materialize(
        self, views: Iterable[str] | None = None, run: str | None = None, ray: bool | str = False
    ) -> "pa.Table":
        """Write views as Parquet under `analyses/`, where they changed. Return what was done.

        With `ray`, True or an address, each rank is a task on a Ray cluster.
        """
        from tracewh.query.materialize.update import materialize

        keys = self._ranks(None if run is None else str(run), None)
        views = [views] if isinstance(views, str) else views
        with cluster_of(ray) as cluster:
            if cluster:
                return materialize(self._session, keys, views, cluster.compute, ranks_at_once=1)
            return materialize(self._session, keys, views)

    def views(self) -> "pa.Table":
        """Describe the tables, views and macros: a row per column."""
        return overview.views(self._session)

    def runs(self) -> "pa.Table":
        """Summarise what the warehouse holds: a row per run."""
        return overview.runs(self._session)

    def drop(self, run: str) -> None:
        """Remove a run and its analyses. The trace files that it came from are not touched."""
        run = str(run)
        # A drop that was interrupted after its last commit has only leftovers to remove.
        store = self._session.store
        if not store.has_files(run):
            self._ranks(run, None)
        with commits.write_errors(self.path):
            store.clear_leftovers()
            with store.changing() as writer:
                analyses.drop(self.path, writer, run)
                writer.drop(store.committed(run))

    def _query(
        self, query: str, params: Params = None, run: str | None = None, rank: int | None = None
    ) -> "pa.Table":
        """Run a query as if the warehouse held only that run and rank."""
        return self._session.query(query, params, run=run, rank=rank)

    def _lacking(self, view: str, run: str | None, rank: int | None, is_empty: bool) -> list[str]:
        """Say what would have had to be recorded for the view to be whole."""
        return requirements.lacking(self._session, view.lower(), run, rank, is_empty=is_empty)

    def _one_run(self, run: str | None, rank: int | None) -> list[layout.RankKey]:
        """Return the ranks that match, where the run may be left out if there is only one."""
        keys = self._ranks(None if run is None else str(run), rank)
        runs = sorted({key.run for key in keys})
        if not runs:
            raise TracewhError("The warehouse is empty. Add traces with `tracewh ingest`.")
        if len(runs) > 1:
            raise TracewhError(f"Choose a run (--run). The runs are: {listing(runs)}.")
        return keys

    def _ranks(self, run: str | None, rank: int | None) -> list[layout.RankKey]:
        """Return the ranks that match. Asking for some that do not exist is an error."""
        keys = self._session.store.committed(run, rank)
        if keys or (run is None and rank is None):
            return keys
        everything = self._session.store.committed()
        runs = sorted({key.run for key in everything})
        if run is not None and run not in runs:
            held = f"The runs are: {listing(runs)}." if runs else "The warehouse is empty."
            raise TracewhError(f"There is no run {run}.{suggestion(run, runs)} {held}")
        ranks = sorted({key.rank for key in everything if run in (None, key.run)})
        raise TracewhError(f"There is no rank {rank}. The ranks are: {listing(ranks)}.")


def open(path: Place = "warehouse") -> Warehouse:
    """Open an existing warehouse."""
    return Warehouse(path)


def load_critical_path(file: StrPath) -> "CriticalPath":
    """Read a path that `CriticalPath.save` wrote. Only its overlay needs the warehouse."""
    from tracewh.analysis.graph import path, saving

    return path.of_graph(*saving.load(file), _draw_overlay)


def _spare_sources(session: Session, file: StrPath) -> None:
    """A trace often cannot be recorded again, so no output may take its place."""
    target = os.path.realpath(address.local(file))
    if os.path.exists(target):
        sources = session.query("SELECT source FROM ranks")["source"].to_pylist()
        if target in map(os.path.realpath, sources):
            raise TracewhError(f"{file} is a trace that was ingested. Choose another name.")


def _rank_number(rank: object) -> int:
    if not str(rank).isdecimal():
        raise TracewhError(f"There is no rank {rank!r}: ranks are numbers from 0.")
    return int(str(rank))


def _draw_overlay(
    file: StrPath, origin: "Origin", events: "pa.Table", edges: "pa.Table", only_critical: bool
) -> None:
    from tracewh.output.perfetto.overlay import write_overlay

    root = address.parse(origin.warehouse) or Path(origin.warehouse)
    held = store_of(root).snapshot(origin.run)
    if [held.get(layout.RankKey(origin.run, rank)) for rank in origin.ranks] != origin.ingest_ids:
        raise TracewhError(
            f"An overlay needs the path's trace, and {root} no longer holds it. "
            "Find the path again from a warehouse that does."
        )
    session = Session(root)
    _spare_sources(session, file)
    write_overlay(
        file,
        session.query,
        run=origin.run,
        offsets_ns=dict(zip(origin.ranks, origin.offsets_ns, strict=True)),
        events=events,
        edges=edges,
        only_critical=only_critical,
        is_replayed=origin.is_replayed,
    )
