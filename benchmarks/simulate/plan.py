"""Draws a job's machine, names and sizes from a seed."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from benchmarks.simulate.process import Machine
from benchmarks.simulate.quirks import CUDA_ONLY, FULL_QUEUES, GRAPHS, Quirk
from benchmarks.simulate.recorder import Profiler
from benchmarks.simulate.vendors import CUDA, HIP, INTEL, Vendor

# How many times as long a kernel is as the host takes to launch it.
_BALANCES = {"device-bound": (4, 60), "near the crossover": (0.6, 2.5), "host-bound": (0.02, 0.3)}
_GEMM_OPS = ("aten::mm", "aten::addmm", "aten::bmm")
_OTHER_WORK = (
    ("aten::gelu", "void at::native::vectorized_elementwise_kernel<4, GeluFunctor>(int)"),
    ("aten::native_layer_norm", "void at::native::vectorized_layer_norm_kernel<float>(int)"),
    ("aten::_softmax", "void softmax_warp_forward<float, 10>(float*, float const*)"),
    ("aten::sum", "void at::native::reduce_kernel<512, 1, ReduceOp<float>>(ReduceOp<float>)"),
    ("aten::_flash_attention_forward", "attn_fwd"),
    ("triton_poi_fused_add_mul_3", "triton_poi_fused_add_mul_3"),
)


class Work(NamedTuple):
    op: str
    kernel: str
    dur_ns: float


@dataclass(frozen=True)
class Plan:
    seed: str
    quirks: frozenset[Quirk]
    machine: Machine
    balance: str
    layer: Sequence[Work]
    layers: int
    steps: int
    syncs_each_step: bool

    @property
    def layer_ns(self) -> float:
        """About how long a layer takes, on whichever side is slower."""
        launches = 0 if self.quirks & GRAPHS else len(self.layer)
        host_ns = launches * (self.machine.op_ns + self.machine.call_ns)
        return max(host_ns, sum(work.dur_ns for work in self.layer))


def spread(rng: random.Random, low: float, high: float) -> float:
    """Draw so that each order of magnitude is as likely."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def draw_plan(seed: str, quirks: frozenset[Quirk]) -> Plan:
    rng = random.Random(f"{seed} plan")
    machine = _machine(rng, quirks)
    balance = rng.choices(list(_BALANCES), (2, 1, 1))[0]
    if quirks & FULL_QUEUES:
        balance = "device-bound"  # No other job fills its queue.
    kernel_ns = (machine.op_ns + machine.call_ns) * spread(rng, *_BALANCES[balance])
    if quirks & GRAPHS and rng.random() < 0.7:
        balance, kernel_ns = "short kernels", spread(rng, 10_000, 30_000)  # As in decoding.
    layer = _layer(rng, machine.vendor, kernel_ns)
    layers, steps, syncs = rng.randint(3, 8), rng.randint(2, 4), rng.random() < 0.7
    if quirks & FULL_QUEUES:
        # A sync empties the queue, so it must fill between two of them.
        steps = 2 if syncs else steps
        launches = machine.queue_depth * rng.uniform(1.6, 2.4) + 20
        layers = math.ceil(launches / len(layer) / (1 if syncs else steps))
    elif quirks & GRAPHS:
        layers *= 4
    return Plan(seed, quirks, machine, balance, layer, layers, steps, syncs)


def _machine(rng: random.Random, quirks: frozenset[Quirk]) -> Machine:
    vendor = INTEL if Quirk.INTEL in quirks else rng.choice([CUDA, CUDA, HIP])
    if quirks & CUDA_ONLY:
        vendor = CUDA
    elif Quirk.CORRELATION_ZERO in quirks:
        vendor = rng.choice([CUDA, HIP, HIP])
    profiler = Profiler(
        tick_ns=rng.choice([1, 1_000]),
        has_sync_records=vendor is CUDA and rng.random() < 0.5,
        marks_full_queue=Quirk.FULL_QUEUE_MARKED in quirks,
        moves_runtime_calls=Quirk.RUNTIME_TID in quirks,
        loses_collective_links=Quirk.CORRELATION_ZERO in quirks,
    )
    depth = rng.choice([1_024, round(spread(rng, 8, 64)), round(spread(rng, 8, 1_024))])
    return Machine(
        vendor,
        {purpose: rng.choice(names) for purpose, names in vendor.calls.items()},
        profiler,
        noise=spread(rng, 0.005, 0.15),
        op_ns=round(spread(rng, 8_000, 120_000)),
        call_ns=rng.randint(4_000, 10_000),
        latency_ns=rng.randint(3_000, 9_000),
        gap_ns=rng.randint(1_000, 2_500),
        wake_ns=rng.randint(2_000, 10_000),
        queue_depth=depth if quirks & FULL_QUEUES else 1_024,
    )


def _layer(rng: random.Random, vendor: Vendor, kernel_ns: float) -> list[Work]:
    """Return ops whose kernels take `kernel_ns` on average. Products take the most."""
    products = zip(rng.sample(_GEMM_OPS, 2), rng.sample(vendor.gemms, 2), strict=True)
    shares = {names: spread(rng, 1, 6) for names in list(products)[: rng.randint(1, 2)]}
    shares |= {names: spread(rng, 0.2, 2) for names in rng.sample(_OTHER_WORK, rng.randint(2, 3))}
    unit_ns = kernel_ns * len(shares) / sum(shares.values())
    layer = [Work(*names, max(2_000, share * unit_ns)) for names, share in shares.items()]
    rng.shuffle(layer)
    return layer
