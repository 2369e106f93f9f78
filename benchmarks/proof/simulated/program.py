"""The training loop that every simulated job runs, on one rank or under data parallelism."""

import statistics
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

from benchmarks.proof.simulated import ops
from benchmarks.proof.simulated.hardware import Hardware
from benchmarks.proof.simulated.models import Layer, chain
from benchmarks.proof.simulated.ops import Op
from benchmarks.simulate import ALL_REDUCE, LOADER
from benchmarks.simulate.experiment import Experiment
from benchmarks.simulate.phases import collective_args
from benchmarks.simulate.process import Node, Process, Queued

STEPS = 6
_PAGEABLE_GBPS, _PINNED_GBPS = 10, 45  # As `Process` records them.
_HOP_NS = 2_000

# A rank stops at each all-reduce that it has launched, with the count of its elements.
_Launched = Iterator[tuple[Queued, int]]


@dataclass(frozen=True)
class Setup:
    hardware: Hardware
    layers: Sequence[Layer]
    replays_graph: bool = False
    reads_value: Literal["never", "each step", "each layer"] = "each step"
    python_per_step_ns: float = 0
    python_per_layer_ns: float = 0
    input_bytes: float = 100_000
    input_copy: Literal["pinned", "pageable", "prefetched"] = "pinned"
    ranks: int = 1
    overlaps: bool = True
    # An all-reduce takes SMs from the kernels that run beside it.
    contention: float = 1.03
    bus_gbps: float = 0
    slowdowns: Mapping[int, float] = field(default_factory=dict)  # Of all kernels, by rank.


def run(setup: Setup, seed: str) -> list["Rank"]:
    ranks = [Rank(setup, seed, number) for number in range(setup.ranks)]
    hops = 2 * (setup.ranks - 1)
    for launched in zip(*(rank.train() for rank in ranks), strict=True):
        size = launched[0][1] * ops.BYTES[ops.BF16]
        transfer_ns = hops * (_HOP_NS + size / setup.ranks / setup.bus_gbps)
        end = max(queued.start for queued, _ in launched) + ranks[0].process.noisy(transfer_ns)
        for rank, (queued, _) in zip(ranks, launched, strict=True):
            rank.process.finish(queued, ALL_REDUCE, round(end + rank.process.noisy(500)))
    return ranks


class Rank:
    def __init__(self, setup: Setup, seed: str, number: int) -> None:
        self.process = Process(setup.hardware.machine, Experiment(), seed, number)
        self._setup, self._number = setup, number
        self._slowdown = setup.slowdowns.get(number, 1)
        self._buckets = [op.gradients for op in chain(*setup.layers).backward if op.gradients]
        self._optimizer = ops.adam(setup.hardware, sum(self._buckets))
        self._network, self._loading = self.process.side(0), self.process.side(1)
        self._all_reduces = 0

    def trace(self) -> dict[str, Any]:
        trace, ranks = self.process.recorder.trace(self._setup.ranks), range(self._setup.ranks)
        for device in trace["deviceProperties"]:
            device |= self._setup.hardware.gpu.properties
        if len(ranks) == 1:
            del trace["distributedInfo"]
        else:
            group = {"pg_name": "0", "pg_desc": "default_pg", "ranks": list(ranks)}
            trace["distributedInfo"] |= {"backend": "nccl", "pg_config": [group]}
        return {"record_shapes": 1} | trace

    def step_ns(self) -> float:
        """From the end of a step's work to the next one's, since the host may run far ahead."""
        return statistics.median(b - a for (_, a), (_, b) in pairwise(self.process.steps))

    def train(self) -> _Launched:
        process, setup = self.process, self._setup
        for _ in range(STEPS):
            self._load()
            if setup.replays_graph:
                self._replay()
            else:
                self._forward()
                yield from self._backward()
                with process.op("Optimizer.step#AdamW.step", cat="user_annotation"):
                    self._run(self._optimizer)
            if setup.reads_value != "never":
                self._item()
            process.spend(setup.python_per_step_ns)
            process.mark_step()
        process.sync(whole_device=True)  # As the profiler does when it stops.

    def _load(self) -> None:
        process, size, how = self.process, self._setup.input_bytes, self._setup.input_copy
        with process.op(LOADER, cat="user_annotation"):
            process.spend(60_000)
        if how == "prefetched":
            process.stream_wait(process.stream, on=self._loading)
        with process.op("aten::to"), process.op("aten::_to_copy"), process.op("aten::copy_"):
            if how == "pageable":
                process.held_copy("copy", "from_pageable", size / _PAGEABLE_GBPS, process.stream)
                process.sync()
            else:
                stream = self._loading if how == "prefetched" else None
                process.copy("from_pinned", size / _PINNED_GBPS, stream)

    def _forward(self) -> None:
        for layer in self._setup.layers:
            for op in layer.forward:
                self._run(op)
            if self._setup.reads_value == "each layer":
                self._item()
            self.process.spend(self._setup.python_per_layer_ns)

    def _backward(self) -> _Launched:
        process, setup = self.process, self._setup
        overlaps = setup.ranks > 1 and setup.overlaps
        with process.backward_thread():
            for op in chain(*setup.layers).backward:
                node = "MmBackward0" if op.name == "aten::mm" else "GeneratedBackward"
                with process.op(f"autograd::engine::evaluate_function: {node}"):
                    self._run(op, setup.contention if overlaps else 1)
                    if overlaps and op.gradients:
                        yield self._all_reduce(op.gradients)
        if setup.ranks > 1:
            if not overlaps:
                yield from map(self._all_reduce, self._buckets)
            process.stream_wait(process.stream, on=self._network)

    def _replay(self) -> None:
        model = chain(*self._setup.layers)
        kernels = [
            k for op in (*model.forward, *model.backward, self._optimizer) for k in op.kernels
        ]
        self.process.launch_graph([Node(*kernel, self.process.stream, []) for kernel in kernels])

    def _run(self, op: Op, slowdown: float = 1) -> None:
        with self.process.op(op.name, op.args):
            for kernel in op.kernels:
                self.process.launch(kernel.name, kernel.dur_ns * slowdown * self._slowdown)

    def _item(self) -> None:
        with self.process.op("aten::item"), self.process.op("aten::_local_scalar_dense"):
            self.process.copy("to_pinned", 2_000)
            self.process.sync()

    def _all_reduce(self, elements: int) -> tuple[Queued, int]:
        process = self.process
        self._all_reduces += 1
        args = collective_args("allreduce", range(self._setup.ranks), self._number)
        args |= {"In msg nelems": elements, "Out msg nelems": elements, "Seq": self._all_reduces}
        with process.op("c10d::allreduce_"), process.op("record_param_comms", args):
            process.stream_wait(self._network, on=process.stream)
            with process.op(
                "nccl:all_reduce", ops.inputs([[elements]], ops.BF16), "user_annotation"
            ):
                queued = process.enqueue("collective", self._network)
        return queued._replace(ids={**queued.ids, **args}), elements
