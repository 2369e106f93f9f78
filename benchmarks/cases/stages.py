"""Where an ingest's CPU time goes, beside what inflating alone and parsing alone would take."""

import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from benchmarks import BUILD_DIR, REPOSITORY, BenchmarkError
from benchmarks.bench import Bench
from benchmarks.report import Row


def run(bench: Bench) -> Iterator[Row]:
    trace = str(bench.workload().path)
    runs = [_child("ingest", trace) | _child("limits", trace) for _ in range(bench.runs)]
    for stage in runs[0]:
        yield Row(stage, f"{statistics.median(each[stage] for each in runs):.2f} s CPU")


def _child(*args: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=BUILD_DIR) as scratch:
        argv = [sys.executable, "-m", "benchmarks.stage_times", *args, scratch]
        result = subprocess.run(argv, cwd=REPOSITORY, capture_output=True, text=True)
    if result.returncode:
        raise BenchmarkError(result.stderr.strip().splitlines()[-1])
    return json.loads(result.stdout)
