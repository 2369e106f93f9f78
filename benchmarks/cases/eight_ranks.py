"""Ingest of several large ranks, against HTA's load, which then also uses every core."""

from collections.abc import Iterator

from benchmarks import programs, workloads
from benchmarks.bench import Bench
from benchmarks.report import Row, megabytes, speedup

RANKS = 8


def run(bench: Bench) -> Iterator[Row]:
    job = workloads.ranks_of(bench.trace, max(bench.repeat // 5, 1), RANKS)
    costs = bench.measure(programs.ingest(job.path), programs.hta(job.path))
    what = f"Ingest of {RANKS} ranks of {megabytes(job.json_bytes / RANKS)}, against HTA's load"
    yield speedup(what, *costs, at_least=14)
