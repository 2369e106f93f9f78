"""One simulated process: a host that calls a driver, and the streams that run its work.

A stream runs in order, so an event's times are known once it is launched, and the host can simply
move its clock on. Streams do not slow each other. Times are nanoseconds. Nothing is drawn at random
in a branch that depends on a time, so a changed job meets the same noise.
"""

import bisect
import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from benchmarks.simulate.experiment import Experiment
from benchmarks.simulate.recorder import Profiler, Recorder, Stream
from benchmarks.simulate.vendors import Vendor

START_NS = 10**12


@dataclass(frozen=True)
class Machine:
    vendor: Vendor
    calls: Mapping[str, str]  # This job's spelling for each purpose.
    profiler: Profiler
    noise: float  # The standard deviation of a duration's logarithm.
    op_ns: int  # An op's own time, around its calls.
    call_ns: int
    latency_ns: int  # From a launch to its work on an idle device.
    gap_ns: int  # Between queued events.
    wake_ns: int  # From the device's end to the return of a call that waits for it.
    queue_depth: int


class Queued(NamedTuple):
    """Work whose start is known, and the ids that tie it to its launch."""

    stream: Stream
    start: int
    ids: Mapping[str, Any]


class Node(NamedTuple):
    """A kernel of a graph, which follows the nodes at the indexes `after`."""

    kernel: str
    dur_ns: float
    stream: Stream
    after: Sequence[int]


