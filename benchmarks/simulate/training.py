"""Synthetic Kineto traces of a distributed training job, whose faults and clocks are known.

Every rank runs the same program. The host runs ahead of its GPU, a stream runs in order, and a
collective ends on all members one transfer after the last has arrived. Times are nanoseconds.
"""

import json
import random
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from benchmarks.simulate import kineto

LOADER = "enumerate(DataLoader)#_MultiProcessingDataLoaderIter.__next__"
GEMM = "ampere_bf16_s16816gemm_bf16_256x128_ldg8_f2f_stages_64x3_tn"
GELU = "void at::native::vectorized_elementwise_kernel<4, at::native::GeluCUDAKernelImpl>"
BACKWARD_GEMM = "ampere_bf16_s16816gemm_bf16_128x128_ldg8_f2f_stages_32x5_nt"
OPTIMIZER = "void at::native::multi_tensor_apply_kernel<FusedAdamMathFunctor>"
ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_bf16_RING_LL(ncclDevKernelArgsStorage<4096ul>)"

FIRST_STEP = 10
_START_NS = 10**12
_COMPUTE_STREAM = 7


@dataclass(frozen=True)
class Fault:
    """On `rank`, the kernel or loader called `name` takes `factor` times as long."""

    rank: int
    name: str
    factor: float


@dataclass(frozen=True)
class SlowLink:
    """Transfers take `factor` times as long in the group of `rank` that has this purpose."""

    rank: int
    purpose: str = "data_parallel"
    factor: float = 2.5


@dataclass(frozen=True)
class Job:
    ranks: int = 4
    tensor_parallel: int = 1  # Neighbouring ranks share the layers; the rest is data-parallel.
    steps: int = 6
    layers: int = 2
    seed: int = 0
    noise: float = 0.005  # The standard deviation of a duration, as a part of it.
    faults: Sequence[Fault | SlowLink] = ()
    # The rest changes what is recorded, not what happens.
    skews_ns: Mapping[int, int] = field(default_factory=dict)
    has_seq: bool = True
    has_groups: bool = True
    has_step_marks: bool = True
    missed_steps: Mapping[int, int] = field(default_factory=dict)  # By rank, at the start.
    kept: Sequence[int] | None = None


def write(job: Job, folder: Path) -> Path:
    """Write a trace for each kept rank into `folder`, and return it."""
    folder.mkdir(parents=True, exist_ok=True)
    ranks = _run(job)
    for number in range(job.ranks) if job.kept is None else job.kept:
        (folder / f"rank-{number}.json").write_text(json.dumps(ranks[number].trace()))
    return folder


def step_ns(job: Job) -> float:
    """Return rank 0's median step."""
    return statistics.median(_run(job)[0].step_times)


def step_ns_without_faults(job: Job) -> float:
    return step_ns(replace(job, faults=()))


@dataclass(frozen=True)
class _Group:
    name: str
    purpose: str
    ranks: range
    stream: int
    elements: int
    transfer_ns: int


def _groups(job: Job) -> tuple[list[_Group], list[_Group]]:
    """Return the tensor-parallel and the data-parallel groups that have several members."""
    size, ranks = job.tensor_parallel, range(job.ranks)
    if job.ranks % size:
        raise ValueError(f"{job.ranks} ranks do not divide into groups of {size}")
    tensor = [
        _Group(str(1 + n), "tensor_parallel", ranks[first : first + size], 24, 1 << 22, 200_000)
        for n, first in enumerate(ranks[::size])
    ]
    data = [
        _Group(str(1 + len(tensor) + n), "data_parallel", ranks[n::size], 20, 1 << 24, 1_500_000)
        for n in range(size)
    ]
    return tensor if size > 1 else [], data if size < job.ranks else []


