"""A device event waits for its launch."""

import numpy as np

from tracewh.analysis.graph.model import Edge
from tracewh.analysis.graph.waits.scene import Scene
from tracewh.loading.nesting import NONE


def add(scene: Scene) -> None:
    host, device, work = scene.host, scene.device, scene.launched
    call = scene.launch[work]
    is_under_way = np.zeros(len(host.rows), np.bool_)
    began, returned = device.rows["ts_ns"][work], host.end_ns[call]
    # A copy of no length can end, and so begin, just as its call returns.
    is_done = (device.rows["is_copy"][work] == 1) & (device.end_ns[work] <= returned)
    is_under_way[call[(began < returned) | is_done]] = True
    is_early = device.start_ns[work] < host.start_ns[call]
    from_end, from_start = ~is_under_way[call], is_under_way[call] & ~is_early
    scene.edges.add(host.end[call[from_end]], device.start[work[from_end]], Edge.launch)
    scene.edges.add(host.start[call[from_start]], device.start[work[from_start]], Edge.launch_start)

    early = work[is_early]
    scene.anomalies["device event(s) start before their launch"] += len(early)
    node = host.latest_node(host.thread[call[is_early]], device.start_ns[early])
    scene.edges.add(node[node != NONE], device.start[early[node != NONE]], Edge.launch_start)
