"""Each simulated job: its sizes, drawn by seed, its cause, and the change that mends it."""

import random
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from benchmarks.proof.simulated import ops
from benchmarks.proof.simulated.hardware import A100, draw_hardware
from benchmarks.proof.simulated.models import Layer, Transformer, chain, convolution_block
from benchmarks.proof.simulated.ops import FLOOR_NS, Kernel, Op
from benchmarks.proof.simulated.program import Setup

# The bookkeeping of a router for experts, all on a few thousand numbers.
_ROUTING = {
    "aten::topk": "void at::native::sbtopk::gatherTopK<float, unsigned int, 2, false>()",
    "aten::index": "void at::native::index_elementwise_kernel<128, 4, gpu_index_kernel>(long)",
    "aten::cumsum": "void at_cuda_detail::cub::DeviceScanKernel<DeviceScanPolicy<long> >()",
    "aten::scatter_": "void at::native::_scatter_gather_elementwise_kernel<128, 8>(int)",
    "aten::sort": "void at::native::radixSortKVInPlace<2, -1, 32, 4, long, long>()",
    "aten::div": ops.EAGER_KERNELS["aten::div"],
}


class Case(NamedTuple):
    cause: str | None
    before: Setup | None
    after: Setup
    detail: str
    rank: int | None = None


def host_bound(rng: random.Random) -> Case:
    model = Transformer(draw_hardware(rng, A100), 1_024 * rng.randint(1, 2), 1_024)
    block, hardware = model.block(), model.hardware
    kernel_ns = block.device_ns / len([*block.forward, *block.backward])
    machine = replace(hardware.machine, op_ns=round(kernel_ns * rng.uniform(1.2, 2.5)))
    before = Setup(replace(hardware, machine=machine), [block] * rng.randint(16, 24))
    detail = f"{machine.op_ns / 1e3:.0f} us an op, for kernels of {kernel_ns / 1e3:.0f} us"
    return Case("host_bound", before, replace(before, replays_graph=True), detail)


def host_sync(rng: random.Random) -> Case:
    """Python that the queue of launches would hide runs while the GPU is idle."""
    setup = _tuned(_transformer(rng), rng)
    layer_ns = setup.layers[0].device_ns * rng.uniform(0.08, 0.25)
    if rng.random() < 0.5:
        before = replace(setup, reads_value="each layer", python_per_layer_ns=layer_ns)
        after = replace(before, reads_value="each step")
    else:
        before = replace(setup, python_per_step_ns=layer_ns * len(setup.layers))
        after = replace(before, reads_value="never")
    return Case("host_sync", before, after, f"item() in {before.reads_value}")


def pageable_copy(rng: random.Random) -> Case:
    size = rng.uniform(80e6, 300e6)
    before = replace(_tuned(_transformer(rng), rng), input_bytes=size, input_copy="pageable")
    after = replace(before, input_copy="prefetched")
    return Case("pageable_copy", before, after, f"{size / 1e6:.0f} MB a step")


def small_kernels(rng: random.Random) -> Case:
    model = Transformer(draw_hardware(rng), 4_096, 2_048)
    block, layers = model.block(), rng.randint(8, 12)
    count = round(block.device_ns / 1e6 * rng.uniform(15, 25))
    work = [(rng.choice(list(_ROUTING)), rng.uniform(200, 1_200)) for _ in range(count)]
    args = ops.inputs([(model.tokens, 8)], ops.FLOAT)
    eager = [Op(op, [Kernel(_ROUTING[op], FLOOR_NS + ns)], args) for op, ns in work]
    # One kernel starts once, but has all the work still to do.
    fused = Kernel("fused_moe_routing_kernel", FLOOR_NS + sum(ns for _, ns in work))
    before, after = (
        Setup(model.hardware, [chain(block, Layer(routing, []))] * layers)
        for routing in (eager, [Op("moe::route", [fused], args)])
    )
    # With no sync the host stays ahead, so that the GPU does not wait for the launches.
    before, after = (replace(setup, reads_value="never") for setup in (before, after))
    return Case("small_kernels", before, after, f"{count} routing kernels a layer")


