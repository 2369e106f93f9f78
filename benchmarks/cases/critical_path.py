"""The critical path of one step, against HTA's. Both have the trace loaded already."""

import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import BUILD_DIR, programs
from benchmarks.bench import Bench
from benchmarks.cases._child import output_of
from benchmarks.report import Row

LONGER = 10

_TIMER = """\
import json, sys, time
source, runs = sys.argv[1], int(sys.argv[2])
def timed(work):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times
"""

_HTA = """\
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=source)
[rank] = analysis.t.traces
def find():
    _, found = analysis.critical_path_analysis(rank, "ProfilerStep", 0)
    assert found, "HTA found no path"
print(json.dumps({"path": timed(find)}))
"""

# A copy in the middle, so that the step has the long trace on both sides of it.
_OURS = """\
import tracewh
wh, copies = tracewh.open(source), int(sys.argv[3])
instance = wh.view("steps").num_rows // copies * (copies // 2)
def find():
    path = wh.critical_path(annotation="ProfilerStep", instance=instance)
    path.segments()
    return path
times = {"path": timed(find)}
path = find()
times["what_if"] = timed(lambda: path.what_if({"aten::|gemm": 0.5}).segments())
print(json.dumps(times))
"""


def run(bench: Bench) -> Iterator[Row]:
    short, long = _ours(bench, 1), _ours(bench, LONGER)
    hta = _times("HTA's path", programs.hta_python(), _HTA, bench.workload(1).path.parent, bench)
    path_s, long_s, what_if_s, hta_s = map(
        statistics.median, (short["path"], long["path"], short["what_if"], hta["path"])
    )
    yield _faster("Critical path of one step, against HTA's", path_s, hta_s, at_least=5)
    yield Row(
        "The same, first call in a process",
        _seconds(short["path"][0]),
        _seconds(hta["path"][0]),
        hta["path"][0] / short["path"][0],
    )
    yield Row(
        f"That step in a trace {LONGER} times as long",
        _seconds(long_s),
        _seconds(path_s),
        long_s / path_s,
        "at most 2x as long",
        long_s <= 2 * path_s,
    )
    yield _faster("A what-if on that step, against HTA's path", what_if_s, hta_s, at_least=5)


def _ours(bench: Bench, copies: int) -> dict[str, list[float]]:
    trace = bench.workload(copies).path
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=BUILD_DIR) as scratch:
        warehouse = Path(scratch, "warehouse")
        output_of("tracewh ingest", *programs.tracewh("ingest", trace, "-w", warehouse).argv)
        return _times("tracewh's path", sys.executable, _OURS, warehouse, bench, copies)


def _times(
    label: str, python: str, code: str, source: Path, bench: Bench, *more: object
) -> dict[str, list[float]]:
    output = output_of(label, python, "-c", _TIMER + code, source, bench.runs, *more)
    return json.loads(output.splitlines()[-1])


def _faster(what: str, ours_s: float, baseline_s: float, *, at_least: float) -> Row:
    ratio, target = baseline_s / ours_s, f"at least {at_least:g}x as fast"
    return Row(what, _seconds(ours_s), _seconds(baseline_s), ratio, target, ratio >= at_least)


def _seconds(seconds: float) -> str:
    return f"{seconds:.3f} s"
