"""Ingest of one large trace into an empty warehouse, against HTA's load of it."""

from collections.abc import Iterator

from benchmarks import programs
from benchmarks.bench import Bench
from benchmarks.report import Row, megabytes, peak_memory, speedup


def run(bench: Bench) -> Iterator[Row]:
    workload = bench.workload()
    ingest, load = bench.measure(
        programs.ingest(workload.path),
        programs.hta(workload.path.parent),
    )
    what = f"Ingest of {megabytes(workload.json_bytes)} of JSON"
    yield speedup(f"{what}, against HTA's load", ingest, load, at_least=25)
    yield peak_memory(f"{what}, peak memory", ingest, under_bytes=600e6)
