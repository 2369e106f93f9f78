"""What a small rank adds to an export."""

from collections.abc import Iterator

from benchmarks import programs, workloads
from benchmarks.bench import Bench
from benchmarks.cases.many_ranks import FEW, TRACE
from benchmarks.report import Row, slowdown


def run(bench: Bench) -> Iterator[Row]:
    sources = {"ranks": workloads.ranks_of(TRACE, 1, FEW), "whole": workloads.repeated(TRACE, FEW)}
    commands = [
        programs.tracewh("export", "-o", "t.json", "-w", programs.kept_warehouse(each.path, name))
        for name, each in sources.items()
    ]
    what = f"Export of {FEW} small ranks, against one trace of the same bytes"
    yield slowdown(what, *bench.measure(*commands), at_most=3)
