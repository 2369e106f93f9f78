"""The real jobs that have one process."""

import random
import time

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint
from torch.utils.data import DataLoader, Dataset

from benchmarks.proof.real.job import SEQUENCE, WIDTH, Job, blocks, draw_batch, trainer
from benchmarks.proof.trial import WARM_UP


class _Storage(Dataset):
    def __init__(self, read_s: float) -> None:
        self._read_s = read_s

    def __len__(self) -> int:
        return 1_000

    def __getitem__(self, index: int) -> Tensor:
        time.sleep(self._read_s)
        return torch.arange(index, index + SEQUENCE)


def slow_loader(rng: random.Random, has_cause: bool) -> Job:
    size, read_s = rng.randint(12, 18), rng.uniform(0.0006, 0.0025)
    workers = 0 if has_cause else 2
    batches = iter(DataLoader(_Storage(read_s), batch_size=size, num_workers=workers))
    train = trainer(nn.Sequential(nn.Embedding(1_000 + SEQUENCE, WIDTH), blocks(4)))
    detail = f"{size} reads of {read_s * 1e3:.1f} ms a batch"
    return Job(lambda: train(next(batches)), "data_loading", detail=detail)


class _Checkpointed(nn.Module):
    def __init__(self, inner: nn.Module, reentrant: bool) -> None:
        super().__init__()
        self.inner, self._reentrant = inner, reentrant

    def forward(self, x: Tensor) -> Tensor:
        return checkpoint(self.inner, x, use_reentrant=self._reentrant)


def recompute(rng: random.Random, has_cause: bool) -> Job:
    model, batch = blocks(5), draw_batch(rng)
    count, reentrant = rng.randint(2, 4), rng.random() < 0.5
    if has_cause:
        # From the end: a reentrant checkpoint needs an input that has a gradient.
        for number in range(-count, 0):
            model[number] = _Checkpointed(model[number], reentrant)
    train = trainer(model)
    detail = f"{count} of 5 blocks, use_reentrant={reentrant}"
    return Job(lambda: train(batch), "recompute", detail=detail)


def long_warm_up(rng: random.Random, has_cause: bool) -> Job:
    torch.compiler.reset()
    train, batch = trainer(torch.compile(blocks(4), backend="aot_eager")), draw_batch(rng)
    return Job(lambda: train(batch), WARM_UP, warm_up_steps=0 if has_cause else 3)


def healthy_process(rng: random.Random, has_cause: bool) -> Job:
    train, batch = trainer(blocks(rng.randint(4, 6))), draw_batch(rng)
    return Job(lambda: train(batch))
