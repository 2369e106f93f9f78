"""XLA hands a program from thread to thread, and waits for it under names of its own."""

import re

import numpy as np

from tracewh.analysis.graph import selection
from tracewh.analysis.graph.model import Edge
from tracewh.analysis.graph.waits.scene import OVERHEAD_NS, Scene
from tracewh.loading.nesting import NONE

_WAITS = re.compile(
    r"Await|Block(?:Host)?Until(?:Ready|Done)|block_until_ready|Acquire semaphore"
    r"|^np\.asarray\(jax\.Array\)|^ArrayImpl\._value|ToLiteral"
).search


def add(scene: Scene) -> None:
    host = scene.host
    if not len(host.rows) or not (flows := selection.xla_flows(scene.query, host.time)):
        return
    giver, taker = (host.thread_named(flows[f"{end}_thread"]) for end in ("from", "to"))
    known = (giver != NONE) & (taker != NONE) & (giver != taker)
    from_ns, to_ns = flows["from_ns"][known], flows["to_ns"][known]
    source = host.latest_node(giver[known], from_ns)
    # The first node at that time: the start of the event that takes the work up.
    target = host.latest_node(taker[known], to_ns - 1)
    target = np.where(target == NONE, host.first_nodes()[taker[known]], target + 1)
    fits = (source != NONE) & (target < len(host.time))
    fits &= host.time.take(target, mode="clip") == to_ns
    scene.edges.add(source[fits], target[fits], Edge.hand_off)

    if len(scene.device.rows):
        is_long = host.end_ns - host.start_ns > OVERHEAD_NS
        _wait_for_programs(scene, np.flatnonzero(is_long & host.rows.named(_WAITS)))


def _wait_for_programs(scene: Scene, waits: np.ndarray) -> None:
    """Each waits for what ended last in it. Another thread may have launched that meanwhile."""
    host, device = scene.host, scene.device
    until_ns = host.end_ns[waits]
    work = device.last_to_end(host.start_ns[waits], until_ns, until_ns)
    waits, work = waits[work != NONE], work[work != NONE]
    resumes = host.latest_node(host.thread[waits], device.end_ns[work]) + 1
    resumes = np.clip(resumes, host.start[waits] + 1, host.end[waits])
    scene.edges.add(device.end[work], resumes, Edge.sync, inferred=True)
