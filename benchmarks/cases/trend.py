"""`trend` over a hundred runs, against one."""

import shutil
from collections.abc import Iterator
from dataclasses import replace

import tracewh
from benchmarks import BUILD_DIR, REPOSITORY, programs
from benchmarks.bench import Bench
from benchmarks.measure import Command
from benchmarks.report import Row, slowdown


def run(bench: Bench) -> Iterator[Row]:
    commands = [_over(runs) for runs in (100, 1)]
    what = "`trend` over 100 runs of four ranks, against one"
    yield slowdown(f"{what}: with an empty cache", *bench.measure(*commands), at_most=3)
    yield slowdown(f"{what}: again", *bench.measure(*map(programs.again, commands)), at_most=3)


def _over(runs: int) -> Command:
    warehouse = BUILD_DIR / "warehouses" / f"trend{runs}"
    shutil.rmtree(warehouse, ignore_errors=True)
    for night in range(runs):
        example = "balanced" if night < 60 else "slow_kernel_skewed"
        tracewh.ingest(REPOSITORY / "examples" / example, warehouse, run=f"night{night:03}")
    return replace(programs.tracewh("trend", "-w", warehouse), label=f"trend over {runs}")
