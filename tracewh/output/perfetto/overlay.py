"""Draw a critical path on its trace: marks on its events, and arrows between them."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.analysis.graph.model import Edge, Origin
from tracewh.analysis.graph.solution import Solution, labels
from tracewh.errors import TracewhError
from tracewh.formats.arrays import from_ints
from tracewh.output.perfetto.trace_writer import Content, clocks, first_free_id, write_trace
from tracewh.query.run import Run
from tracewh.query.session import Session
from tracewh.query.texts import query_text
from tracewh.storage.layout import RankKey, StrPath
from tracewh.storage.s3 import address
from tracewh.storage.store import store_of


def drawing(solution: Solution, all_edges: bool) -> tuple[pa.Table, pa.Table]:
    """Return the graph's events, with those on the path marked, and the edges to draw."""
    graph, times = solution.graph, solution.times
    events, edges = graph.events, graph.edges
    critical = np.zeros(len(events.start) + 1, np.bool_)
    critical[solution.segments[1]] = True
    on_path = np.zeros(len(edges.source) + 1, np.bool_)
    on_path[solution.binding[solution.nodes]] = True
    # A thread's order and a kernel's run show without arrows.
    is_drawn = ~np.isin(edges.kind, (Edge.thread, Edge.run, Edge.window_end))
    is_step = on_path[:-1] & (edges.kind != Edge.window_end)
    is_step &= graph.nodes.event[edges.source] != graph.nodes.event[edges.target]
    for ends in edges[:2]:
        critical[graph.nodes.event[ends[is_step]]] = True
    drawn = np.flatnonzero(is_step | (is_drawn & all_edges))
    described = solution.describe(np.arange(len(events.start)))
    event_table = {
        "rank": described["rank"],
        "event_id": described["event_id"],
        "ts_ns": from_ints(times[events.start]),
        "dur_ns": from_ints(times[events.end] - times[events.start]),
        "critical": pa.array(critical[:-1]),
    }
    edge_table = {
        "kind": labels(Edge, edges.kind[drawn]),
        "critical": pa.array(on_path[drawn]),
        "inferred": pa.array(edges.is_inferred[drawn]),
        "weight_ns": from_ints(solution.services[edges.target[drawn]]),
    }
    for side, nodes in (("from", edges.source[drawn]), ("to", edges.target[drawn])):
        end = solution.describe(graph.nodes.event[nodes]) | {"ts_ns": from_ints(times[nodes])}
        edge_table |= {f"{side}_{key}": end[key] for key in ("rank", "event_id", "ts_ns")}
    # Earlier work that the trace lacks has nothing to draw.
    has_ends = pc.field("from_event_id").is_valid() & pc.field("to_event_id").is_valid()
    return pa.table(event_table).drop_null(), pa.table(edge_table).filter(has_ends)


def write_overlay(
    file: StrPath, origin: Origin, events: pa.Table, edges: pa.Table, only_critical: bool
) -> None:
    """Write the path's ranks on the aligned clock, with `events` marked and `edges` as flows.

    A replay's times replace the recorded ones, and what it does not cover is left out.
    """
    run, is_replayed = _run_of(origin), origin.is_replayed
    offsets_ns = dict(zip(origin.ranks, origin.offsets_ns, strict=True))
    ids = first_free_id(run, run.ranks) + np.arange(len(edges))
    inputs = {"drawn_events": events, "drawn_edges": edges.append_column("id", pa.array(ids))}
    params, inputs = {"is_replayed": is_replayed}, inputs | {"clocks": clocks(offsets_ns)}
    inputs["slices"] = run.query(query_text("export/slices"), params, inputs, ranks=run.ranks)
    arrows = run.query(query_text("export/arrows"), inputs=inputs)
    start_ns = pc.min(events["ts_ns"]).as_py() or 0
    end_ns = pc.max(pc.add(events["ts_ns"], events["dur_ns"])).as_py() or 0
    others = "false" if only_critical or is_replayed else "true"
    changes = events if is_replayed else events.drop_columns(["ts_ns", "dur_ns"])
    changes = changes.append_column("args", pc.if_else(events["critical"], '{"critical":1}', None))
    content = Content(
        dict(sorted(offsets_ns.items())),
        events=_kept(start_ns, end_ns, only_critical, is_replayed),
        flows=others,
        frames=others,
        inputs={"slices": inputs["slices"]},
        changes=changes,
        added=arrows,
    )
    write_trace(file, run, content)


def _run_of(origin: Origin) -> Run:
    root = address.parse(origin.warehouse) or Path(origin.warehouse)
    held = store_of(root).snapshot(origin.run)
    if [held.get(RankKey(origin.run, rank)) for rank in origin.ranks] != origin.ingest_ids:
        raise TracewhError(
            f"An overlay needs the path's trace, and {root} no longer holds it. "
            "Find the path again from a warehouse that does."
        )
    return Run(Session(root), origin.run, origin.ranks)


def _kept(start_ns: int, end_ns: int, only_critical: bool, is_replayed: bool) -> str:
    """Return the condition on `events`, for a window on the aligned clock."""
    in_graph = "(rank, event_id) IN (SELECT rank, event_id FROM changes)"
    if not only_critical:
        return f"kind = 'metadata' OR {in_graph}" if is_replayed else "true"
    overlaps = f"""EXISTS (FROM clocks WHERE clocks.rank = events.rank
        AND ts_ns - offset_ns < {end_ns} AND ts_ns + dur_ns - offset_ns > {start_ns})"""
    in_window = in_graph if is_replayed else overlaps
    # An arrow off the path needs its two events as well, or it would bind to others.
    return f"""kind = 'metadata' OR kind = 'annotation' AND {in_window} OR (rank, event_id) IN (
        SELECT rank, event_id FROM changes WHERE args IS NOT NULL
        UNION ALL SELECT rank, event_id FROM slices)"""