def _run(job: Job) -> list["_Rank"]:
    tensor, data = _groups(job)
    ranks = [_Rank(job, number) for number in range(job.ranks)]
    for group in tensor + data:
        for number in group.ranks:
            ranks[number].groups.append(group)
    links = random.Random(f"{job.seed} links")

    def compute(op: str, kernel: str, dur_ns: int) -> None:
        for rank in ranks:
            rank.compute(op, kernel, dur_ns)

    def all_reduce(groups: list[_Group], blocks: bool) -> None:
        for group in groups:
            members = [ranks[number] for number in group.ranks]
            transfer_ns = group.transfer_ns * max(0.1, links.gauss(1, job.noise))
            for fault in job.faults:
                if isinstance(fault, SlowLink) and fault.purpose == group.purpose:
                    transfer_ns *= fault.factor if fault.rank in group.ranks else 1
            last_ns = max([member.enter(group) for member in members])
            for member in members:
                member.leave(group, last_ns + round(transfer_ns), blocks)

    for step in range(job.steps):
        for rank in ranks:
            rank.begin_step(step)
        for _ in range(job.layers):
            compute("aten::mm", GEMM, 1_100_000)
            compute("aten::gelu", GELU, 200_000)
            all_reduce(tensor, blocks=True)
        for _ in range(job.layers):
            compute("aten::mm", BACKWARD_GEMM, 2_200_000)
            all_reduce(tensor, blocks=True)
            all_reduce(data, blocks=False)
        for rank in ranks:
            rank.end_step()
    return ranks


