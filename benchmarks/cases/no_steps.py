"""A long synthetic trace in which nothing repeats, so that all of it is diagnosed as one step."""

import json
import random
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import BUILD_DIR, programs
from benchmarks.bench import Bench
from benchmarks.measure import Command, run_once
from benchmarks.report import Row, peak_memory, slowdown
from tracewh.analysis.diagnosis.ranks import MAX_EVENTS

ENTRIES = 5_000_000
# Of an op's entries, all but the allocation count toward the limit of a replay.
_PER_OP, _TIMED_PER_OP = 4, 3
_REPLAYED = MAX_EVENTS // _TIMED_PER_OP * _PER_OP
_NO_STEPS = "SELECT if(count(*) = 0, 1, error('it has steps')) FROM steps"


def run(bench: Bench) -> Iterator[Row]:
    large, replayed = _warehouse(ENTRIES), _warehouse(_REPLAYED)
    whole, tenth, longest, capped = bench.measure(
        _report(large),
        _report(_warehouse(ENTRIES // 10)),
        _report(replayed),
        _report(large, "--memory", "1GB"),
    )
    what = f"The report of {ENTRIES:,} entries with no steps"
    yield slowdown(f"{what}, against a tenth of it", whole, tenth, at_most=12)
    yield peak_memory(f"{what}, peak memory", whole, under_bytes=2e9)
    yield peak_memory(f"With `--memory 1GB`, in {capped.wall_s:.0f} s", capped, under_bytes=1e9)
    what = f"Of the longest that is replayed, {_REPLAYED:,} entries, in {longest.wall_s:.0f} s"
    yield peak_memory(what, longest, under_bytes=2e9)


def _report(warehouse: Path, *options: str) -> Command:
    command = programs.tracewh("report", "-o", "report.html", "-w", warehouse, *options)
    return replace(command, label=" ".join(("report of", warehouse.name, *options)))


def _warehouse(entries: int) -> Path:
    if not (path := BUILD_DIR / "no_steps" / f"no_steps{entries}.json").exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with (unfinished := path.with_suffix(".tmp")).open("w") as file:
            for number, entry in enumerate(_entries(entries // _PER_OP)):
                file.write(("," if number else "[") + json.dumps(entry))
            file.write("]")
        unfinished.replace(path)
    warehouse = programs.kept_warehouse(path, path.stem)
    run_once(programs.tracewh("sql", _NO_STEPS, "-w", warehouse))
    return warehouse


def _entries(ops: int) -> Iterator[dict[str, object]]:
    """Each op, one of 300 at random, allocates memory and launches a kernel."""
    chance, at = random.Random(0), 10
    host, stream = {"ph": "X", "pid": 9, "tid": 9}, {"ph": "X", "pid": 0, "tid": 7}
    for number in range(1, ops + 1):
        kind, dur = chance.randrange(300), chance.randrange(3, 30)
        op = {"cat": "cpu_op", "name": f"aten::op{kind}", "ts": at, "dur": 8}
        yield host | op | {"args": {"Sequence number": number, "Fwd thread id": 0}}
        block = {"Addr": number // 2, "Bytes": -512 if number % 2 else 512, "Device Type": 1}
        yield host | {"ph": "i", "name": "[memory]", "ts": at + 1, "args": block}
        call = {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "ts": at + 2, "dur": 4}
        yield host | call | {"args": {"correlation": number}}
        work = {"cat": "kernel", "name": f"elementwise_kernel_{kind}", "ts": at + 7, "dur": dur}
        yield stream | work | {"args": {"correlation": number, "device": 0, "stream": 7}}
        at += dur + 9
