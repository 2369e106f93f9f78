"""The waits of sync calls: as their records say, or else for what ended last inside them."""

import numpy as np

from tracewh.analysis.graph import selection
from tracewh.analysis.graph.model import Edge
from tracewh.analysis.graph.selection import Rows, places
from tracewh.analysis.graph.waits.scene import Scene
from tracewh.formats.arrays import MISSING, Ints, Mask
from tracewh.loading.nesting import NONE


def add(scene: Scene) -> None:
    launch_ns = scene.device.launch_ns
    since_ns = int(launch_ns[launch_ns != MISSING].min(initial=scene.times.min()))
    has_record = np.zeros(len(scene.host.rows), np.bool_)
    if records := selection.sync_records(scene.query, since_ns, int(scene.times.max())):
        _recorded_syncs(scene, records, has_record)
        _recorded_waits(scene, records)
    _unrecorded_syncs(scene, has_record)


def _last_before(scene: Scene, stream: slice, before_ns: Ints, by_ns: Ints) -> Ints:
    """Return the stream's last event launched before a time, that a later time waited for."""
    wanted = scene.device.last_launched_before(stream, before_ns)
    finished = scene.device.last_finished_by(stream, by_ns)
    scene.anomalies["wait(s) end before the work that they wait for"] += int(
        (finished < wanted).sum()
    )
    return np.minimum(wanted, finished)


def _sync(scene: Scene, stream: slice, calls: Ints, before_ns: Ints) -> None:
    work = _last_before(scene, stream, before_ns, scene.host.end_ns[calls])
    found = work != NONE
    scene.edges.add(scene.device.end[work[found]], scene.host.end[calls[found]], Edge.sync)


def _recorded_syncs(scene: Scene, records: Rows, has_record: Mask) -> None:
    call = places(scene.host.rows["event_id"], records["launch_id"])
    of_device, of_stream, of_event = (
        scene.blocks_on(records, cause) & (call != NONE) for cause in ("device", "stream", "event")
    )
    of_stream &= records["stream"] != MISSING
    of_event &= (records["recorded_ns"] != MISSING) & (records["source_stream"] >= 0)
    has_record[call[of_device | of_stream | of_event]] = True
    waited_stream = np.where(of_event, records["source_stream"], records["stream"])
    before_ns = np.where(of_event, records["recorded_ns"], records["call_ns"])
    for (device, number), stream in scene.device.streams.items():
        waits = of_device | ((of_stream | of_event) & (waited_stream == number))
        waits &= records["device"] == device
        _sync(scene, stream, call[waits], before_ns[waits])


def _recorded_waits(scene: Scene, records: Rows) -> None:
    device = scene.device
    is_wait = scene.blocks_on(records, "stream_wait") & (records["recorded_ns"] != MISSING)
    waiter = np.full(len(records), NONE)
    for key, stream in device.streams.items():
        own = is_wait & (records["device"] == key[0]) & (records["stream"] == key[1])
        waiter[own] = device.first_launched_after(stream, records["call_ns"][own])
    for key, stream in device.streams.items():
        own = (waiter != NONE) & (records["device"] == key[0])
        own &= (records["source_stream"] == key[1]) & (records["stream"] != key[1])
        target = waiter[own]
        work = _last_before(scene, stream, records["recorded_ns"][own], device.start_ns[target])
        found = work != NONE
        scene.edges.add(device.end[work[found]], device.start[target[found]], Edge.stream_wait)


def _unrecorded_syncs(scene: Scene, has_record: Mask) -> None:
    host, device = scene.host, scene.device
    is_unrecorded = (host.rows["is_call"] == 1) & ~has_record
    of_device, of_stream, of_event, frees = (
        np.flatnonzero(scene.blocks_on(host.rows, *causes) & is_unrecorded)
        for causes in (["device"], ["stream"], ["event", "sync"], ["free"])
    )
    # A device sync waits for the current device, which is where the thread last launched.
    current = scene.last_launched_by_thread(host.start[of_device])
    for (number, _), stream in device.streams.items():
        calls = of_device[(current == NONE) | (device.device[current] == number)]
        _sync(scene, stream, calls, host.start_ns[calls])
    scene.guess(np.concatenate([of_event, frees, np.flatnonzero(host.is_polling)]), Edge.sync)
    idle = scene.guess(of_stream, Edge.sync)
    work = scene.last_launched_by_thread(host.start[idle])
    is_done = (work != NONE) & (device.end_ns[work] <= host.end_ns[idle])
    scene.edges.add(device.end[work[is_done]], host.end[idle[is_done]], Edge.sync, inferred=True)
