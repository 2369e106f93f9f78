"""The profiler of one simulated process: what it writes down, and what it gets wrong."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from benchmarks.simulate import kineto
from benchmarks.simulate.vendors import Vendor

Stream = tuple[int, int]  # A device, and a stream on it.


@dataclass(frozen=True)
class Profiler:
    tick_ns: int
    has_sync_records: bool
    marks_full_queue: bool
    moves_runtime_calls: bool  # To another tid than the ops of their thread.
    loses_collective_links: bool


class Recorder:
    def __init__(self, profiler: Profiler, vendor: Vendor, rank: int) -> None:
        self.profiler, self.vendor, self.rank = profiler, vendor, rank
        self.pid = self.tid = 5200 + 10 * rank
        self._entries: list[kineto.Entry] = []
        self._devices: set[int] = set()

    def trace(self, world_size: int) -> dict[str, Any]:
        devices = [{"id": n, "name": self.vendor.device} for n in sorted(self._devices)]
        info = {"rank": self.rank, "world_size": world_size}
        return {"deviceProperties": devices} | kineto.document(info, self._entries)

    def op(self, cat: str, name: str, start: int, end: int, args: Mapping[str, Any]) -> None:
        self._span(cat, name, self.pid, self.tid, start, end, args)

    def call(self, name: str, start: int, end: int, args: Mapping[str, Any]) -> None:
        # The low half of a pthread handle, in place of the system's thread id.
        tid = 1_400_000_000 + 4096 * self.tid if self.profiler.moves_runtime_calls else self.tid
        self._span(self.vendor.runtime_category, name, self.pid, tid, start, end, args)

    def work(
        self, cat: str, name: str, stream: Stream, start: int, end: int, args: Mapping[str, Any]
    ) -> None:
        if self.profiler.loses_collective_links and name == self.vendor.all_reduce:
            args = {"External id": 0, "correlation": 0}
        self._devices.add(stream[0])
        place = {"device": stream[0], self.vendor.stream_arg: stream[1]}
        self._span(cat, name, *stream, start, end, {**args, **place})

    def sync(
        self, kind: str, stream: Stream, start: int, end: int, args: Mapping[str, Any]
    ) -> None:
        if self.profiler.has_sync_records:
            self.work("cuda_sync", kind, stream, start, end, {**args, "cuda_sync_kind": kind})

    def full_queue(self, start: int, end: int) -> None:
        if self.profiler.marks_full_queue:
            self._span("overhead", "Command Buffer Full", -1, 0, start, end, {})

    def buffer_request(self, start: int, end: int) -> None:
        self._span("overhead", "Activity Buffer Request", -1, 0, start, end, {})

    def _span(
        self, cat: str, name: str, pid: int, tid: int, start: int, end: int, args: Mapping[str, Any]
    ) -> None:
        tick = self.profiler.tick_ns
        start, end = start - start % tick, end - end % tick
        self._entries.append(kineto.span(cat, name, pid, tid, start, end, args))
