"""A `CPGraph`'s overlay: tracewh's own, with HTA's edge types."""

import os
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tracewh.analysis.graph.model import Edge
from tracewh.hta.analyzers.critical_path_analysis import EDGE_TYPES, CPEdgeType, CPGraph
from tracewh.output.perfetto.overlay import drawing, write_overlay


def write(graph: CPGraph, file: Path, only_critical: bool, all_edges: bool) -> None:
    events, edges = drawing(graph.solution, all_edges)
    marks = [event in graph.critical_path_events_set for event in events["event_id"].to_pylist()]
    events = events.drop_columns("critical").append_column("critical", pa.array(marks, pa.bool_()))
    types = [EDGE_TYPES[Edge[kind]].value for kind in edges["kind"].to_pylist()]
    edges = edges.drop_columns("kind").append_column("kind", pa.array(types, pa.string()))
    if os.environ.get("CRITICAL_PATH_SHOW_ZERO_WEIGHT_LAUNCH_EDGE") != "1":
        is_launch = pc.field("kind") == CPEdgeType.KERNEL_LAUNCH_DELAY.value
        edges = edges.filter(pc.field("critical") | (pc.field("weight_ns") > 0) | ~is_launch)
    write_overlay(file, graph.solution.origin, events, edges, only_critical)
