"""The six common analyses with their ingest, against HTA."""

import sys
from collections.abc import Iterator

from benchmarks import programs
from benchmarks.bench import Bench
from benchmarks.cases.hta_speed import SIX
from benchmarks.measure import Command
from benchmarks.report import Row, megabytes, speedup

_INGEST_AND_SIX = """\
import sys, tracewh
wh = tracewh.ingest(sys.argv[1], "warehouse")
for view in ("temporal_breakdown", "kernel_breakdown", "idle_breakdown", "comm_overlap",
             "launch_delays", "queue_summary"):
    assert wh.view(view).num_rows, view
"""


def run(bench: Bench) -> Iterator[Row]:
    workload = bench.workload()
    six, their_six = bench.measure(
        Command("tracewh, six views", (sys.executable, "-c", _INGEST_AND_SIX, str(workload.path))),
        programs.hta(workload.path.parent, SIX),
    )
    size = megabytes(workload.json_bytes)
    yield speedup(f"Ingest of {size} and six analyses, against HTA's", six, their_six, at_least=10)
