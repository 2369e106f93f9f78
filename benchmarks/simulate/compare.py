"""Holds tracewh's path, replay and health against what is true of drawn jobs."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import tracewh
from benchmarks.simulate.draw import Drawn
from benchmarks.simulate.quirks import DAMAGE
from tracewh.api.critical_path import CriticalPath

TOLERANCE = 0.05
_BUSY, _IDLE = 0.97, 0.1
_PROBLEMS = {
    "dropped_device_events",
    "overlong_kernels",
    "merged_processes",
    "profiler_overhead",
    "earlier_work",
    "warm_up",
}


class Verdict(NamedTuple):
    error: float  # Of the predicted window, as a part of the true one; infinite if there is none.
    faults: list[str]


class Comparison:
    def __init__(self, jobs: Sequence[Drawn], folder: Path) -> None:
        traces = [job.write(folder) for job in jobs]
        self._wh = tracewh.ingest(traces, folder / "warehouse", replace=True)
        self._problems: dict[str, set[str]] = defaultdict(set)
        for row in self._wh.sql("SELECT run, problem FROM trace_health").to_pylist():
            self._problems[row["run"]].add(row["problem"])

    def verdict(self, job: Drawn) -> Verdict:
        true_problems = {DAMAGE.get(quirk) for quirk in job.plan.quirks}
        false_alarms = self._problems[job.name] & _PROBLEMS - true_problems
        faults = [f"health wrongly says {problem}" for problem in sorted(false_alarms)]
        try:
            path = self._wh.critical_path(
                job.name, "all" if len(job.processes) > 1 else 0, "ProfilerStep", job.steps
            )
            faults += _wrong_bound(job, path)
            replay = path.what_if({f"^{re.escape(job.change.name)}$": job.change.factor})
        except tracewh.TracewhError as refusal:
            return Verdict(float("inf"), [*faults, f"no prediction: {refusal}"])
        error = replay.window_ns / job.changed_window_ns - 1
        if abs(error) > TOLERANCE:
            faults.append(f"{path.window_ns:,} ns replay as {replay.window_ns:,}: {error:+.1%} off")
        gain_ns = path.window_ns - replay.window_ns
        if not 0 <= gain_ns <= job.scaled_ns + _rounding_ns(job, path):
            faults.append(f"a gain of {gain_ns:,} ns from scaling {job.scaled_ns:,}")
        return Verdict(abs(error), faults)


def _rounding_ns(job: Drawn, path: CriticalPath) -> float:
    """A coarse clock moves each stretch of the path by up to a tick, either way."""
    return 2 * job.plan.machine.profiler.tick_ns * path.segments().num_rows ** 0.5


def _wrong_bound(job: Drawn, path: CriticalPath) -> list[str]:
    bound_ns: Counter[str] = Counter()
    for segment in path.segments().select(["bound_by", "dur_ns"]).to_pylist():
        bound_ns[segment["bound_by"]] += segment["dur_ns"]
    busy = job.busy()
    wrong = {"cpu_bound": min(busy) >= _BUSY, "gpu_compute_bound": sum(busy) <= _IDLE}
    return [
        f"the path is {bound_ns[bound] / path.window_ns:.0%} {bound}"
        for bound, is_wrong in wrong.items()
        if is_wrong and bound_ns[bound] > path.window_ns / 2
    ]
