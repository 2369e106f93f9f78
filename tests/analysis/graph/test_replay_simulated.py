"""Replays of synthetic traces with the quirks of real ones, against simulating the change.

`python -m benchmarks.simulate QUIRK SEED FOLDER` writes the job that a failure names.
"""

from dataclasses import replace

import pytest

from benchmarks.simulate.compare import Comparison
from benchmarks.simulate.draw import KINDS, draw, simulate
from benchmarks.simulate.experiment import Change, Experiment

pytestmark = pytest.mark.slow
SEEDS = range(3)


@pytest.fixture(scope="module")
def jobs():
    return {kind: [draw(kind, seed) for seed in SEEDS] for kind in KINDS}


@pytest.fixture(scope="module")
def comparison(jobs, tmp_path_factory):
    everything = [job for of_a_kind in jobs.values() for job in of_a_kind]
    return Comparison(everything, tmp_path_factory.mktemp("drawn"))


@pytest.mark.parametrize("kind", KINDS)
def test_the_replay_the_bound_and_the_health_are_true(jobs, comparison, kind):
    faults = [f"{job}\n  {fault}" for job in jobs[kind] for fault in comparison.verdict(job).faults]

    assert not faults, "\n".join(faults)


def test_a_wrong_answer_is_a_fault(jobs, comparison):
    job = max(jobs["plain"], key=lambda job: job.window_ns - job.changed_window_ns)
    slower = replace(job, changed_window_ns=round(1.1 * job.changed_window_ns))

    assert ["off" in fault for fault in comparison.verdict(slower).faults] == [True]
    assert ["gain" in fault for fault in comparison.verdict(replace(job, scaled_ns=0)).faults] == [
        True
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_changed_job_meets_the_same_noise(jobs, kind):
    job = jobs[kind][0]
    recorded, changed = Experiment(), Experiment(Change(job.change.name, 0.1))

    simulate(job.plan, recorded)
    simulate(job.plan, changed)

    assert changed.scalable_ns == recorded.scalable_ns
    assert 0 <= job.window_ns - job.changed_window_ns <= job.scaled_ns
