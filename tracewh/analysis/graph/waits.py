"""The edges where host and device, or two streams, wait for each other."""

import re
from collections.abc import Mapping

import numpy as np

from tracewh.analysis.graph.device import Device
from tracewh.analysis.graph.host import Host
from tracewh.analysis.graph.model import Edge, EdgeList, ready_times
from tracewh.analysis.graph.selection import Rows, places
from tracewh.formats.arrays import MISSING, Ints, Mask
from tracewh.loading.nesting import NONE

# Longer than this, a gap or a launch call is a wait rather than an overhead.
_OVERHEAD_NS = 30_000
# A device takes about 1,024 unfinished events before launches block.
_FULL_QUEUE = 900

# A copy of this kind does not hold up an asynchronous call.
_NEVER_BLOCKS = re.compile(r"DtoD|Pinned").search


class Waits:
    def __init__(
        self, host: Host, device: Device, edges: EdgeList, blocking: Mapping[str, str]
    ) -> None:
        """`blocking` gives the `blocking_call` of each name."""
        self._host, self._device, self._edges, self._blocking = host, device, edges, blocking
        # The host event that launched each device event, if it is in the graph.
        self._launch = places(host.rows["event_id"], device.rows["launch_id"])
        self._has_record = np.zeros(len(host.rows), np.bool_)
        self.early_starts = 0
        self.early_syncs = 0

    def add(self, records: Rows | None, start_ns: int) -> None:
        self._launches()
        if records:
            self._recorded_syncs(records)
            self._recorded_waits(records)
        self._unrecorded_syncs()
        self._inferred_waits(start_ns)

    def _blocks_on(self, rows: Rows, cause: str) -> Mask:
        return rows.named(lambda name: self._blocking.get(name) == cause)

    def _launches(self) -> None:
        host, device = self._host, self._device
        work = np.flatnonzero(self._launch != NONE)
        call = self._launch[work]
        began, returned = host.start_ns[call], host.end_ns[call]

        may_block = self._blocks_on(host.rows, "async_copy")[call]
        may_block &= ~device.rows.named(_NEVER_BLOCKS)[work]
        blocks = (
            (device.rows["is_copy"][work] == 1)
            & (self._blocks_on(host.rows, "copy")[call] | may_block)
            & (began <= device.end_ns[work])
            & (device.end_ns[work] <= returned)
        )
        self._edges.add(device.end[work[blocks]], host.end[call[blocks]], Edge.blocking_copy)

        is_under_way = np.zeros(len(host.rows), np.bool_)
        is_under_way[call[blocks | (device.rows["ts_ns"][work] < returned)]] = True
        is_early = device.start_ns[work] < began
        from_end, from_start = ~is_under_way[call], is_under_way[call] & ~is_early
        self._edges.add(host.end[call[from_end]], device.start[work[from_end]], Edge.launch)
        self._edges.add(
            host.start[call[from_start]], device.start[work[from_start]], Edge.launch_start
        )
        self.early_starts = int(is_early.sum())
        early = work[is_early]
        node = host.latest_node(host.thread[call[is_early]], device.start_ns[early])
        self._edges.add(node[node != NONE], device.start[early[node != NONE]], Edge.launch_start)

        slow, first = np.unique(call[returned - began > _OVERHEAD_NS], return_index=True)
        on_device = device.device[work[returned - began > _OVERHEAD_NS][first]]
        is_full = device.unfinished(on_device, host.start_ns[slow]) >= _FULL_QUEUE
        self._guess(slow[is_full], Edge.back_pressure)

    def _guess(self, calls: Ints, kind: Edge) -> Ints:
        """Take each call to wait for what ended last inside it. Return those that had nothing."""
        began = self._host.start_ns[calls]
        work = self._device.last_to_end(began, self._host.end_ns[calls], began - 1)
        found = work != NONE
        self._edges.add(
            self._device.end[work[found]], self._host.end[calls[found]], kind, inferred=True
        )
        return np.asarray(calls[~found])

    def _last_before(self, stream: slice, before_ns: Ints, by_ns: Ints) -> Ints:
        """Return the stream's last event launched before a time, that a later time waited for."""
        wanted = self._device.last_launched_before(stream, before_ns)
        finished = self._device.last_finished_by(stream, by_ns)
        self.early_syncs += int(np.count_nonzero(finished < wanted))
        return np.minimum(wanted, finished)

    def _sync(self, stream: slice, calls: Ints, before_ns: Ints) -> None:
        work = self._last_before(stream, before_ns, self._host.end_ns[calls])
        found = work != NONE
        self._edges.add(self._device.end[work[found]], self._host.end[calls[found]], Edge.sync)

    def _recorded_syncs(self, records: Rows) -> None:
        call = places(self._host.rows["event_id"], records["launch_id"])
        of_device, of_stream, of_event = (
            self._blocks_on(records, cause) & (call != NONE)
            for cause in ("device", "stream", "event")
        )
        of_stream &= records["stream"] != MISSING
        of_event &= (records["recorded_ns"] != MISSING) & (records["source_stream"] >= 0)
        self._has_record[call[of_device | of_stream | of_event]] = True
        waited_stream = np.where(of_event, records["source_stream"], records["stream"])
        before_ns = np.where(of_event, records["recorded_ns"], records["call_ns"])
        for (device, number), stream in self._device.streams.items():
            waits = of_device | ((of_stream | of_event) & (waited_stream == number))
            waits &= records["device"] == device
            self._sync(stream, call[waits], before_ns[waits])

    def _recorded_waits(self, records: Rows) -> None:
        device = self._device
        is_wait = self._blocks_on(records, "stream_wait") & (records["recorded_ns"] != MISSING)
        waiter = np.full(len(records), NONE)
        for key, stream in device.streams.items():
            own = is_wait & (records["device"] == key[0]) & (records["stream"] == key[1])
            waiter[own] = device.first_launched_after(stream, records["call_ns"][own])
        for key, stream in device.streams.items():
            own = (waiter != NONE) & (records["device"] == key[0])
            own &= (records["source_stream"] == key[1]) & (records["stream"] != key[1])
            target = waiter[own]
            work = self._last_before(stream, records["recorded_ns"][own], device.start_ns[target])
            found = work != NONE
            self._edges.add(device.end[work[found]], device.start[target[found]], Edge.stream_wait)

    def _unrecorded_syncs(self) -> None:
        host, device = self._host, self._device
        is_unrecorded = (host.rows["is_call"] == 1) & ~self._has_record
        of_device, of_stream, of_event, frees = (
            np.flatnonzero(self._blocks_on(host.rows, cause) & is_unrecorded)
            for cause in ("device", "stream", "event", "free")
        )
        # A device sync waits for the current device, which is where the thread last launched.
        current = self._last_launched_by_thread(of_device)
        for (number, _), stream in device.streams.items():
            calls = of_device[(current == NONE) | (device.device[current] == number)]
            self._sync(stream, calls, host.start_ns[calls])
        self._guess(np.concatenate([of_event, frees]), Edge.sync)
        idle = self._guess(of_stream, Edge.sync)
        work = self._last_launched_by_thread(idle)
        is_done = (work != NONE) & (device.end_ns[work] <= host.end_ns[idle])
        self._edges.add(
            device.end[work[is_done]], host.end[idle[is_done]], Edge.sync, inferred=True
        )

    def _last_launched_by_thread(self, calls: Ints) -> Ints:
        work_of = np.full(len(self._host.rows), NONE)
        launched = np.flatnonzero(self._launch != NONE)
        np.maximum.at(work_of, self._launch[launched], launched)
        launchers = np.where(work_of != NONE, np.arange(len(work_of)), NONE)
        launcher = np.maximum.accumulate(launchers)[calls]
        is_own = (launcher != NONE) & (self._host.thread[launcher] == self._host.thread[calls])
        return np.where(is_own, work_of[launcher], NONE)

    def _inferred_waits(self, start_ns: int) -> None:
        """Explain a long gap by another stream's event that ended just before it did."""
        device = self._device
        times = np.concatenate([self._host.time, device.time])
        ready = ready_times(times, self._edges.joined(), start_ns)[device.start]
        late = np.flatnonzero(device.start_ns - ready > _OVERHEAD_NS)
        began = device.start_ns[late]
        work = device.last_to_end(began - _OVERHEAD_NS, began, device.launch_ns[late], beside=late)
        found = work != NONE
        self._edges.add(
            device.end[work[found]], device.start[late[found]], Edge.stream_wait, inferred=True
        )
