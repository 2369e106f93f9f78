"""A device event waits for one on another stream or device, with no record of it.

The evidence is a start that nothing known explains, just after the other event's end.
"""

import numpy as np

from tracewh.analysis.graph.model import Edge, ready_times
from tracewh.analysis.graph.waits.scene import OVERHEAD_NS, Scene
from tracewh.formats.arrays import MISSING, Ints
from tracewh.loading.nesting import NONE

# Queued kernels follow each other within this time. A longer gap, mostly explained, is a wait.
_BACK_TO_BACK_NS, _EXPLAINED = 5_000, 2 / 3
# After a long wait, the start may follow by a twentieth of it, up to this.
_LATEST_NS = 200_000


def add(scene: Scene) -> None:
    device = scene.device
    if len(device.streams) < 2:
        return
    ready = ready_times(scene.times, scene.edges.joined(), scene.start_ns)[device.start]
    waiting = np.flatnonzero(device.start_ns > ready)
    began, wait = device.start_ns[waiting], (device.start_ns - ready)[waiting]
    soon_ns = np.clip(wait // 20, OVERHEAD_NS, _LATEST_NS)
    since, launched = began - np.minimum(wait - 1, soon_ns), device.launch_ns[waiting]
    work = device.last_to_end(since, began, launched, beside=waiting)
    remote = (work == NONE) & (wait > OVERHEAD_NS)
    work[remote] = device.last_to_end(
        since[remote], began[remote], launched[remote], waiting[remote], on_any_device=True
    )

    launch = device.rows["launch_id"]
    # A graph's kernels are all launched at once, so nothing but each other holds them back.
    far = np.flatnonzero(work == NONE)
    last = device.last_to_end((began - wait + 1)[far], began[far], launched[far], waiting[far])
    work[far] = np.where(
        (launch[last] == launch[waiting[far]]) & (launch[last] != MISSING), last, NONE
    )
    in_graph = (launch[waiting] == launch[work]) & (launch[waiting] != MISSING)
    is_queued = (began - launched > wait + OVERHEAD_NS) & (wait > _BACK_TO_BACK_NS)
    is_queued &= device.end_ns[work] - ready[waiting] >= _EXPLAINED * wait
    found = (work != NONE) & ((wait > OVERHEAD_NS) | in_graph | is_queued)
    scene.edges.add(
        device.end[work[found]], device.start[waiting[found]], Edge.stream_wait, inferred=True
    )
    _join_graphs(scene)


def _join_graphs(scene: Scene) -> None:
    """What waits for the end of a graph waits for all of its streams."""
    device, edges = scene.device, scene.edges.joined()
    launch = device.rows["launch_id"]
    goes_on = (launch[1:] == launch[:-1]) & (np.diff(device.stream) == 0)
    lasts = np.flatnonzero(np.append(~goes_on, True) & (launch != MISSING))
    lasts = lasts[np.lexsort((device.end_ns[lasts], device.device[lasts], launch[lasts]))]
    is_same = (np.diff(launch[lasts]) == 0) & (np.diff(device.device[lasts]) == 0)
    if not is_same.any():
        return
    finals = np.flatnonzero(np.append(~is_same, True))
    others = np.flatnonzero(is_same)
    final: Ints = device.end[lasts[finals[np.searchsorted(finals, others)]]]

    order = np.argsort(edges.source, kind="stable")
    first, after = (np.searchsorted(edges.source, final, side, order) for side in ("left", "right"))
    owner = np.repeat(np.arange(len(others)), after - first)
    taken = order[np.arange(len(owner)) - np.searchsorted(owner, owner) + first[owner]]
    scene.edges.add(
        device.end[lasts[others[owner]]], edges.target[taken], Edge.stream_wait, inferred=True
    )
