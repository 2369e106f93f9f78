"""What a quirk has the program do between layers.

Each function draws its sizes once, and returns the code that then runs in every step.
"""

import random
from collections.abc import Callable

from benchmarks.simulate.phases import collective_args, compute
from benchmarks.simulate.plan import Plan, spread
from benchmarks.simulate.process import Process
from benchmarks.simulate.quirks import Quirk

Interlude = Callable[[Process], None]
WORLD_SIZE = 4  # Of a job that has collectives. Only rank 0 is recorded.


def _polling(plan: Plan, rng: random.Random) -> Interlude:
    op, kernel = rng.choice(
        [
            ("FusedDispatch", "void deep_ep::intranode::notify_dispatch<8>(int const*, int*)"),
            ("moe::route_tokens", "count_tokens_per_expert_kernel"),
            ("WaitForLengths", "void publish_lengths<int>(int const*, int volatile*)"),
        ]
    )
    writes_last, delay_ns = rng.random() < 0.5, spread(rng, 5_000, 60_000)
    kernel_ns = spread(rng, 10_000, 200_000)

    def run(process: Process) -> None:
        with process.op(op):
            start, end = process.launch(kernel, kernel_ns)
            process.poll(end if writes_last else start, delay_ns)
            with process.op("aten::empty"):
                pass
            process.launch("permute_tokens_kernel", plan.layer[0].dur_ns)

    return run


def _blocking_copy(plan: Plan, rng: random.Random) -> Interlude:
    kind = rng.choice(["to_pinned", "from_pinned", "to_pageable"])
    dur_ns = max(3_000, plan.layer_ns * spread(rng, 0.02, 1.5))

    def run(process: Process) -> None:
        with process.op("aten::copy_"):
            process.held_copy("blocking_copy", kind, dur_ns, process.stream)

    return run


def _pageable_copy(plan: Plan, rng: random.Random) -> Interlude:
    kind = rng.choice(["from_pageable", "from_pageable", "to_pageable"])
    # A small copy from pageable memory is staged whole, and does not hold its call.
    dur_ns = max(150_000, plan.layer_ns * spread(rng, 0.1, 3))
    is_aside = kind == "from_pageable" and rng.random() < 0.3
    is_non_blocking = is_aside or rng.random() < 0.5

    def run(process: Process) -> None:
        stream = process.side(10) if is_aside else process.stream
        with process.op("aten::to"), process.op("aten::copy_"):
            process.held_copy("copy", kind, dur_ns, stream)
            if not is_non_blocking:
                process.sync()
        if is_aside:
            process.stream_wait(process.stream, on=stream)

    return run


def _prefetch(plan: Plan, rng: random.Random) -> Interlude:
    """A copy on a second queue, which nothing in the trace waits for."""
    dur_ns = plan.layer_ns * spread(rng, 0.1, 0.9)

    def run(process: Process) -> None:
        with process.op("aten::copy_", scalable=True):
            process.copy("from_pinned", dur_ns, process.side(11))

    return run


def _all_reduce(plan: Plan, rng: random.Random) -> Interlude:
    kernel, dur_ns = (
        plan.machine.vendor.all_reduce,
        max(20_000, plan.layer_ns * spread(rng, 0.2, 3)),
    )
    meanwhile = plan.layer[: rng.randint(0, len(plan.layer))]

    def run(process: Process) -> None:
        stream = process.side(12)
        with process.op("record_param_comms", collective_args("allreduce", range(WORLD_SIZE), 0)):
            process.stream_wait(stream, on=process.stream)
            with process.op("nccl:all_reduce", cat="user_annotation"):
                process.run(process.enqueue("collective", stream, kernel), kernel, dur_ns)
        compute(process, meanwhile)
        process.stream_wait(process.stream, on=stream)

    return run


def _all_gather_by_copies(plan: Plan, rng: random.Random) -> Interlude:
    dur_ns = max(10_000, plan.layer_ns * spread(rng, 0.1, 1))
    meanwhile = plan.layer[: rng.randint(0, len(plan.layer))]
    args = collective_args("_allgather_base", range(WORLD_SIZE), 0)

    def run(process: Process) -> None:
        stream = process.side(13)
        with process.op("c10d::_allgather_base_"), process.op("record_param_comms", args):
            process.stream_wait(stream, on=process.stream)
            for _ in range(WORLD_SIZE - 1):
                process.copy("peer", dur_ns, stream)
        compute(process, meanwhile)
        process.stream_wait(process.stream, on=stream)

    return run


INTERLUDES: dict[Quirk, Callable[[Plan, random.Random], Interlude]] = {
    Quirk.POLLING: _polling,
    Quirk.BLOCKING_COPY: _blocking_copy,
    Quirk.PAGEABLE_COPY: _pageable_copy,
    Quirk.INTEL: _prefetch,
    Quirk.CORRELATION_ZERO: _all_reduce,
    Quirk.COPY_COLLECTIVE: _all_gather_by_copies,
}