def unfused_elementwise(rng: random.Random) -> Case:
    model = Transformer(draw_hardware(rng), 8_192 * rng.randint(2, 4), rng.choice([1_024, 1_536]))
    after = _tuned(model, rng)
    before = replace(after, layers=[replace(model, is_fused=False).block()] * len(after.layers))
    return Case("unfused_elementwise", before, after, "eager RMSNorm and SwiGLU")


def layout_conversion(rng: random.Random) -> Case:
    hardware, batch, depth = draw_hardware(rng), 128 * rng.randint(2, 4), rng.randint(6, 10)
    shapes = [(batch, 128 << n, 56 >> n, 56 >> n) for n in range(3) for _ in range(depth)]
    before, after = (
        Setup(hardware, [convolution_block(hardware, shape, is_last) for shape in shapes])
        for is_last in (False, True)
    )
    return Case("layout_conversion", before, after, f"{len(shapes)} convolutions in NCHW")


def slow_matmul(rng: random.Random) -> Case:
    model = replace(_transformer(rng), unaligned_share=rng.uniform(0.12, 0.3))
    setup = _tuned(model, rng)
    if rng.random() < 0.5:
        detail, count = "fp32 without TF32", len(setup.layers)
        sides = [[replace(model, precision=kind).block()] * count for kind in ("fp32", "tf32")]
    else:
        detail = "a vocabulary of 50,257"
        sides = [[*setup.layers, model.linear(model.width, size)] for size in (50_257, 50_304)]
    before, after = (replace(setup, layers=layers) for layers in sides)
    return Case("slow_matmul", before, after, detail)


def exposed_communication(rng: random.Random) -> Case:
    model = Transformer(draw_hardware(rng), 1_024 * rng.randint(4, 6), 2_048)
    after = _data_parallel(model, rng.randint(12, 16), rng.choice([4, 8]))
    detail = f"{after.ranks} ranks all-reduce after the backward pass"
    return Case("exposed_communication", replace(after, overlaps=False), after, detail)


def slow_network(rng: random.Random) -> Case:
    after = _data_parallel(_transformer(rng), rng.randint(8, 12), rng.choice([4, 8]))
    before = replace(after, bus_gbps=rng.uniform(3, 9))
    detail = f"{after.ranks} ranks at {before.bus_gbps:.1f} GB/s, not {after.bus_gbps:.0f}"
    return Case("slow_network", before, after, detail)


def slow_gpu(rng: random.Random) -> Case:
    after = _data_parallel(_transformer(rng), 4, ranks=32)
    rank, slowdown = rng.randrange(16, 32), rng.uniform(1.15, 1.5)
    before = replace(after, slowdowns={rank: slowdown})
    return Case("straggler", before, after, f"1 of 32 GPUs takes {slowdown:.2f}x as long", rank)


def healthy(rng: random.Random) -> Case:
    setup = _data_parallel(_transformer(rng), rng.randint(8, 12), rng.choice([1, 4]))
    return Case(None, None, setup, f"{setup.ranks} ranks")


def _transformer(rng: random.Random) -> Transformer:
    return Transformer(draw_hardware(rng), 4_096 * rng.randint(2, 4), rng.choice([2_048, 2_560]))


def _tuned(model: Transformer, rng: random.Random) -> Setup:
    return Setup(model.hardware, [model.block()] * rng.randint(8, 12))


def _data_parallel(model: Transformer, layers: int, ranks: int) -> Setup:
    hardware = model.hardware
    bus_gbps = hardware.gpu.link_gbps * hardware.link_share
    return Setup(hardware, [model.block()] * layers, ranks=ranks, bus_gbps=bus_gbps)


CAUSES: dict[str, Callable[[random.Random], Case]] = {
    draw.__name__: draw
    for draw in (
        host_bound,
        host_sync,
        pageable_copy,
        small_kernels,
        unfused_elementwise,
        layout_conversion,
        slow_matmul,
        exposed_communication,
        slow_network,
        slow_gpu,
        healthy,
    )
}
