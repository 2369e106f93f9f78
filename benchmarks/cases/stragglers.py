"""How `stragglers` grows with the number of ranks, on synthetic runs."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import tracewh
from benchmarks import BUILD_DIR, BenchmarkError, programs, simulate
from benchmarks.bench import Bench
from benchmarks.measure import Command
from benchmarks.report import Row, slowdown

FEW, MANY = 64, 512
JOB = simulate.Job(
    tensor_parallel=4,
    steps=8,
    layers=4,
    has_seq=False,
    faults=[simulate.Fault(5, simulate.GEMM, 1.6)],
    skews_ns={3: 5_000_000},
)


def run(bench: Bench) -> Iterator[Row]:
    BUILD_DIR.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=BUILD_DIR) as scratch:
        few, many = bench.measure(*(_ask(ranks, Path(scratch)) for ranks in (FEW, MANY)))
    yield slowdown(f"`stragglers` on {MANY} synthetic ranks, against {FEW}", many, few, at_most=12)
    yield Row(
        f"Its memory on {MANY} ranks",
        f"{many.peak_bytes / 1e6:,.0f} MB",
        target="under 2 GB",
        met=many.peak_bytes < 2e9,
    )


def _ask(ranks: int, scratch: Path) -> Command:
    traces = simulate.write(replace(JOB, ranks=ranks), scratch / f"job-{ranks}")
    wh = tracewh.ingest(traces, scratch / f"warehouse-{ranks}")
    named = wh.sql("SELECT rank FROM stragglers WHERE is_straggler")["rank"].to_pylist()
    if named != [fault.rank for fault in JOB.faults]:
        raise BenchmarkError(f"of {ranks} ranks, `stragglers` names the wrong ones: {named}")
    command = programs.tracewh("show", "stragglers", "-w", wh.path)
    return replace(command, label=f"stragglers, {ranks} ranks")
