"""The views that lead back to the model, on a trace of a million events with Python frames."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import tracewh
from benchmarks import BUILD_DIR, REPOSITORY, programs, workloads
from benchmarks.bench import Bench
from benchmarks.measure import Command
from benchmarks.report import Row, peak_memory, slowdown, speedup
from tracewh.query.library import Library

AS_FAST = 20
TOPICS = ("model", "memory", "roofline", "utilization")
# A GPU trace with frames and checkpointing is not ours to ship; the example has no GPU.
_WITH_GPU = REPOSITORY.parent / "shared" / "traces" / "public" / "mi300_resnet_checkpoint"
TRACE = min(_WITH_GPU.glob("*.gz"), default=REPOSITORY / "examples/transformer/trace.json.gz")


def run(bench: Bench) -> Iterator[Row]:
    entries = _ingested(TRACE, "one").sql("SELECT entries FROM ranks")[0][0].as_py()
    times = -(-1_000_000 // entries)
    small, large = (workloads.repeated(TRACE, count).path for count in (times, 10 * times))
    warehouses = _ingested(small, "small").path, _ingested(large, "large").path
    [load] = bench.measure(programs.hta(small.parent))
    for entry in Library().describe():
        is_wanted = entry.topic in TOPICS or entry.name == "key_averages"
        if is_wanted and entry.kind == "view" and entry.columns[0].name == "run":
            first, second = bench.measure(*(_ask(entry.name, path) for path in warehouses))
            yield speedup(f"`{entry.name}`, against HTA's load", first, load, at_least=AS_FAST)
            yield slowdown(f"`{entry.name}`, at ten times the size", second, first, at_most=15)
            yield peak_memory(f"`{entry.name}`, its memory there", second, under_bytes=2e9)
    [page] = bench.measure(programs.tracewh("report", "-o", "report.html", "-w", warehouses[1]))
    yield peak_memory("The report, its memory there", page, under_bytes=2e9)


def _ingested(trace: Path, name: str) -> tracewh.Warehouse:
    shutil.rmtree(BUILD_DIR / "model_views" / name, ignore_errors=True)
    return tracewh.ingest(trace, BUILD_DIR / "model_views" / name)


def _ask(view: str, warehouse: Path) -> Command:
    return replace(
        programs.tracewh("show", view, "-w", warehouse), label=f"{view}, {warehouse.name}"
    )
