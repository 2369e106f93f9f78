"""What a GB of JSON and a rank each cost to ingest, to store and to materialize."""

import shutil
from collections.abc import Iterator
from pathlib import Path

import tracewh
from benchmarks import programs, workloads
from benchmarks.bench import Bench
from benchmarks.cases.many_ranks import FEW, TRACE
from benchmarks.measure import Cost, bytes_in, run_once
from benchmarks.report import Row, megabytes


def run(bench: Bench) -> Iterator[Row]:
    large, small = bench.workload(), workloads.ranks_of(TRACE, 1, FEW)
    for unit, count, workload in (
        ("a GB of JSON", large.json_bytes / 1e9, large),
        (f"a rank of {megabytes(small.json_bytes / FEW)}", FEW, small),
    ):
        [ingest] = bench.measure(programs.ingest(workload.path, "--jobs", "1"))
        warehouse = programs.kept_warehouse(workload.path, "sizing")
        tables = bytes_in(warehouse) - (warehouse / "catalog.duckdb").stat().st_size
        yield _cost(f"Ingest on one core, {unit}", ingest, count)
        yield Row(f"Tables, {unit}", f"{tables / count / 1e6:.2f} MB")
        yield _cost(f"Materialize, {unit}", _materialize(warehouse, bench.runs), count)
        yield Row(f"Its files, {unit}", f"{bytes_in(warehouse / 'analyses') / count / 1e6:.2f} MB")
        calls = tracewh.open(warehouse).sql("SELECT count(*) FROM collectives")[0][0].as_py()
        yield Row(f"Collective calls, {unit}", f"{calls / count:,.0f}")


def _materialize(warehouse: Path, runs: int) -> Cost:
    costs = []
    for _ in range(runs):
        shutil.rmtree(warehouse / "analyses", ignore_errors=True)
        costs.append(run_once(programs.tracewh("materialize", "-w", warehouse)))
    return sorted(costs, key=lambda cost: cost.cpu_s)[runs // 2]


def _cost(what: str, cost: Cost, count: float) -> Row:
    return Row(what, f"{cost.cpu_s / count:.3g} s CPU; peak {megabytes(cost.peak_bytes)}")
