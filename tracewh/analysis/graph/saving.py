"""Store a path as plain arrays and JSON in a NumPy archive. Nothing is pickled."""

import json
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tracewh.analysis.graph.model import Bound, Edge, Edges, Events, Graph, Nodes, Origin, Shares
from tracewh.analysis.graph.solution import Solution
from tracewh.analysis.graph.solver import Solver
from tracewh.errors import TracewhError
from tracewh.loading.nesting import NONE
from tracewh.storage.atomic import output_file
from tracewh.storage.layout import StrPath

VERSION = 2
_ARRAYS: dict[str, Any] = {"events": Events, "nodes": Nodes, "edges": Edges, "shares": Shares}
# What version 1 lacks.
_NO_SHARES = {f"shares.{key}": np.empty(0, np.int64) for key in Shares._fields}


def save(file: StrPath, solution: Solution) -> None:
    graph, origin = solution.graph, solution.origin
    graph = replace(graph, nodes=graph.nodes._replace(time=solution.times))
    about = {"version": VERSION, "start_ns": graph.start_ns, "names": graph.names}
    arrays = {"about": np.frombuffer(json.dumps(about | origin._asdict()).encode(), np.uint8)}
    for part in _ARRAYS:
        arrays |= {f"{part}.{key}": array for key, array in getattr(graph, part)._asdict().items()}
    with output_file(file) as stream:
        np.savez_compressed(stream, allow_pickle=False, **arrays)


def load(file: StrPath) -> Solution:
    try:
        with Path(file).expanduser().open("rb") as stream:
            arrays = np.load(stream, allow_pickle=False)
            about = json.loads(arrays["about"].tobytes())
            if about["version"] > VERSION:
                raise TracewhError(
                    f"{file} has version {about['version']}, and this tracewh reads up to "
                    f"version {VERSION}. Upgrade tracewh."
                )
            held = _NO_SHARES | dict(arrays)
            parts = {
                part: kind(*(held[f"{part}.{key}"] for key in kind._fields))
                for part, kind in _ARRAYS.items()
            }
        graph = Graph(about["start_ns"], about["names"], **parts)
        _check(graph)
        origin = Origin(**{key: about[key] for key in Origin._fields if key in about})
    except OSError as error:
        raise TracewhError(f"Cannot read {file}: {error.strerror or error}.") from error
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise TracewhError(f"{file} is not a saved critical path, or is damaged.") from error
    return Solution(Solver(graph), origin)


def _check(graph: Graph) -> None:
    events, nodes, edges = graph.events, graph.nodes, graph.edges
    ranges = (
        (events.name, 0, len(graph.names)),
        (np.concatenate([events.start, events.end, edges.source]), 0, graph.sink),
        (graph.shares.node, 0, graph.sink),
        (graph.shares.event, 0, len(events.name)),
        (edges.target, 0, graph.sink + 1),
        (np.concatenate([nodes.event, nodes.inside]), NONE, len(events.name)),
        (nodes.bound, 0, len(Bound)),
        (edges.kind, 0, len(Edge)),
        (nodes.time, graph.start_ns, 2**63 - 1),
    )
    parts = events, nodes, edges, graph.shares
    is_ragged = any(len({column.shape for column in part}) > 1 for part in parts)
    if is_ragged or not all(
        values.dtype.kind == "i" and ((low <= values) & (values < high)).all()
        for values, low, high in ranges
    ):
        raise ValueError("the arrays do not fit together")
