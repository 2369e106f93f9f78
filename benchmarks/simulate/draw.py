"""Draws a job, a window and a change from a seed, and finds the change's true effect.

The truth is the changed job simulated again, with the same noise.

A change is left out if no trace could reveal its effect: if that rests on a wait that no
record names and that delayed nothing while recording. Such are a queue that never filled, a flag
that was set before the host looked, the shorter branch at a graph's join, and a wait between
streams without its sync record. For the same reason, no change touches the work from before the
recording, the op in which the host polls, or the profiler's stalls inside a changed op.
"""

import json
import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import BenchmarkError
from benchmarks.simulate import one_process, pipeline
from benchmarks.simulate.experiment import Change, Experiment
from benchmarks.simulate.interludes import WORLD_SIZE
from benchmarks.simulate.plan import Plan, draw_plan
from benchmarks.simulate.process import Process
from benchmarks.simulate.quirks import PIPELINES, Quirk, go_together

# A job has no quirk, one, or a mix of two or three.
KINDS = ("plain", *(quirk.value for quirk in Quirk), "mixed")
# The part of a window that may rest on waits that the recording does not show.
_HIDDEN_AT_MOST = 0.005
_TELLING_GAIN = 0.15
_ATTEMPTS = 50


@dataclass(frozen=True)
class Drawn:
    name: str
    plan: Plan
    processes: Sequence[Process]
    steps: tuple[int, int]  # The window: the first and last of its marks, from 0.
    change: Change
    window_ns: int
    changed_window_ns: int
    scaled_ns: int  # The window's time under the changed name.

    def write(self, folder: Path) -> Path:
        """Write the unchanged job's traces into a folder of its name, and return that."""
        (folder := folder / self.name).mkdir(parents=True, exist_ok=True)
        has_peers = self.plan.quirks & {Quirk.CORRELATION_ZERO, Quirk.COPY_COLLECTIVE}
        for rank, process in enumerate(self.processes):
            trace = process.recorder.trace(WORLD_SIZE if has_peers else len(self.processes))
            (folder / f"rank-{rank}.json").write_text(json.dumps(trace))
        return folder

    def busy(self) -> list[float]:
        """For each process, the part of the window in which a device of it works."""
        start, end = _window(self.processes, self.steps)
        shares = []
        for process in self.processes:
            busy_ns, covered = 0, start
            for first, last in sorted(process.busy):
                busy_ns += max(0, min(last, end) - max(first, covered))
                covered = max(covered, last)
            shares.append(busy_ns / (end - start))
        return shares

    def __str__(self) -> str:
        machine = self.plan.machine
        quirks = ", ".join(sorted(quirk.value for quirk in self.plan.quirks)) or "no quirk"
        return (
            f"{self.name} ({quirks}; {machine.vendor.device}; {self.plan.balance}; "
            f"queue of {machine.queue_depth}; {min(self.busy()):.0%} busy): "
            f"{self.change.name!r} x {self.change.factor} takes ProfilerStep instances "
            f"{self.steps} from {self.window_ns:,} to {self.changed_window_ns:,} ns"
        )


def draw(kind: str, seed: int) -> Drawn:
    name = f"{kind}-{seed}"
    quirks = _quirks(kind, random.Random(name))
    # A gain within the tolerance would pass whatever the replay did, so few seeds may have one.
    least_gain = 0 if seed % 5 == 4 else _TELLING_GAIN
    for attempt in range(_ATTEMPTS):
        if job := _attempt(name, draw_plan(f"{name} {attempt}", quirks), least_gain):
            return job
    raise BenchmarkError(f"{name}: no drawn change has an effect that its trace shows")


def _attempt(name: str, plan: Plan, least_gain: float) -> Drawn | None:
    rng, recording = random.Random(f"{plan.seed} change"), Experiment()
    processes, steps = simulate(plan, recording), _steps(plan, rng)
    before = _length(processes, steps)
    scalable: Counter[str] = Counter()
    for (step, what), dur_ns in recording.scalable_ns.items():
        scalable[what] += dur_ns if steps[0] <= step <= steps[1] else 0
    for what in rng.choices(list(scalable), list(scalable.values()), k=6):
        change = Change(what, 0 if rng.random() < 0.15 else rng.randrange(100) / 100)
        if (1 - change.factor) * scalable[what] < least_gain * before:
            continue
        truth = _length(simulate(plan, Experiment(change)), steps)
        if before - truth < least_gain * before:
            continue
        knowable = _length(simulate(plan, Experiment(change, recording.shown_waits)), steps)
        if truth - knowable <= _HIDDEN_AT_MOST * truth:
            return Drawn(name, plan, processes, steps, change, before, truth, scalable[what])
    return None


def simulate(plan: Plan, experiment: Experiment) -> list[Process]:
    return (pipeline if plan.quirks & PIPELINES else one_process).run(plan, experiment)


def _quirks(kind: str, rng: random.Random) -> frozenset[Quirk]:
    if kind != "mixed":
        return frozenset() if kind == "plain" else frozenset([Quirk(kind)])
    count = rng.randint(2, 3)
    while not go_together(quirks := set(rng.sample(list(Quirk), count))):
        pass
    return frozenset(quirks)


def _steps(plan: Plan, rng: random.Random) -> tuple[int, int]:
    """A window begins with nothing recorded in flight, or the change would move its start."""
    last = rng.randrange(plan.steps) if rng.random() < 0.5 else plan.steps - 1
    is_drained = plan.syncs_each_step and not plan.quirks & {*PIPELINES, Quirk.INTEL}
    if plan.quirks & PIPELINES or not plan.syncs_each_step:
        last = plan.steps - 1
    return (rng.choice([0, last]) if is_drained else 0), last


def _window(processes: Sequence[Process], steps: tuple[int, int]) -> tuple[int, int]:
    start = min(process.steps[steps[0]][0] for process in processes)
    return start, max(process.steps[steps[1]][1] for process in processes)


def _length(processes: Sequence[Process], steps: tuple[int, int]) -> int:
    start, end = _window(processes, steps)
    return end - start
