"""A copy's call waits for it, and does much of its work if the host's memory is pageable.

Such a call first waits for the stream, then feeds a staging buffer while the copy runs, and returns
with the last piece still on its way. So a faster copy makes a shorter call.
"""

import re

import numpy as np

from tracewh.analysis.graph.model import Edge
from tracewh.analysis.graph.waits.scene import OVERHEAD_NS, Scene

# A copy of this kind is the device's alone, and does not hold up an asynchronous call.
_IS_DIRECT = re.compile(r"DtoD|PtoP|D2D|Pinned").search


def add(scene: Scene) -> None:
    host, device, edges = scene.host, scene.device, scene.edges
    work = scene.launched[device.rows["is_copy"][scene.launched] == 1]
    is_direct = device.rows.named(_IS_DIRECT)[work]
    may_block = scene.blocks_on(host.rows, "copy")[scene.launch[work]]
    may_block |= scene.blocks_on(host.rows, "async_copy")[scene.launch[work]] & ~is_direct
    work, is_direct = work[may_block], is_direct[may_block]
    call = scene.launch[work]
    began, returned = host.start_ns[call], host.end_ns[call]

    def is_inside(times: np.ndarray) -> np.ndarray:
        return np.asarray((began <= times) & (times <= returned))

    ended = is_inside(device.end_ns[work])
    edges.add(device.end[work[ended]], host.end[call[ended]], Edge.blocking_copy)

    is_long = returned - began > OVERHEAD_NS
    running = is_long & ~ended & is_inside(device.start_ns[work])
    returns = host.end[call[running]]
    edges.add(device.start[work[running]], returns, Edge.blocking_copy, inferred=True)
    host.bound[returns] = device.bound[2 * work[running] + 1]
    host.inside[returns] = len(host.rows) + work[running]

    is_next = (work > 0) & (device.stream[work - 1] == device.stream[work])
    drained = is_long & ~ended & ~running & is_next & is_inside(device.end_ns[work - 1])
    edges.add(device.end[work[drained] - 1], host.end[call[drained]], Edge.sync, inferred=True)

    # What the call does before and after the copy is staging too, unless it is the usual overhead.
    ready_ns = np.maximum(began, np.where(is_next, device.end_ns[work - 1], began))
    before = ~is_direct & (ended | running) & (device.start_ns[work] - ready_ns > OVERHEAD_NS)
    after = ~is_direct & np.where(ended, returned - device.end_ns[work] > OVERHEAD_NS, is_long)
    scene.shares.append(np.stack([device.start[work], work])[:, before])
    scene.shares.append(np.stack([host.end[call], work])[:, after | running])
