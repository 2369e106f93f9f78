"""The HTML report of one large trace, against HTA's load of it."""

from collections.abc import Iterator

from benchmarks import programs
from benchmarks.bench import Bench
from benchmarks.cases import _page
from benchmarks.report import Row, megabytes, speedup


def run(bench: Bench) -> Iterator[Row]:
    workload = bench.workload()
    warehouse = programs.kept_warehouse(workload.path, "report")
    costs = bench.measure(
        programs.tracewh("report", "-o", "report.html", "-w", warehouse),
        programs.hta(workload.path.parent),
    )
    what = f"The report of {megabytes(workload.json_bytes)}, against HTA's load"
    yield speedup(what, *costs, at_least=7)
    yield from _page.rows("That report", warehouse)
