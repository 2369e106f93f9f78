"""Ingest of a trace ten times the usual workload: memory stays bounded, and time linear."""

from collections.abc import Iterator

from benchmarks import programs
from benchmarks.bench import Bench
from benchmarks.report import Row, megabytes, peak_memory, slowdown


def run(bench: Bench) -> Iterator[Row]:
    large, tenth = bench.workload(10 * bench.repeat), bench.workload()
    costs = bench.measure(programs.ingest(large.path), programs.ingest(tenth.path))
    what = f"Ingest of {megabytes(large.json_bytes)} of JSON"
    yield slowdown(f"{what}, against a tenth of it", *costs, at_most=12)
    yield peak_memory(f"{what}, peak memory", costs[0], under_bytes=1.5e9)
    cap = ("--memory", "1GB")
    [cost] = bench.measure(programs.tracewh("analyze", large.path, "-w", "warehouse", *cap))
    what = f"Its ingest and `analyze` with `--memory 1GB`, in {cost.wall_s:.0f} s"
    yield peak_memory(what, cost, under_bytes=1e9)
