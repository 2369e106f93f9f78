"""The real jobs that have two ranks."""

import gc
import itertools
import random
from collections import deque

import torch
import torch.distributed as dist
from torch.nn.parallel import DistributedDataParallel

from benchmarks.proof.real import RANKS
from benchmarks.proof.real.job import (
    SEQUENCE,
    WIDTH,
    Job,
    blocks,
    draw_batch,
    loss_of,
    optimizer_of,
    python_work,
    trainer,
)


def collector_pauses(rng: random.Random, has_cause: bool) -> Job:
    """The job keeps records of its last steps, and CPython collects when it sees fit."""
    train, batch = trainer(DistributedDataParallel(blocks(4))), draw_batch(rng)
    index = [[number] for number in range(rng.randint(200_000, 400_000))]
    history: deque[list[list[list[int]]]] = deque(maxlen=3)
    period = rng.randint(6, 8)
    gc.collect()
    # A full collection is due once a quarter as many objects have survived as the last one left.
    due = len(gc.get_objects()) // 4

    def keep_records(count: int) -> None:
        history.append([[entry] for entry in index[:count]])

    def step() -> None:
        train(batch)
        keep_records(due // period)

    if not has_cause:
        gc.disable()
    # Real ranks drift apart over many steps; these start so.
    keep_records(due * dist.get_rank() // RANKS)
    detail = f"{4 * due:,} live objects, a full collection about every {period} steps"
    return Job(step, "garbage_collection", detail=detail, has_pauses=True)


def slow_rank(rng: random.Random, has_cause: bool) -> Job:
    model, batch = blocks(4), draw_batch(rng)
    slow, rounds = rng.randrange(RANKS), rng.randint(40_000, 120_000)

    def hook(*_: object) -> None:
        python_work(rounds)

    if has_cause and dist.get_rank() == slow:
        for block in model:
            block.register_forward_hook(hook)
    train = trainer(DistributedDataParallel(model))
    return Job(lambda: train(batch), "straggler", slow, "Python work after each block")


def longer_sequences(rng: random.Random, has_cause: bool) -> Job:
    train, batch = trainer(DistributedDataParallel(blocks(4))), draw_batch(rng)
    slow, length = rng.randrange(RANKS), 8 * rng.randint(21, 30)
    if has_cause and dist.get_rank() == slow:
        batch = torch.randn(len(batch), length, WIDTH)
    return Job(lambda: train(batch), "straggler", slow, f"{length} tokens against {SEQUENCE}")


def moving_long_batch(rng: random.Random, has_cause: bool) -> Job:
    train, usual = trainer(DistributedDataParallel(blocks(4))), draw_batch(rng)
    turns, length = itertools.count(rng.randrange(RANKS)), 8 * rng.randint(21, 30)
    long = torch.randn(len(usual), length, WIDTH) if has_cause else usual

    def step() -> None:
        train(long if next(turns) % RANKS == dist.get_rank() else usual)

    return Job(step, "straggler", detail=f"{length} tokens against {SEQUENCE}")


def uneven_stages(rng: random.Random, has_cause: bool) -> Job:
    """All micro-batches go forward and then all go back, as in GPipe."""
    heavy, extra, count = rng.randrange(RANKS), rng.randint(1, 2), rng.randint(6, 8)
    shape, rank = (2, SEQUENCE, WIDTH), dist.get_rank()
    stage = blocks(4 + has_cause * (extra if rank == heavy else -extra))
    optimizer, micro_batches = optimizer_of(stage), torch.randn(count, *shape)

    def first_stage() -> None:
        outputs = []
        for micro_batch in micro_batches:
            outputs.append(stage(micro_batch))
            dist.send(outputs[-1].detach(), 1)
        for output in outputs:
            dist.recv(gradient := torch.empty(shape), 1)
            output.backward(gradient)

    def last_stage() -> None:
        passes = []
        for _ in range(count):
            dist.recv(received := torch.empty(shape), 0)
            passes.append((received.requires_grad_(), loss_of(stage(received))))
        for received, loss in passes:
            loss.backward()
            dist.send(received.grad, 0)

    def step() -> None:
        optimizer.zero_grad()
        (first_stage, last_stage)[rank]()
        optimizer.step()

    detail = f"stage {heavy} has {4 + extra} of 8 blocks; {count} micro-batches"
    return Job(step, "pipeline_imbalance", detail=detail)


def all_reduce_per_parameter(rng: random.Random, has_cause: bool) -> Job:
    model, batch = blocks(rng.randint(8, 14), width=48), draw_batch(rng, width=48)
    optimizer, parameters = optimizer_of(model), list(model.parameters())

    def step() -> None:
        optimizer.zero_grad()
        (loss_of(model(batch)) / RANKS).backward()
        gradients = [parameter.grad for parameter in parameters]
        if has_cause:
            for gradient in gradients:
                dist.all_reduce(gradient)
        else:
            dist.all_reduce(flat := torch.cat([gradient.flatten() for gradient in gradients]))
            parts = flat.split([gradient.numel() for gradient in gradients])
            for parameter, part in zip(parameters, parts, strict=True):
                parameter.grad = part.view_as(parameter)
        optimizer.step()

    return Job(step, "many_small_collectives", detail=f"{len(parameters)} parameters")


def healthy_ddp(rng: random.Random, has_cause: bool) -> Job:
    train, batch = trainer(DistributedDataParallel(blocks(rng.randint(4, 6)))), draw_batch(rng)
    return Job(lambda: train(batch))
