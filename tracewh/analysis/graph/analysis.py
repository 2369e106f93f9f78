"""From a warehouse to a critical path."""

from contextlib import ExitStack

from tracewh.analysis.graph import build, window
from tracewh.analysis.graph.collectives import with_collectives
from tracewh.analysis.graph.path import CriticalPath, Draw, of_graph
from tracewh.analysis.graph.saving import Origin
from tracewh.errors import TracewhError, listing
from tracewh.query.library import Library
from tracewh.query.session import Session
from tracewh.storage.layout import RankKey


def critical_path(
    session: Session,
    keys: list[RankKey],
    annotation: str | None,
    instance: window.Instance,
    draw: Draw,
) -> CriticalPath:
    """The keys are one rank, or all the ranks of a run."""
    run, library = keys[0].run, Library(session.root)
    snapshot = session.store.snapshot(run, keys[0].rank if len(keys) == 1 else None)
    warnings: list[str] = []
    offsets_ns, members = {keys[0].rank: 0}, None
    if len(keys) > 1:
        with session.pinned(snapshot, library) as query:
            found = query("FROM clock_offsets ORDER BY rank").to_pylist()
            members = query(
                "SELECT rank, event_id, collective_id FROM collectives WHERE wait_ns >= 0"
            )
        offsets_ns = {row["rank"]: row["shift_ns"] for row in found}
        if apart := [row["rank"] for row in found if row["offset_ns"] is None]:
            warnings.append(
                f"No collective joins rank(s) {listing(apart)} to rank {keys[0].rank}, so "
                "their clocks are taken as recorded, and the path cannot cross from there to them."
            )

    names: dict[str | None, int] = {}
    with ExitStack() as stack:
        queries = {
            key.rank: stack.enter_context(session.pinned({key: ingest_id}, library))
            for key, ingest_id in snapshot.items()
        }
        if not queries:
            raise TracewhError(f"Run {run} was dropped meanwhile.")
        windows = _windows(queries, annotation, instance)
        if absent := [rank for rank in queries if rank not in windows]:
            warnings.append(f"Rank(s) {listing(absent)} lack that window, and are left out.")
        parts = [
            build.rank_graph(queries[rank], rank, windows[rank], span, names)
            for rank, span in _spans(windows, offsets_ns).items()
        ]

    graph = build.join(parts, names, offsets_ns)
    ranks = [part.rank for part in parts]
    origin = Origin(
        warehouse=str(session.root),
        run=run,
        ranks=ranks,
        ingest_ids=[snapshot[RankKey(run, rank)] for rank in ranks],
        offsets_ns=[offsets_ns[rank] for rank in ranks],
        warnings=warnings + [warning for part in parts for warning in part.warnings],
    )
    return of_graph(graph if members is None else with_collectives(graph, members), origin, draw)


def _windows(
    queries: dict[int, window.Query], annotation: str | None, instance: window.Instance
) -> dict[int, window.Window | None]:
    """Instances count on the lowest rank. A rank whose trace began later counts differently."""
    (lowest, first), *others = queries.items()
    chosen = window.choose(first, annotation, instance)
    if chosen is None:
        return dict.fromkeys(queries)
    windows: dict[int, window.Window | None] = {lowest: window.around(first, chosen)}
    for rank, query in others:
        if matches := window.counterparts(query, annotation or "", chosen):
            windows[rank] = window.around(query, matches)
    return windows


def _spans(
    windows: dict[int, window.Window | None], offsets_ns: dict[int, int]
) -> dict[int, tuple[int, int] | None]:
    """Return, on each rank's own clock, the stretch that holds all ranks' windows."""
    known = [(found, offsets_ns[rank]) for rank, found in windows.items() if found]
    if not known:
        return dict.fromkeys(windows)
    start_ns = min(found.start_ns - offset for found, offset in known)
    end_ns = max(found.end_ns - offset for found, offset in known)
    return {rank: (start_ns + offsets_ns[rank], end_ns + offsets_ns[rank]) for rank in windows}
