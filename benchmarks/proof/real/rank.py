"""One of the two recording processes. Its arguments are ROOT STORE RANK JOB:SEED..."""

import gc
import random
import statistics
import sys
from collections import defaultdict
from dataclasses import replace
from datetime import timedelta
from itertools import product
from pathlib import Path

import torch
import torch.distributed as dist
from torch._C._profiler import _ExperimentalConfig
from torch.profiler import ProfilerActivity, profile, schedule

from benchmarks.proof import trial
from benchmarks.proof.real import ALONE, RANKS, TOGETHER, alone, together
from benchmarks.proof.real.job import Builder, Job
from benchmarks.proof.real.periods import periods_ns

STEPS = 8
# A shared machine's cores each change their speed by the second, so the two sides are recorded in
# turns, and the recording that was disturbed least stands for each.
ROUNDS = 7


def main(root: Path, store: str, rank: int, trials: list[tuple[str, int]]) -> None:
    torch.set_num_threads(1)
    # Before there is a group, so that their traces do not claim a second rank.
    for name, seed in trials:
        if name in ALONE and rank == 0:
            _record_trial(getattr(alone, name), seed, root, rank)
    dist.init_process_group("gloo", f"file://{store}", timedelta(hours=2), RANKS, rank)
    for name, seed in trials:
        if name in TOGETHER:
            _record_trial(getattr(together, name), seed, root, rank)
    dist.destroy_process_group()


def _record_trial(build: Builder, seed: int, root: Path, rank: int) -> None:
    folder = trial.folder_of(root, build.__name__, seed)
    steps_ns: dict[str, list[float]] = defaultdict(list)
    for turn, side in product(range(ROUNDS), (trial.WITH, trial.WITHOUT)):
        torch.manual_seed(seed)
        gc.collect()
        job = build(random.Random(f"{build.__name__} {seed}"), side == trial.WITH)
        if job.cause or side == trial.WITHOUT:
            steps_ns[side].append(_record(job, folder / side / f"rank-{rank}.{turn}"))
        # Free the job's heap and end its workers before the next is built.
        job = replace(job, step=lambda: None)
        gc.enable()
    if rank == 0:
        kept_ns = {side: _keep_fastest(folder / side, each) for side, each in steps_ns.items()}
        after_ns = kept_ns[trial.WITHOUT]
        before_ns = kept_ns.get(trial.WITH, after_ns)
        truth = job.cause, job.rank, before_ns, after_ns, job.detail
        trial.Trial(build.__name__, seed, *truth).save(folder)


def _keep_fastest(folder: Path, steps_ns: list[float]) -> float:
    """Keep only the recording with the shortest step, and return that step."""
    for file in list(folder.iterdir()):
        if file.suffix == f".{steps_ns.index(min(steps_ns))}":
            file.rename(file.with_suffix(".json"))
        else:
            file.unlink()
    return min(steps_ns)


def _record(job: Job, file: Path) -> float:
    """Return the step."""
    file.parent.mkdir(parents=True, exist_ok=True)
    _barrier()
    with profile(
        activities=[ProfilerActivity.CPU],
        schedule=schedule(wait=0, warmup=job.warm_up_steps, active=STEPS, repeat=1),
        on_trace_ready=lambda done: done.export_chrome_trace(str(file)),
        record_shapes=True,
        # The Python tracer is what records collections.
        with_stack=job.has_pauses,
        experimental_config=_ExperimentalConfig(record_python_gc_info=job.has_pauses),
    ) as profiler:
        for _ in range(job.warm_up_steps + STEPS):
            job.step()
            profiler.step()
    _barrier()
    return (statistics.mean if job.has_pauses else statistics.median)(periods_ns(file))


def _barrier() -> None:
    if dist.is_initialized():
        dist.barrier()


if __name__ == "__main__":
    _root, _store, _rank, *_wanted = sys.argv[1:]
    _pairs = (item.split(":") for item in _wanted)
    main(Path(_root), _store, int(_rank), [(name, int(seed)) for name, seed in _pairs])
