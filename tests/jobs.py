"""Small synthetic jobs, each with one fault or with none. Times are in microseconds."""

from collections.abc import Callable
from itertools import accumulate, count
from typing import NamedTuple

from tests.traces import (
    H100,
    LOADER,
    annotation,
    call,
    frame,
    kernel,
    memcpy,
    op,
    step,
    write_trace,
)

WORKERS = LOADER.replace("SingleProcess", "MultiProcessing")
ADD = "void at::native::vectorized_elementwise_kernel<4, AddFunctor>(int)"
BACKWARD = "autograd::engine::evaluate_function: MmBackward0"
PAGEABLE = "Memcpy HtoD (Pageable -> Device)"
_ids = count(1)


class Job(NamedTuple):
    # Gives a step's entries from its rank and number, with times from the step's start.
    entries: Callable[[int, int], list[dict]]
    # Gives a step's length from its number.
    length: Callable[[int], float] = lambda number: 1000
    ranks: int = 1
    steps: int = 6
    # Gives the number in a step's mark.
    label: Callable[[int], int] = lambda number: number

    def write(self, folder):
        for rank in range(self.ranks):
            entries, start = [], 1000
            for number in range(self.steps):
                own = [
                    step(self.label(number), 0, self.length(number)),
                    *self.entries(rank, number),
                ]
                entries += [entry | {"ts": entry["ts"] + start} for entry in own]
                start += self.length(number)
            world = {"rank": rank, "world_size": self.ranks}
            write_trace(
                folder / f"{rank}.json", entries, distributedInfo=world, deviceProperties=H100
            )
        return folder


def run(name, at, start, dur, by="aten::mm", make=kernel, stream=7, inputs=None, **args):
    """An op of 8 us at `at`, which launches a kernel."""
    link = next(_ids)
    work = make(name=name, ts=start, dur=dur, correlation=link, stream=stream, **args)
    launch = "cudaLaunchKernel" if make is kernel else "cudaMemcpyAsync"
    return [op(by, at, 8, **inputs or {}), call(at + 1, 4, link, launch), work]


def queued(*work, **more):
    """A job that launches (name, duration) pairs at once, and waits while they run."""
    starts = [*accumulate((dur for _, dur in work), initial=6)]

    def entries(*_):
        for place, (name, dur) in enumerate(work):
            yield from run(name, 10 * place, starts[place], dur, **more)
        yield from sync(10 * len(work), starts[-1] + 1)

    return Job(entries, lambda _: starts[-1] + 2)


def sync(at, until):
    return [call(at, until - at, next(_ids), "cudaDeviceSynchronize")]


def collective(name, at, start, dur, elements=10_000_000, purpose="default_pg", stream=7, **args):
    described = {
        "Collective name": name,
        "dtype": "Float",
        "In msg nelems": elements,
        "Out msg nelems": elements,
        "Group size": 2,
        "Process Group Name": "0",
        "Process Group Description": purpose,
        "Process Group Ranks": "[0, 1]",
    }
    kind = "AllReduce" if name == "allreduce" else "SendRecv"
    by = "record_param_comms"
    return run(f"ncclDevKernel_{kind}", at, start, dur, by, stream=stream, **described, **args)


def _fetching(stalls):
    def entries(rank, number):
        wait = stalls.get(number, 0)
        return [
            annotation(WORKERS, 0, wait + 2),
            *run("gemm", wait + 2, wait + 8, 990),
            *sync(wait + 20, wait + 999),
        ]

    return Job(entries, lambda number: 1000 + stalls.get(number, 0))


def _launch_bound(*more):
    return Job(
        lambda *_: [
            *more,
            *(e for n in range(20) for e in run("gemm", 50 * n + 1, 50 * n + 10, 10)),
        ]
    )


def _item(at, until):
    inner = [
        op("aten::_local_scalar_dense", at + 2, until - at - 1),
        call(at + 3, until - at - 3, next(_ids), "cudaStreamSynchronize"),
    ]
    return [
        frame("app/train.py(9): log", at, until - at + 3),
        op("aten::item", at + 1, until - at + 1),
        *inner,
    ]


def _copying(name):
    def entries(*_):
        copy = run(name, 0, 6, 400, "aten::copy_", memcpy, bytes=4_000_000)
        return [*copy, *run("gemm", 10, 406, 590), *sync(20, 998)]

    return Job(entries)


def _product(rows, dtype, dur):
    inputs = {"Input Dims": [[rows, 4096], [4096, 4096]], "Input type": [dtype] * 2}
    return queued(("gemm", dur), inputs=inputs)


def _checkpointed(*_):
    root = op("autograd::engine::evaluate_function: CheckpointFunctionBackward", 0, 50)
    forward = {"Sequence number": 3, "Fwd thread id": 0}
    return [root, frame("nn.Module: Block_0", 3, 20), *run("gemm", 5, 15, 985, inputs=forward)]


def _reducing(start, dur, length):
    def entries(*_):
        work = [*run("gemm", 0, 10, 590), *collective("allreduce", 10, start, dur, stream=20)]
        return [*work, *sync(20, length - 1)]

    return Job(entries, lambda number: length, ranks=2)


