"""What an answer costs: the diagnosis, a view, a diff and `materialize`, against HTA's load."""

import sys
from collections.abc import Iterator

from benchmarks import programs
from benchmarks.bench import Bench
from benchmarks.measure import Command, run_once
from benchmarks.report import Row, megabytes, peak_memory, speedup

# A copy has no materialized files, and making it takes a few hundredths of a second.
_ON_A_COPY = """\
import os, shutil, sys
shutil.copytree(sys.argv[1], "warehouse")
os.execv(sys.argv[2], sys.argv[2:])
"""


def run(bench: Bench) -> Iterator[Row]:
    workload = bench.workload()
    one, two = (programs.kept_warehouse(workload.path, name) for name in ("one_run", "two_runs"))
    run_once(programs.tracewh("ingest", workload.path, "--run", "other", "-w", two))
    [name] = (folder.name.removeprefix("run=") for folder in (one / "ranks").iterdir())
    show = programs.tracewh("show", "temporal_breakdown", "-w", one)
    materialize = programs.tracewh("materialize", "-w", "warehouse").argv
    asked = {
        "`analyze`, ingest included": (programs.tracewh("analyze", workload.path), 12),
        "`analyze` again": (programs.again(programs.tracewh("analyze", "-w", one)), 50),
        "`show temporal_breakdown`": (show, 150),
        "`show temporal_breakdown` again": (programs.again(show), 150),
        "`diff` of two such runs": (programs.tracewh("diff", name, "other", "-w", two), 20),
        "`materialize`": (
            Command("materialize", (sys.executable, "-c", _ON_A_COPY, str(one), *materialize)),
            4,
        ),
    }
    load, *costs = bench.measure(
        programs.hta(workload.path.parent), *(command for command, _ in asked.values())
    )
    size = megabytes(workload.json_bytes)
    for (what, (_, target)), cost in zip(asked.items(), costs, strict=True):
        yield speedup(f"{what}, against HTA's load of {size}", cost, load, at_least=target)
    yield peak_memory("`analyze`, ingest included, peak memory", costs[0], under_bytes=1e9)
