"""The fixed cost of `analyze`, on a small trace that is already stored."""

import sys
from collections.abc import Iterator

from benchmarks import REPOSITORY, programs
from benchmarks.bench import Bench
from benchmarks.measure import Command
from benchmarks.report import Row, slowdown

_REAL = REPOSITORY.parent / "shared" / "traces" / "public" / "h100_bert"
TRACE = min(_REAL.glob("*.gz"), default=min(REPOSITORY.glob("examples/balanced/*.json*")))


def run(bench: Bench) -> Iterator[Row]:
    analyze = programs.tracewh("analyze", "-w", programs.kept_warehouse(TRACE, "small_trace"))
    imports = Command("the imports", (sys.executable, "-c", "import duckdb, pyarrow"))
    first, again, least = bench.measure(analyze, programs.again(analyze), imports)
    against = "against importing duckdb and pyarrow"
    yield slowdown(
        f"The first `analyze` of a stored small trace, {against}", first, least, at_most=4
    )
    yield slowdown(f"`analyze` again, {against}", again, least, at_most=4)
