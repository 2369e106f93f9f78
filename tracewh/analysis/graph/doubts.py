"""Check a path against what the devices did, since a wait that the model misses leaves no trace."""

import numpy as np

from tracewh.analysis.graph.model import Bound, Graph
from tracewh.analysis.graph.solution import Solution
from tracewh.analysis.graph.waits.scene import Scene
from tracewh.query.texts import query_text

# A device that works for more of the window than the first is busy, and under the second idle.
_BUSY, _IDLE = 0.9, 0.1
_NO_GAIN = "so the path is not to be trusted, and no gain is predicted."


def lost_launches(scene: Scene, until_ns: int) -> int:
    """Count the window's launches whose device events the trace lacks."""
    host = scene.host
    has_work = np.zeros(len(host.rows), np.bool_)
    has_work[scene.launch[scene.launched]] = True
    is_launch = scene.blocks_on(host.rows, "launch") & (host.rows["is_call"] == 1)
    suspects = (
        is_launch & ~has_work & (host.start_ns >= scene.start_ns) & (host.start_ns < until_ns)
    )
    if not suspects.any():
        return 0
    lost = scene.query(query_text("graph/lost_launches"), [scene.start_ns, until_ns])
    return int(lost[0][0].as_py())


def doubt(solution: Solution, lost: int, has_launches: bool) -> str | None:
    """Return why the path does not explain its window, if it does not."""
    if lost:
        return f"The device events of {lost:,} launch(es) are missing from the trace, {_NO_GAIN}"
    graph = solution.graph
    nodes, _, bound = solution.segments
    window_ns = max(int(solution.times[-1]) - graph.start_ns, 1)
    shares = np.bincount(bound, solution.services[nodes], len(Bound)) / window_ns
    busy = [_busy_ns(graph, rank) / window_ns for rank in solution.origin.ranks]
    if not has_launches and min(busy) < _BUSY:
        return f"With no launch calls the trace does not show why the device idles, {_NO_GAIN}"
    # Ranks that wait for a late host are busy in their collectives, so all must be busy.
    if (
        min(busy) >= _BUSY
        and shares[[Bound.gpu_compute_bound, Bound.gpu_communication_bound]].sum() < 0.5
    ):
        return (
            f"The device works for {min(busy):.0%} of the window, yet no wait for it was found. "
            f"Host and device may be level, or the host may wait unseen, {_NO_GAIN}"
        )
    if sum(busy) <= _IDLE and shares[Bound.gpu_compute_bound] > 0.5:
        return f"The device is idle for most of the window, yet the path lies on it, {_NO_GAIN}"
    return None


def _busy_ns(graph: Graph, rank: int) -> int:
    own = graph.events.is_device & (graph.events.rank == rank)
    time = np.minimum(graph.nodes.time, graph.nodes.time[-1])
    start, end = np.sort(time[graph.events.start[own]]), np.sort(time[graph.events.end[own]])
    return int((end - np.maximum(start, np.append(start[:1], end[:-1]))).sum())
