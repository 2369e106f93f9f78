"""The HTML report of one large trace, against that trace's ingest."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import BUILD_DIR, programs
from benchmarks.bench import Bench
from benchmarks.cases._child import output_of
from benchmarks.report import Row, megabytes, slowdown


def run(bench: Bench) -> Iterator[Row]:
    workload = bench.workload()
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=BUILD_DIR) as scratch:
        warehouse, page = Path(scratch, "warehouse"), Path(scratch, "report.html")
        ingest = programs.tracewh("ingest", workload.path, "-w", warehouse)
        output_of("tracewh ingest", *ingest.argv)
        costs = bench.measure(
            programs.tracewh("report", "-o", page, "-w", warehouse), programs.ingest(workload.path)
        )
        size = page.stat().st_size
    what = f"Report ({megabytes(size)}) of {megabytes(workload.json_bytes)} of JSON"
    yield slowdown(f"{what}, against its ingest", *costs, at_most=2)
