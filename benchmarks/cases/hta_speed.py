"""A notebook's start on `tracewh.hta`, against HTA: construction and the six common analyses."""

import sys
from collections.abc import Iterator

from benchmarks import BUILD_DIR, programs
from benchmarks.bench import Bench
from benchmarks.measure import Command, run_once
from benchmarks.report import Row, megabytes, speedup

SIX = """
ranks = sorted(analysis.t.get_ranks())
analysis.get_temporal_breakdown(visualize=False)
analysis.get_gpu_kernel_breakdown(visualize=False)
analysis.get_idle_time_breakdown(ranks, visualize=False)
analysis.get_comm_comp_overlap(visualize=False)
analysis.get_cuda_kernel_launch_stats(ranks, visualize=False)
analysis.get_queue_length_summary(ranks)
"""
_LOAD = """\
import os, sys
os.environ["TRACEWH_CACHE"] = sys.argv[2]
from tracewh.hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
"""


def run(bench: Bench) -> Iterator[Row]:
    workload = bench.workload()
    start = (sys.executable, "-c", _LOAD + SIX, str(workload.path.parent))
    # Each run starts in a new folder, so a relative cache is always empty.
    first = Command("tracewh.hta, first use", (*start, "cache"))
    second = Command("tracewh.hta, second use", (*start, str(BUILD_DIR / "hta-cache")))
    run_once(second)
    cold, warm, theirs = bench.measure(first, second, programs.hta(workload.path.parent, SIX))
    what = f"`tracewh.hta` and six analyses of {megabytes(workload.json_bytes)}, against HTA"
    yield speedup(f"{what}: first use", cold, theirs, at_least=6)
    yield speedup(f"{what}: second use", warm, theirs, at_least=15)
