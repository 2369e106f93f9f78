"""Why each event started when it did."""

import numpy as np
import pyarrow as pa

from tracewh.analysis.graph.model import Edge
from tracewh.analysis.graph.solution import Solution, labels
from tracewh.formats.arrays import from_ints
from tracewh.loading.nesting import NONE


def reasons(solution: Solution) -> pa.Table:
    """Return the last thing that each event waited for, and how long after it the event began.

    What merely follows the work before it on its thread has no row, nor has what began earlier
    than the window.
    """
    graph = solution.graph
    edge = solution.binding[graph.events.start]
    event = np.flatnonzero((edge != NONE) & (graph.events.event_id != NONE))
    event = event[graph.edges.kind[edge[event]] != Edge.thread]
    event = event[solution.times[graph.events.start[event]] > graph.start_ns]
    edge = edge[event]
    own, cause = map(solution.describe, (event, graph.nodes.event[graph.edges.source[edge]]))
    return pa.table(
        {
            "rank": own["rank"],
            "event_id": own["event_id"],
            "edge": labels(Edge, graph.edges.kind[edge]),
            "is_inferred": pa.array(graph.edges.is_inferred[edge]),
            "after": cause["name"],
            "after_id": cause["event_id"],
            "delay_ns": from_ints(solution.services[graph.events.start[event]]),
        }
    )
