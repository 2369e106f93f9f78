"""What-if against simulating the changed job again, on synthetic traces with each quirk."""

import logging
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from benchmarks import BUILD_DIR
from benchmarks.bench import Bench
from benchmarks.report import Row
from benchmarks.simulate.compare import TOLERANCE, Comparison
from benchmarks.simulate.draw import KINDS, draw

SEEDS_PER_RUN = 15


def run(bench: Bench) -> Iterator[Row]:
    # Many of these traces are damaged on purpose, and each would say so.
    logging.getLogger("tracewh").addHandler(logging.NullHandler())
    BUILD_DIR.mkdir(parents=True, exist_ok=True)
    for kind in KINDS:
        jobs = [draw(kind, seed) for seed in range(SEEDS_PER_RUN * bench.runs)]
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=BUILD_DIR) as scratch:
            verdicts = list(map(Comparison(jobs, Path(scratch)).verdict, jobs))
        errors = [verdict.error for verdict in verdicts]
        failed = [str(seed) for seed, verdict in enumerate(verdicts) if verdict.faults]
        yield Row(
            f"Replay's error on {len(jobs)} synthetic jobs: {kind}",
            f"median {median(errors):.2%}, worst {max(errors):.2%}"
            + (f"; seeds that fail: {' '.join(failed)}" if failed else ""),
            target=f"within {TOLERANCE:.0%}",
            met=not failed,
        )
