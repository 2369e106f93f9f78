"""Turn "these events take so many times as long" into new services."""

import math
import re
from collections.abc import Collection, Mapping
from numbers import Real

import numpy as np

from tracewh.analysis.graph.host import covered
from tracewh.analysis.graph.model import Graph
from tracewh.errors import TracewhError, suggestion
from tracewh.formats.arrays import Ints, Mask


def inside(graph: Graph, events: Mask) -> Mask:
    """Mark the nodes whose service lies in these events, nested events included."""
    nodes = covered(len(graph.nodes.time), graph.events.start[events], graph.events.end[events])
    nodes[graph.shares.node[events[graph.shares.event]]] = True
    return nodes


def scaled(services: Ints, factors: np.ndarray) -> Ints:
    products = services * factors
    if products.sum() >= 2**61:
        raise TracewhError("Those factors make the window longer than 70 years.")
    return np.where(factors == 1, services, np.rint(products).astype(np.int64))


def factors(graph: Graph, scale: Mapping[str, float], ranks: Collection[int] | None) -> np.ndarray:
    """Return each node's factor. A pattern counts once, however its matches nest."""
    is_chosen = np.isin(graph.events.rank, list(ranks)) if ranks is not None else True
    result = np.ones(len(graph.nodes.time))
    for pattern, factor in scale.items():
        if not isinstance(factor, Real) or not 0 <= float(factor) < math.inf:
            raise TracewhError(
                f"The factor for {pattern!r} is {factor!r}. It must be finite and not negative: "
                "0.5 means twice as fast."
            )
        matches = matching_names(graph, pattern).take(graph.events.name) & is_chosen
        if not matches.any():
            where = "the window" if ranks is None else "the window on those ranks"
            raise TracewhError(f"{pattern!r} matches no event in {where}.{_hint(graph, pattern)}")
        result[inside(graph, matches)] *= float(factor)
    return result


def matching_names(graph: Graph, pattern: str) -> Mask:
    try:
        search = re.compile(pattern).search
    except (re.error, TypeError, OverflowError) as error:
        raise TracewhError(f"{pattern!r} is not a regular expression: {error}.") from error
    return np.array([name is not None and bool(search(name)) for name in graph.names])


def _hint(graph: Graph, pattern: str) -> str:
    names = [name for name in graph.names if name]
    if re.escape(pattern) != pattern and any(pattern in name for name in names):
        return f" It is a regular expression; for the text itself, write {re.escape(pattern)}"
    return suggestion(pattern, (name for name in names if len(name) < 100))
