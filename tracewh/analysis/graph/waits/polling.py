"""A host that spins on memory until a kernel writes it, which no call records.

The evidence is a long stretch with no host event that ends just after the thread's last launched
kernel starts or ends. Work that happens to take as long would not do so each time, so the stretches
at one place in the program are judged together.
"""

import numpy as np

from tracewh.analysis.graph.model import Edge
from tracewh.analysis.graph.waits.scene import OVERHEAD_NS, Scene
from tracewh.formats.arrays import Ints, Mask, to_ints
from tracewh.loading.nesting import NONE

_SHORTEST_NS = 50_000
# The host goes on within this time, or this part of the stretch.
_WAKE_UP_NS, _WAKE_UP_PART = 100_000, 0.02
# Of a place's stretches, this part must end so; and the wake-ups take no more than this part.
_MOST, _LITTLE = 0.75, 0.1
_SURE_NS = 1_000_000


def add(scene: Scene) -> None:
    host, device = scene.host, scene.device
    threads = host.thread[host.event]
    nodes = 1 + np.flatnonzero((np.diff(host.time) > _SHORTEST_NS) & (np.diff(threads) == 0))
    # A call's wait is known by its name, and a loader waits for its workers.
    is_known = (host.rows["is_call"] == 1) | (host.rows["is_loader"] == 1)
    is_known = np.concatenate([is_known, np.ones(len(device.rows), np.bool_), [False]])
    nodes = nodes[~is_known[host.inside[nodes]] & ~np.isin(nodes, scene.edges.joined().waiters)]
    work = scene.last_launched_by_thread(nodes - 1)
    nodes, work = nodes[work != NONE], work[work != NONE]

    until_ns, length = host.time[nodes], host.time[nodes] - host.time[nodes - 1]
    source = np.where(device.end_ns[work] <= until_ns, device.end[work], device.start[work])
    wake_up = until_ns - scene.times[source]
    is_prompt = (wake_up >= 0) & (wake_up < length)
    is_quick = wake_up <= np.maximum(_WAKE_UP_NS, _WAKE_UP_PART * length)
    is_prompt &= is_quick | (wake_up <= _LITTLE * length)

    names = np.append(to_ints(host.rows.name.indices, NONE), NONE)
    kernels = to_ints(device.rows.name.indices, NONE)[work]
    keys = np.stack([names[host.inside[nodes]], names[host.event[nodes]], kernels])
    place = np.unique(keys, axis=1, return_inverse=True)[1].ravel()
    # An op that launched the kernel, and outlasts its time in the queue too, leaves little doubt.
    is_own = host.parent[scene.launch[work]] == host.inside[nodes]
    is_own &= np.append(host.rows["is_mark"] == 0, False)[host.inside[nodes]]
    is_plain = is_own & (device.start_ns[work] - host.time[nodes - 1] > OVERHEAD_NS)
    for each in np.unique(place[is_prompt]).tolist():
        own = is_prompt & (place == each)
        is_usual = own.sum() >= _MOST * (place == each).sum()
        # A slower wake-up needs more evidence than that the stretches are no more even than it.
        follows = is_own[own].all() or length[own].std() > 2 * wake_up[own].std()
        is_usual &= follows or is_quick[own].all()
        if is_usual and (is_plain[own].all() or _is_a_wait(length[own], wake_up[own], is_own[own])):
            scene.edges.add(source[own], nodes[own], Edge.sync, inferred=True)


def _is_a_wait(length: Ints, wake_up: Ints, launched_here: Mask) -> bool:
    if wake_up.sum() > _LITTLE * length.sum():
        return False
    if len(length) == 1:
        return bool(launched_here[0] and length[0] >= _SURE_NS)
    # A wait takes up the device's variation. Work leaves that to the wake-up.
    return bool(launched_here.all() or length.std() >= wake_up.std())