class Process:
    def __init__(self, machine: Machine, experiment: Experiment, seed: str, rank: int = 0) -> None:
        self.machine, self.experiment = machine, experiment
        self.recorder = Recorder(machine.profiler, machine.vendor, rank)
        self._random = random.Random(f"{seed} noise {rank}")
        self.now = START_NS + rank * self._random.randrange(30_000)
        self.stream: Stream = (rank, 7)
        self.busy: list[tuple[int, int]] = []
        self.steps: list[tuple[int, int]] = []  # Each to the end of the work that it launched.
        self.stall_ns = 0  # For how long the profiler holds up the next launch.
        self._free_at: dict[Stream, int] = defaultdict(int)
        self._waits: dict[Stream, list[tuple[int, Hashable | None]]] = defaultdict(list)
        self._ends: dict[int, list[int]] = defaultdict(list)  # By device, sorted.
        self._open: list[tuple[int, str | None]] = []  # Ops' ids, and names if they may be scaled.
        self._ids = self._last_end = 0
        self._step_start = self.now

    def noisy(self, usual_ns: float) -> float:
        return usual_ns * self._random.lognormvariate(0, self.machine.noise)

    def side(self, number: int) -> Stream:
        return self.stream[0], 20 + number

    # The host.

    def spend(self, usual_ns: float) -> None:
        """Do work on the host, which is faster inside a changed op."""
        names = [name for _, name in self._open if name]
        self.now += self.experiment.scaled(self.noisy(usual_ns), *names)

    @contextmanager
    def op(
        self,
        name: str,
        args: Mapping[str, Any] | None = None,
        cat: str = "cpu_op",
        scalable: bool = False,
    ) -> Iterator[None]:
        self.spend(2_000)
        start, external_id = self.now, self._next_id()
        self._open.append((external_id, name if scalable else None))
        self.spend(self.machine.op_ns * 0.7)
        yield
        self.spend(self.machine.op_ns * 0.3)
        self._open.pop()
        self.recorder.op(cat, name, start, self.now, {"External id": external_id, **(args or {})})

    @contextmanager
    def backward_thread(self) -> Iterator[None]:
        self.spend(30_000)
        self.recorder.tid += 1
        yield
        self.recorder.tid -= 1
        self.spend(30_000)

    def mark_step(self) -> None:
        """End a step and begin the next, as `prof.step()` does."""
        self.spend(4_000)
        name = f"ProfilerStep#{len(self.steps) + 1}"
        self.recorder.op("user_annotation", name, self._step_start, self.now, {})
        self.steps.append((self._step_start, max(self.now, self._last_end)))
        self.spend(3_000)
        self._step_start = self.now

    def poll(self, written_at: int, delay_ns: float) -> None:
        """Spin on mapped memory, with no call to the driver."""
        seen_at = written_at + round(self.noisy(delay_ns))
        self.now = self.experiment.wait(self._next_key(), self.now, seen_at)

    # Launches and copies.

    def launch(self, kernel: str, dur_ns: float, stream: Stream | None = None) -> tuple[int, int]:
        """Return when the kernel starts and ends."""
        queued = self.enqueue("launch", stream or self.stream, kernel)
        return queued.start, self.run(queued, kernel, dur_ns)

    def copy(self, kind: str, dur_ns: float, stream: Stream | None = None) -> None:
        self._run_copy(self.enqueue("copy", stream or self.stream), kind, dur_ns)

    def held_copy(self, purpose: str, kind: str, dur_ns: float, stream: Stream) -> None:
        """A copy whose call returns only when the host's memory is done with."""
        with self._call(purpose) as ids:
            queued = self._queue(stream, ids)
            end = self._run_copy(queued, kind, dur_ns)
            # The driver stages pageable memory in pieces while the device fetches them, and
            # returns with the last piece still on its way.
            early = self._random.uniform(0.01, 0.1) if kind == "from_pageable" else 0
            self._block(end - round(early * (end - queued.start)))

    def enqueue(self, purpose: str, stream: Stream, kernel: str | None = None) -> Queued:
        named = {"kernel": kernel} if kernel and self.machine.vendor.names_kernel_in_launch else {}
        with self._call(purpose, named) as ids:
            if self.stall_ns:
                self.recorder.buffer_request(self.now, self.now + self.stall_ns)
                self.now, self.stall_ns = self.now + self.stall_ns, 0
            ends, depth = self._ends[stream[0]], self.machine.queue_depth
            if len(ends) >= depth:
                called = self.now
                self.now = self.experiment.wait("full queue", called, ends[-depth])
                if self.now > called:
                    self.recorder.full_queue(called, self.now)
        return self._queue(stream, ids)

    def launch_graph(self, nodes: Sequence[Node]) -> None:
        """The graph as a whole takes its turn on the current stream, wherever its nodes run."""
        with self._call("graph") as ids:
            self.spend(300 * len(nodes))
        first = self._queue(self.stream, ids).start
        ends: list[int] = []
        for number, node in enumerate(nodes):
            self._waits[node.stream] += [(ends[n], (n, number, "graph")) for n in node.after]
            queued = Queued(node.stream, self._start(node.stream, first), ids)
            ends.append(self.run(queued, node.kernel, node.dur_ns))
        self._free_at[self.stream] = max(ends)

    def run(self, queued: Queued, kernel: str, dur_ns: float) -> int:
        end = queued.start + self.experiment.scaled(self.noisy(dur_ns), kernel)
        return self.finish(queued, kernel, end)

    def finish(self, queued: Queued, name: str, end: int, cat: str = "kernel") -> int:
        self._free_at[queued.stream] = end
        self._last_end = max(self._last_end, end)
        bisect.insort(self._ends[queued.stream[0]], end)
        self.busy.append((queued.start, end))
        self.recorder.work(cat, name, queued.stream, queued.start, end, queued.ids)
        return end

    def run_unrecorded(self, dur_ns: int) -> None:
        """Keep the stream busy with work that was launched before the profiler started."""
        self._free_at[self.stream] = self.now + dur_ns
        self.busy.append((self.now, self.now + dur_ns))

    # Waits.

    def stream_wait(self, stream: Stream, on: Stream) -> None:
        with self._call("record") as record:
            pass
        start = self.now
        with self._call("stream_wait") as ids:
            source = {
                "wait_on_stream": on[1],
                "wait_on_cuda_event_record_corr_id": record["correlation"],
                "wait_on_cuda_event_id": 1,
            }
            self.recorder.sync("Stream Wait Event", stream, start + 1_000, self.now, ids | source)
        key = None if self.machine.profiler.has_sync_records else self._next_key()
        # An event is recorded behind the waits of its stream too.
        self._waits[stream] += [(self._free_at[on], key), *self._waits[on]]

    def sync(self, whole_device: bool = False) -> None:
        device = self.stream[0]
        streams = [s for s in self._free_at if s[0] == device] if whole_device else [self.stream]
        with self._call("device_sync" if whole_device else "stream_sync") as ids:
            start = self.now
            self._block(max(self._free_at[stream] for stream in streams))
            kind, stream = "Stream Sync", self.stream
            if whole_device:
                kind, stream = "Context Sync", (device, -1)
            self.recorder.sync(kind, stream, start, self.now, ids)

    def _block(self, until: int) -> None:
        self.now = max(self.now, until)
        self.spend(self.machine.wake_ns)

    @contextmanager
    def _call(
        self, purpose: str, args: Mapping[str, Any] | None = None
    ) -> Iterator[dict[str, Any]]:
        self.spend(1_000)
        start, ids = self.now, {"correlation": self._next_id()}
        if self._open:
            ids["External id"] = self._open[-1][0]
        self.spend(self.machine.call_ns / 2)
        yield ids
        self.spend(self.machine.call_ns / 2)
        self.recorder.call(self.machine.calls[purpose], start, self.now, {**ids, **(args or {})})

    def _queue(self, stream: Stream, ids: Mapping[str, Any]) -> Queued:
        arrives = self.now + round(self.noisy(self.machine.latency_ns))
        return Queued(stream, self._start(stream, arrives), ids)

    def _start(self, stream: Stream, arrives: int) -> int:
        gap_ns = round(self.noisy(self.machine.gap_ns))
        start = max(arrives, self._free_at[stream] + gap_ns)
        # Latest first, as only the wait that binds can show.
        for until, key in sorted(self._waits.pop(stream, []), key=lambda wait: -wait[0]):
            start = self.experiment.wait(key, start, until + gap_ns)
        return start

    def _run_copy(self, queued: Queued, kind: str, dur_ns: float) -> int:
        name = self.machine.vendor.copies[kind]
        # Pageable memory moves at about 10 GB/s, and the rest at several times that.
        size = {"bytes": round(dur_ns * (10 if "pageable" in kind else 45))}
        end = queued.start + self.experiment.scaled(self.noisy(dur_ns), name)
        return self.finish(queued._replace(ids={**queued.ids, **size}), name, end, "gpu_memcpy")

    def _next_id(self) -> int:
        self._ids += 1
        return self._ids

    def _next_key(self) -> Hashable:
        return self.recorder.rank, self._next_id()
