"""What-if against reality: a job's step time after a change, predicted from the trace before it."""

import json
import logging
import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from statistics import median

import tracewh
from benchmarks import BUILD_DIR, REPOSITORY, BenchmarkError
from benchmarks.bench import Bench
from benchmarks.cases._child import output_of
from benchmarks.report import Row

TOLERANCE = 0.1
_JOB = REPOSITORY / "benchmarks" / "training_job.py"


def run(bench: Bench) -> Iterator[Row]:
    if find_spec("torch") is None:
        raise BenchmarkError("this case records a PyTorch job; run `pip install torch`")
    # Each of these traces would be reported as having no GPU.
    logging.getLogger("tracewh").addHandler(logging.NullHandler())
    BUILD_DIR.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=BUILD_DIR) as scratch:
        output = output_of("The PyTorch job", sys.executable, _JOB, scratch, bench.runs)
        for number, (what, pattern, factor) in enumerate(json.loads(output.splitlines()[-1])):
            before, predicted, measured = [], [], []
            for pair in range(bench.runs):
                first, second = (
                    _load(Path(scratch, f"{number}-{pair}-{side}.json"))
                    for side in ("before", "after")
                )
                for instance, dur_ns in enumerate(_step_times(first)):
                    path = first.critical_path(annotation="ProfilerStep", instance=instance)
                    before.append(dur_ns)
                    predicted.append(path.what_if({pattern: factor}).window_ns)
                measured += _step_times(second)
            ratio = median(predicted) / median(measured)
            yield Row(
                f"{what} (factor {factor:.2f}), from a step of {_median_ms(before)}",
                f"{_median_ms(predicted)} predicted",
                f"{_median_ms(measured)} measured",
                ratio,
                f"within {TOLERANCE:.0%}",
                abs(ratio - 1) <= TOLERANCE,
            )


def _load(trace: Path) -> tracewh.Warehouse:
    return tracewh.ingest(trace, trace.with_suffix(""))


def _step_times(wh: tracewh.Warehouse) -> list[int]:
    return wh.view("steps")["dur_ns"].to_pylist()


def _median_ms(times_ns: list[int]) -> str:
    return f"{median(times_ns) / 1e6:.1f} ms"