def _per_parameter(purpose):
    def entries(*_):
        calls = [
            collective("allreduce", 20 + 10 * n, 560 + 22 * n, 22, 256, purpose) for n in range(20)
        ]
        return [
            *run("gemm", 0, 10, 550, BACKWARD),
            *(e for each in calls for e in each),
            *sync(300, 1000),
        ]

    return Job(entries, ranks=2)


def _data_parallel(late_rank, late_tokens=128):
    """A GEMM of 800 us, or 1,200 on the late rank, and then an all-reduce of 100 us."""

    def entries(rank, number):
        is_late = rank == late_rank(number)
        shapes = {"Input Dims": [[8, late_tokens if is_late else 128], [128, 128]]}
        done, last = 10 + (1200 if is_late else 800), length(number) - 110
        work = run("gemm", 0, 10, done - 10, "aten::linear", inputs=shapes)
        return [*work, *collective("allreduce", 10, done, last + 100 - done), *sync(20, last + 105)]

    def length(number):
        return 920 if late_rank(number) is None else 1320

    return Job(entries, length, ranks=2)


def _pipeline(first, second):
    """Four micro-batches go from one stage to the next, and the last result comes back."""

    def timeline():
        events, clocks = ([], []), [100, 100]

        def transfer(sender):
            end = max(clocks) + 5
            for rank in (0, 1):
                word, peer = ("send", "Dst Rank") if rank == sender else ("recv", "Src Rank")
                at = 10 * len(events[rank]) / 3
                events[rank].extend(
                    collective(word, at, clocks[rank], end - clocks[rank], 1000, **{peer: 1 - rank})
                )
                clocks[rank] = end

        def compute(rank, dur):
            events[rank].extend(run("gemm", 10 * len(events[rank]) / 3, clocks[rank], dur))
            clocks[rank] += dur

        for _ in range(4):
            compute(0, first)
            transfer(0)
            compute(1, second)
        transfer(1)
        return events, clocks[0]

    end = timeline()[1]
    return Job(
        lambda rank, _: [*timeline()[0][rank], *sync(95, end + 2)], lambda _: end + 5, ranks=2
    )


def _collecting(rank, number):
    pause = 3000 * (number == 2)
    return [frame("Python GC", 0, pause)] * bool(pause) + [
        *run("gemm", pause, pause + 6, 990),
        *sync(pause + 20, pause + 999),
    ]


JOBS = {
    "healthy": queued(("gemm", 600), ("flash_fwd_kernel", 400)),
    "loader": Job(
        lambda *_: [
            *run("gemm", 0, 10, 290),
            annotation(LOADER, 100, 500),
            *run("gemm", 600, 610, 400),
        ]
    ),
    "hidden_loader": Job(lambda *_: [*run("gemm", 0, 10, 1000), annotation(LOADER, 100, 500)]),
    "bursty_loader": _fetching({1: 598, 4: 598}),
    "one_slow_fetch": _fetching({1: 3000}),
    "eager": _launch_bound(),
    "compiled": _launch_bound(op("Torch-Compiled Region: 0/0", 0.5, 990)),
    "tokenizing": Job(
        lambda *_: [
            annotation("tokenize", 0, 4900),
            *run("gemm", 4900, 4910, 5000),
            *sync(4920, 9990),
        ],
        lambda _: 10_000,
    ),
    "item": Job(
        lambda *_: [*run("gemm", 0, 10, 500), *_item(20, 512), *run("gemm", 605, 615, 395)]
    ),
    "last_item": Job(lambda *_: [*run("gemm", 0, 6, 988), *_item(20, 995)]),
    "pageable": _copying(PAGEABLE),
    "pinned": _copying("Memcpy HtoD (Pinned -> Device)"),
    "small": Job(
        lambda *_: [
            e
            for n in range(31)
            for e in run("gemv", 10 * n, 10 + 10 * n, 4 if n < 30 else 700, "gemv")
        ]
    ),
    "unfused": queued(("gemm", 400), (ADD, 200), (ADD, 200), (ADD, 200)),
    "alternating": queued(("gemm", 200), (ADD, 300), ("gemm", 200), (ADD, 300)),
    "nchw": queued(
        ("cudnn::nchwToNhwcKernel", 300),
        ("xmma_fprop_kernel", 700),
        by="aten::cudnn_convolution",
    ),
    "transposing": queued(("transpose_kernel", 300), ("gemm", 700)),
    "odd_matmul": _product(4097, "c10::BFloat16", 1000),
    "fp32_matmul": _product(4096, "float", 3000),
    "fast_matmul": _product(4096, "c10::BFloat16", 220),
    "checkpointed": Job(_checkpointed),
    "exposed": _reducing(600, 400, 1005),
    "overlapped": _reducing(100, 400, 605),
    "slow_link": _reducing(600, 13_333, 13_940),
    "per_parameter": _per_parameter("default_pg"),
    "tensor_parallel": _per_parameter("tensor_parallel"),
    "even_input": _data_parallel(lambda number: None),
    "slow_gpu": _data_parallel(lambda number: 1),
    "long_input": _data_parallel(lambda number: 1, 192),
    "moving_input": _data_parallel(lambda number: (number + 1) % 2, 192),
    "collecting": Job(_collecting, lambda number: 1000 + 3000 * (number == 2)),
    "uneven_stages": _pipeline(200, 400),
    "even_stages": _pipeline(300, 300),
}
