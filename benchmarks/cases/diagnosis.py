"""The diagnosis against reruns: is the cause that was put in the first fix, and is its gain right?

Each job runs at `--runs` seeds. If $TRACEWH_PROOF_DIR names a folder, the traces are kept there,
and those that it already has are not made again.
"""

import logging
import multiprocessing
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import tracewh
from benchmarks import BUILD_DIR
from benchmarks.bench import Bench
from benchmarks.proof import real, rows, simulated, trial
from benchmarks.proof.scoring import Diagnosis, Score
from benchmarks.report import Row


def run(bench: Bench) -> Iterator[Row]:
    BUILD_DIR.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=BUILD_DIR) as scratch:
        root = Path(os.environ.get("TRACEWH_PROOF_DIR") or scratch)
        recorded = _folders(root / "real", real.JOBS, bench.runs)
        if missing := [key for key, folder in recorded.items() if not trial.is_complete(folder)]:
            real.record(missing, root / "real")
        synthetic = _folders(root / "simulated", simulated.JOBS, bench.runs)
        for (job, seed), folder in synthetic.items():
            if not trial.is_complete(folder):
                simulated.write(job, seed, folder)
        kinds = {"Real": recorded, "Simulated": synthetic}
        # Nothing is timed from here on, and one diagnosis leaves a core mostly idle.
        with ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), _quieten) as pool:
            scores = {kind: list(pool.map(_score, each.values())) for kind, each in kinds.items()}
    for part in (rows.summary, rows.misses):
        for kind in kinds:
            yield from part(kind, scores[kind])


def _folders(root: Path, jobs: Sequence[str], seeds: int) -> dict[tuple[str, int], Path]:
    # Seed by seed, so that a slow spell of the machine does not fall on all runs of one job.
    return {(job, n): trial.folder_of(root, job, n) for n in range(seeds) for job in jobs}


def _quieten() -> None:
    # Each real trace would be reported as having no GPU.
    logging.getLogger("tracewh").addHandler(logging.NullHandler())


def _score(folder: Path) -> Score:
    truth = trial.load(folder)
    sides = [trial.WITH, trial.WITHOUT] if truth.cause else [trial.WITHOUT]
    return Score(truth, {side: _diagnose(folder / side) for side in sides})


def _diagnose(traces: Path) -> Diagnosis:
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=BUILD_DIR) as scratch:
        return tracewh.ingest(traces, Path(scratch, "warehouse"), jobs=1).analyze().to_dict()
