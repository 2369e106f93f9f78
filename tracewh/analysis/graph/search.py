"""Build and solve the graph of a window of a run."""

from collections.abc import Collection, Mapping
from contextlib import ExitStack
from typing import NamedTuple

import pyarrow as pa

from tracewh.analysis.graph import build, doubts, window
from tracewh.analysis.graph.collectives import with_collectives, with_transfers
from tracewh.analysis.graph.model import Graph, Origin
from tracewh.analysis.graph.solution import Solution
from tracewh.analysis.graph.solver import Solver
from tracewh.errors import TracewhError, listing
from tracewh.query.library import Library
from tracewh.query.run import Run
from tracewh.query.session import Query
from tracewh.query.texts import query_text
from tracewh.storage.layout import RankKey


class Pieces(NamedTuple):
    """Each rank's graph of a window, and what joins them."""

    graphs: list[build.RankGraph]
    windows: Mapping[int, window.Window | None]
    names: dict[str | None, int]
    # The members of collectives, and the two ends of transfers.
    links: tuple[pa.Table, pa.Table] | None
    origin: Origin
    has_launches: bool = True

    def joined(self) -> Graph:
        offsets_ns = dict(zip(self.origin.ranks, self.origin.offsets_ns, strict=True))
        graph = build.join(self.graphs, self.names, offsets_ns)
        if self.links is None:
            return graph
        return with_collectives(with_transfers(graph, self.links[1]), self.links[0])

    def solved(self) -> Solution:
        solution = Solution(Solver(self.joined()), self.origin)
        lost = sum(each.lost_launches for each in self.graphs)
        solution.origin = self.origin._replace(
            doubt=doubts.doubt(solution, lost, self.has_launches)
        )
        return solution


def solve(
    run: Run,
    annotation: str | None = None,
    instance: window.Instance = None,
    steps: window.Instance = None,
) -> Solution:
    """Find the path of one rank, or across all the ranks of a run."""
    return gather(run, annotation, instance, steps).solved()


def gather(
    run: Run,
    annotation: str | None = None,
    instance: window.Instance = None,
    steps: window.Instance = None,
    only_ranks: Collection[int] | None = None,
) -> Pieces:
    if steps is not None and (annotation or instance is not None):
        raise TracewhError("A step and an annotation each choose the window. Give one of them.")
    periods = None if steps is None else window.of_steps(run, steps)
    session, library = run.session, Library(run.session.root)
    snapshot = session.store.snapshot(run.name, run.only_rank)
    warnings: list[str] = []
    offsets_ns, links = {run.ranks[0]: 0}, None
    if run.has_many_ranks:
        with session.pinned(snapshot, library, is_select=True) as query:
            found = query("FROM clock_offsets ORDER BY rank").to_pylist()
            links = query(query_text("graph/collectives")), query(query_text("graph/transfers"))
        offsets_ns = {row["rank"]: row["shift_ns"] for row in found}
        if apart := [row["rank"] for row in found if row["offset_ns"] is None]:
            warnings.append(
                f"No collective joins rank(s) {listing(apart)} to rank {run.ranks[0]}, so their "
                "clocks may be out of line with that rank's."
            )

    names: dict[str | None, int] = {}
    with ExitStack() as stack:
        queries = {
            key.rank: stack.enter_context(session.pinned({key: ingest_id}, library, is_select=True))
            for key, ingest_id in snapshot.items()
            if only_ranks is None or key.rank in only_ranks
        }
        if not queries:
            raise TracewhError(f"Run {run.name} was dropped meanwhile.")
        windows: Mapping[int, window.Window | None] = periods or _windows(
            queries, annotation, instance
        )
        windows = {rank: found for rank, found in windows.items() if rank in queries}
        if absent := [rank for rank in queries if rank not in windows]:
            warnings.append(f"Rank(s) {listing(absent)} lack that window, and are left out.")
        graphs = [
            build.rank_graph(queries[rank], rank, windows[rank], span, names)
            for rank, span in _spans(windows, offsets_ns).items()
        ]

    ranks = [each.rank for each in graphs]
    origin = Origin(
        warehouse=str(session.root),
        run=run.name,
        ranks=ranks,
        ingest_ids=[snapshot[RankKey(run.name, rank)] for rank in ranks],
        offsets_ns=[offsets_ns[rank] for rank in ranks],
        warnings=warnings + [warning for each in graphs for warning in each.warnings],
    )
    has_launches = run.profilers == {None} or not run.rows(query_text("graph/unlaunched"))
    return Pieces(graphs, windows, names, links, origin, has_launches)


def _windows(
    queries: dict[int, Query], annotation: str | None, instance: window.Instance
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
    windows: Mapping[int, window.Window | None], offsets_ns: dict[int, int]
) -> dict[int, tuple[int, int] | None]:
    """Return, on each rank's own clock, the stretch that holds all ranks' windows."""
    known = [(found, offsets_ns[rank]) for rank, found in windows.items() if found]
    if not known:
        return dict.fromkeys(windows)
    start_ns = min(found.since_ns - offset for found, offset in known)
    end_ns = max(found.end_ns - offset for found, offset in known)
    return {rank: (start_ns + offsets_ns[rank], end_ns + offsets_ns[rank]) for rank in windows}
