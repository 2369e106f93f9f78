"""A call that adds to a full queue returns only once the device has made room.

The evidence is a slow call that began behind much unfinished work. The depth varies with the driver
and the kernels' arguments, so a lower one counts if the profiler marks the call, or if calls keep
stalling at the greatest depth seen and return just after a device event ends.
"""

import numpy as np

from tracewh.analysis.graph import selection
from tracewh.analysis.graph.model import Edge
from tracewh.analysis.graph.waits.scene import OVERHEAD_NS, Scene
from tracewh.loading.nesting import NONE

# A device takes about 1,024 unfinished events.
_FULL = 900
_SHALLOWEST, _NEAR_PEAK, _FEWEST_STALLS = 4, 0.8, 2
_RELEASE_NS = 50_000


def add(scene: Scene) -> None:
    host, device = scene.host, scene.device
    events = np.bincount(scene.launch[scene.launched], minlength=len(host.rows))
    waits_anyway = scene.blocks_on(host.rows, "device", "stream", "event", "sync", "copy", "free")
    is_slow = host.end_ns - host.start_ns > OVERHEAD_NS
    # Recording an event, or a wait for one, takes a place in the queue too.
    is_queued = (events > 0) | host.rows.named(lambda name: "EventRecord" in name)
    is_queued = (is_queued | scene.blocks_on(host.rows, "stream_wait")) & (
        host.rows["is_call"] == 1
    )
    peak = device.unfinished(device.device, device.launch_ns).max()
    # Behind short kernels, a blocked call is short too.
    calls = np.flatnonzero(is_queued & (is_slow | (peak >= _FULL)))
    calls = calls[~waits_anyway[calls] & (host.inside[host.end[calls]] == calls)]
    work = scene.last_launched_by_thread(host.start[calls])
    calls, work = calls[work != NONE], work[work != NONE]
    began, returned = host.start_ns[calls], host.end_ns[calls]
    depth = device.unfinished(device.device[work], began)
    if not (depth > 0).any():
        return

    released = device.last_to_end(began, returned, began - 1)
    is_stall = (depth >= max(_SHALLOWEST, _NEAR_PEAK * peak)) & (events[calls] <= 1)
    release_ns = np.maximum(_RELEASE_NS, (returned - began) // 20)
    is_stall &= (
        is_slow[calls] & (released != NONE) & (returned - device.end_ns[released] <= release_ns)
    )
    is_stall &= is_stall.sum() >= _FEWEST_STALLS
    marks = selection.full_queue_marks(scene.query, int(began.min()), int(returned.max()))
    is_marked = np.searchsorted(marks, returned) > np.searchsorted(marks, began)
    is_full = (depth >= _FULL) & (is_slow[calls] | (depth >= peak - 2))
    scene.guess(calls[is_full | is_marked | is_stall], Edge.back_pressure)
