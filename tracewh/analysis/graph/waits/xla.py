"""XLA hands a program from thread to thread, and waits for it under names of its own.

Flows record most hand-offs. Otherwise, a pool's thread between tasks, or any thread in one of those
waits, is taken to be woken by what happened last on another thread or a device.
"""

import re

import numpy as np

from tracewh.analysis.graph import selection
from tracewh.analysis.graph.model import Edge
from tracewh.analysis.graph.selection import Rows
from tracewh.analysis.graph.waits.scene import OVERHEAD_NS, Scene
from tracewh.formats.arrays import Ints
from tracewh.loading.nesting import NONE

_WAITS = re.compile(
    r"Await|Block(?:Host)?Until(?:Ready|Done)|block_until_ready|Acquire semaphore|ToLiteral"
    r"|^np\.asarray\(jax\.Array\)|^ArrayImpl\._value|Executable::Execute$"
).search
_CALLS = re.compile(r"^PjitFunction\(|^(?:Eager|Session|Function)(?:Run|Execute)").search


def add(scene: Scene) -> None:
    host = scene.host
    if not len(host.rows) or (flows := selection.xla_flows(scene.query, host.time)) is None:
        return
    handed = _hand_offs(scene, flows)

    threads = host.thread[host.event]
    is_callers = np.isin(
        threads, host.thread[host.rows.named(_CALLS) | (host.rows["is_step"] == 1)]
    )
    waits = np.append(host.rows.named(_WAITS), False)[host.inside]
    waits |= (host.inside == NONE) & ~is_callers
    since_ns = np.append(0, host.time[:-1])
    since_ns[host.first_nodes()] = scene.start_ns
    waits &= host.time - since_ns > OVERHEAD_NS
    waits[handed] = False
    nodes = np.flatnonzero(waits)

    wakers = np.append(np.arange(len(host.time)), scene.device.end)
    wakers = wakers[np.argsort(scene.times[wakers], kind="stable")]
    # Nothing happens on a thread while it waits, so this is on another.
    last = np.searchsorted(scene.times[wakers], host.time[nodes], "left") - 1
    found = (last >= 0) & (scene.times[wakers[last]] > since_ns[nodes])
    scene.edges.add(wakers[last[found]], nodes[found], Edge.hand_off, inferred=True)


def _hand_offs(scene: Scene, flows: Rows) -> Ints:
    """Add an edge for each flow, and return the nodes that these reach promptly."""
    host = scene.host
    giver, taker = (host.thread_named(flows[f"{end}_thread"]) for end in ("from", "to"))
    known = (giver != NONE) & (taker != NONE) & (giver != taker)
    giver, taker, to_ns = giver[known], taker[known], flows["to_ns"][known]
    source = host.latest_node(giver, flows["from_ns"][known])
    # The first node at that time is the start of the event that takes the work up.
    target = host.latest_node(taker, to_ns - 1)
    target = np.where(target == NONE, host.first_nodes()[taker], target + 1)
    fits = (source != NONE) & (host.time.take(target, mode="clip") == to_ns)
    source, target = source[fits], target[fits]
    scene.edges.add(source, target, Edge.hand_off)
    # A completion's flow starts at the launch, long before the program's end wakes it.
    return np.asarray(target[host.time[target] - host.time[source] <= 10 * OVERHEAD_NS])