class _Rank:
    def __init__(self, job: Job, number: int) -> None:
        self.job, self.number = job, number
        self.groups: list[_Group] = []
        self.step_times: list[int] = []
        self._random = random.Random(f"{job.seed} {number}")
        self._now = _START_NS + self._random.randrange(20_000)
        self._free_at = dict.fromkeys((_COMPUTE_STREAM, 20, 24), 0)
        self._events: list[dict[str, Any]] = []
        self._ids = self._step = self._step_start = 0
        self._seq = dict.fromkeys(self._free_at, 0)
        self._entered: tuple[int, dict[str, Any]] = (0, {})

    def trace(self) -> dict[str, Any]:
        info: dict[str, Any] = {"backend": "nccl", "rank": self.number}
        info["world_size"] = self.job.ranks
        if self.job.has_groups:
            info["pg_config"] = [
                {"pg_name": g.name, "pg_desc": g.purpose, "ranks": list(g.ranks)}
                for g in self.groups
            ]
        return kineto.document(info, self._events)

    def begin_step(self, step: int) -> None:
        self._step, self._step_start = step, self._now
        start = self._now + 10_000
        self._now = start + self._duration(LOADER, 400_000)
        self._close("user_annotation", LOADER, start)

    def end_step(self) -> None:
        for group in self.groups:
            if group.purpose == "data_parallel":
                self._wait(_COMPUTE_STREAM, on=group.stream)
        self.compute("aten::_fused_adamw_", OPTIMIZER, 500_000)
        start = self._now
        self._now = max(start, *self._free_at.values()) + 5_000
        ids = {"correlation": self._next_id()}
        self._close("cuda_runtime", "cudaDeviceSynchronize", start, ids)
        self._sync("Context Sync", -1, start + 500, self._now - 500, ids)
        self._now += 3_000
        self.step_times.append(self._now - self._step_start)
        if self.job.has_step_marks:
            name = f"ProfilerStep#{FIRST_STEP + self._step}"
            self._close("user_annotation", name, self._step_start)
        self._now = self._step_start + self.step_times[-1] + 2_000

    def compute(self, op: str, kernel: str, dur_ns: int) -> None:
        start, ids = self._launch("cpu_op", op, _COMPUTE_STREAM, {})
        self._kernel(kernel, _COMPUTE_STREAM, start, start + self._duration(kernel, dur_ns), ids)

    def enter(self, group: _Group) -> int:
        """Launch an all-reduce, and return when its kernel starts."""
        opened = self._now
        self._now += 10_000
        self._wait(group.stream, on=_COMPUTE_STREAM)
        inputs = {"Input type": ["c10::BFloat16"], "Input Dims": [[group.elements]]}
        start, ids = self._launch("user_annotation", "nccl:all_reduce", group.stream, inputs)
        metadata = self._metadata(group)
        self._close(
            "cpu_op", "record_param_comms" if metadata else "c10d::allreduce_", opened, metadata
        )
        self._entered = start, ids | metadata
        return start

    def leave(self, group: _Group, end: int, blocks: bool) -> None:
        start, args = self._entered
        self._kernel(ALL_REDUCE, group.stream, start, end + self._random.randrange(2_000), args)
        if blocks:
            self._wait(_COMPUTE_STREAM, on=group.stream)

    def _metadata(self, group: _Group) -> dict[str, Any]:
        if not self.job.has_groups:
            return {}
        self._seq[group.stream] += 1
        listed = (
            [*group.ranks[:29], "...", group.ranks[-1]] if len(group.ranks) > 30 else group.ranks
        )
        return {
            "Collective name": "allreduce",
            "In msg nelems": group.elements,
            "Out msg nelems": group.elements,
            "dtype": "BFloat16",
            "Group size": len(group.ranks),
            "Process Group Name": group.name,
            "Process Group Description": group.purpose,
            "Process Group Ranks": f"[{', '.join(map(str, listed))}]",
        } | ({"Seq": self._seq[group.stream]} if self.job.has_seq else {})

    def _launch(
        self, category: str, op: str, stream: int, args: dict[str, Any]
    ) -> tuple[int, dict[str, Any]]:
        """Return when the launched kernel starts, and the ids that tie it to the launch."""
        opened = self._now
        self._now += self._duration(op, 12_000)
        correlation = self._call("cudaLaunchKernel", 6_000)
        start = max(self._now + 4_000, self._free_at[stream] + 1_500)
        self._now += 3_000
        self._close(category, op, opened, args)
        return start, {"correlation": correlation}

    def _wait(self, stream: int, on: int) -> None:
        record = self._call("cudaEventRecord", 1_500)
        start = self._now
        args = {"correlation": self._call("cudaStreamWaitEvent", 1_500), "wait_on_stream": on}
        args |= {"wait_on_cuda_event_record_corr_id": record, "wait_on_cuda_event_id": on}
        self._sync("Stream Wait Event", stream, start + 200, start + 1_000, args)
        self._free_at[stream] = max(self._free_at[stream], self._free_at[on])

    def _call(self, name: str, dur_ns: int) -> int:
        start, correlation = self._now, self._next_id()
        self._now += dur_ns
        self._close("cuda_runtime", name, start, {"correlation": correlation})
        return correlation

    def _kernel(self, name: str, stream: int, start: int, end: int, args: dict[str, Any]) -> None:
        self._free_at[stream] = end
        self._record("kernel", name, 0, stream, start, end, args | {"device": 0, "stream": stream})

    def _sync(self, kind: str, stream: int, start: int, end: int, args: dict[str, Any]) -> None:
        args = args | {"cuda_sync_kind": kind, "device": 0, "stream": stream}
        self._record("cuda_sync", kind, 0, stream, start, end, args)

    def _close(
        self, category: str, name: str, start: int, args: dict[str, Any] | None = None
    ) -> None:
        """Record a host event that ends now."""
        pid = 4000 + self.number
        self._record(category, name, pid, pid, start, self._now, args or {})
        self._now += 1_000

    def _record(
        self, cat: str, name: str, pid: int, tid: int, start: int, end: int, args: dict[str, Any]
    ) -> None:
        if self._step >= self.job.missed_steps.get(self.number, 0):
            skew = self.job.skews_ns.get(self.number, 0)
            self._events.append(kineto.span(cat, name, pid, tid, start + skew, end + skew, args))

    def _duration(self, name: str, usual_ns: float) -> int:
        for fault in self.job.faults:
            if isinstance(fault, Fault) and (fault.rank, fault.name) == (self.number, name):
                usual_ns *= fault.factor
        return round(usual_ns * max(0.1, self._random.gauss(1, self.job.noise)))

    def _next_id(self) -> int:
        self._ids += 1
        return self._ids
