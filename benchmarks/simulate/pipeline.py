"""The program of a drawn job whose ranks are the stages of one or two pipelines.

A transfer's kernels start whenever their streams allow, and end together one transfer after the
later of them has started.
"""

import random
from collections.abc import Sequence
from itertools import pairwise

from benchmarks.simulate.experiment import Experiment
from benchmarks.simulate.phases import Phases, collective_args, compute
from benchmarks.simulate.plan import Plan, Work, spread
from benchmarks.simulate.process import Process, Queued
from benchmarks.simulate.quirks import Quirk

_OPS = {"send": ("c10d::send", "Dst Rank"), "recv": ("c10d::recv_", "Src Rank")}
_HEAD = ("aten::cross_entropy_loss", "cross_entropy_kernel")


def run(plan: Plan, experiment: Experiment) -> list[Process]:
    rng, phases = random.Random(f"{plan.seed} program"), Phases(plan)
    stages, copies = rng.choice([(2, 1), (3, 1), (4, 1), (2, 2)])
    processes = [Process(plan.machine, experiment, plan.seed, n) for n in range(stages * copies)]
    pipelines = [_Pipeline(plan, processes[n::copies], n + copies - 1) for n in range(copies)]
    for step in range(plan.steps):
        for process in processes:
            phases.prepare(process, step)
        for pipeline in pipelines:
            pipeline.step()
        for process in processes:
            phases.conclude(process)
            process.mark_step()
    return processes


class _Pipeline:
    def __init__(self, plan: Plan, stages: Sequence[Process], group: int) -> None:
        self._plan, self._stages, self._group = plan, stages, group
        rng = random.Random(f"{plan.seed} stages")
        self._sizes = [spread(rng, 0.5, 2) for _ in stages]
        # One stage has work that the others lack, so that a change can move the bottleneck.
        self._head = Work(*_HEAD, sum(w.dur_ns for w in plan.layer) * spread(rng, 0.3, 3))
        self._head_stage = rng.choice(stages)
        self._transfer_ns = max(15_000, plan.layer_ns * spread(rng, 0.02, 0.4))
        self._micro_batches = rng.randint(2, 4)
        self._has_own_stream = rng.random() < 0.5

    def step(self) -> None:
        if Quirk.BATCHED_PIPELINE in self._plan.quirks:
            self._swap()
        else:
            self._pass_forward()

    def _pass_forward(self) -> None:
        for _ in range(self._micro_batches):
            for number, (sender, receiver) in enumerate(pairwise(self._stages)):
                self._compute(number)
                self._transfer((sender, ["send"]), (receiver, ["recv"]))
            self._compute(len(self._stages) - 1)

    def _swap(self) -> None:
        """All stages work at once, and neighbours swap an activation for a gradient."""
        pairs = list(pairwise(self._stages))
        for _ in range(self._micro_batches):
            for number in range(len(self._stages)):
                self._compute(number)
            for first, second in pairs[::2] + pairs[1::2]:
                self._transfer((first, ["send", "recv"]), (second, ["send", "recv"]))

    def _compute(self, number: int) -> None:
        stage = self._stages[number]
        compute(stage, self._plan.layer, self._sizes[number])
        if stage is self._head_stage:
            compute(stage, [self._head])

    def _transfer(self, *sides: tuple[Process, list[str]]) -> None:
        kernel = self._plan.machine.vendor.send_recv
        posted = [
            (stage, self._post(stage, directions, peer))
            for (stage, directions), (peer, _) in zip(sides, sides[::-1], strict=True)
        ]
        sender = sides[0][0]
        transfer_ns = sender.experiment.scaled(sender.noisy(self._transfer_ns), kernel)
        end = max(queued.start for _, queued in posted) + transfer_ns
        for stage, queued in posted:
            stage.finish(queued, kernel, end + round(stage.noisy(500)))
            if self._has_own_stream:
                stage.stream_wait(stage.stream, on=queued.stream)

    def _post(self, stage: Process, directions: list[str], peer: Process) -> Queued:
        kernel, stream = self._plan.machine.vendor.send_recv, stage.stream
        if self._has_own_stream:
            stream = stage.side(0)
            stage.stream_wait(stream, on=stage.stream)
        ranks = [member.recorder.rank for member in self._stages]
        for direction in directions:
            op, peer_arg = _OPS[direction]
            args = collective_args(direction, ranks, self._stages.index(peer), self._group)
            args[peer_arg] = peer.recorder.rank
            with stage.op(op), stage.op("record_param_comms", args):
                if len(directions) == 1:
                    queued = stage.enqueue("collective", stream, kernel)
                    return queued._replace(ids={**queued.ids, **args})
        # A batch's ops only note what to do, and its one kernel has no metadata.
        with stage.op("nccl:coalesced", cat="user_annotation"):
            return stage.enqueue("collective", stream, kernel)
