"""From a warehouse to a critical path."""

from tracewh.graph import build, window
from tracewh.graph.path import CriticalPath, Draw, of_graph
from tracewh.graph.saving import Origin
from tracewh.warehouse import layout
from tracewh.warehouse.layout import RankKey
from tracewh.warehouse.library import Library
from tracewh.warehouse.session import Session


def critical_path(
    session: Session,
    keys: list[RankKey],
    annotation: str | None,
    instance: window.Instance,
    draw: Draw,
) -> CriticalPath:
    [key] = keys
    snapshot = layout.snapshot(session.root, *key)
    names: dict[str | None, int] = {}
    with session.pinned(snapshot, Library(session.root)) as query:
        part = build.rank_graph(query, key.rank, window.find(query, annotation, instance), names)
    origin = Origin(str(session.root), key.run, [key.rank], [snapshot[key]], [0], part.warnings)
    return of_graph(build.join([part], names, {key.rank: 0}), origin, draw)
