"""Synthetic Kineto traces of GPU jobs, each with one cause, and the same job after its fix.

A fix changes the simulated program, as it would the real one; none uses tracewh's what-ifs.
"""

import json
import random
from pathlib import Path

from benchmarks.proof import trial
from benchmarks.proof.simulated import program
from benchmarks.proof.simulated.causes import CAUSES

JOBS = tuple(CAUSES)


def write(job: str, seed: int, folder: Path) -> trial.Trial:
    """Write a job's traces into `folder`/with and /without, and return its true steps."""
    case = CAUSES[job](random.Random(f"{job} {seed}"))
    after_ns = _write(case.after, f"{job} {seed} after", folder / trial.WITHOUT)
    before_ns = after_ns
    if case.before:
        before_ns = _write(case.before, f"{job} {seed}", folder / trial.WITH)
    truth = trial.Trial(job, seed, case.cause, case.rank, before_ns, after_ns, case.detail)
    truth.save(folder)
    return truth


def _write(setup: program.Setup, seed: str, folder: Path) -> float:
    folder.mkdir(parents=True, exist_ok=True)
    ranks = program.run(setup, seed)
    for number, rank in enumerate(ranks):
        (folder / f"rank-{number}.json").write_text(json.dumps(rank.trace()))
    return ranks[0].step_ns()
