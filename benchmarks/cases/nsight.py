"""Ingest of a large Nsight export, beside fetching its rows with Python's own SQLite module."""

import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks import BUILD_DIR, programs
from benchmarks.bench import Bench
from benchmarks.measure import Command
from benchmarks.report import Row, peak_memory, slowdown

# Each launch is an op with shapes, a call and a kernel.
LAUNCHES = 1_666_667
_PER_STEP = 5_000
_FETCH = """\
import sqlite3, sys
database = sqlite3.connect(sys.argv[1])
for table in "CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_RUNTIME", "NVTX_EVENTS":
    cursor = database.execute(f"SELECT * FROM {table}")
    while cursor.fetchmany(1000):
        pass
"""
_PID = 1 << 48 | 100 << 24
_AT, _TID = "i * 20000", _PID | 100
_NUMBERS = """cacheConfig launchType registersPerThread gridY gridZ blockY blockZ staticSharedMemory
    dynamicSharedMemory localMemoryPerThread localMemoryTotal sharedMemoryExecuted"""
_NULLS = """rangeId category color endGlobalTid textId uint64Value int64Value doubleValue
    uint32Value int32Value floatValue jsonTextId jsonText binaryData"""
# The columns of Nsight 2025.1, each with its value for the launch i.
_TABLES: dict[str, dict[str, object]] = {
    "CUPTI_ACTIVITY_KIND_KERNEL": {"start": f"{_AT} + 9000", "end": f"{_AT} + 25000 + i % 997"}
    | {"deviceId": 0, "contextId": 1, "greenContextId": 0, "streamId": 7, "globalPid": _PID}
    | dict.fromkeys(("correlationId", "gridId"), "i + 1")
    | dict.fromkeys(("demangledName", "shortName", "mangledName"), "1 + i % 200")
    | dict.fromkeys(_NUMBERS.split(), 1)
    | {"gridX": "1 + i % 200 * 8", "blockX": 128, "graphNodeId": "NULL"}
    | {"sharedMemoryLimitConfig": 0},
    "CUPTI_ACTIVITY_KIND_RUNTIME": {"start": f"{_AT} + 2000", "end": f"{_AT} + 7000 + i % 499"}
    | {"eventClass": 0, "globalTid": _TID, "correlationId": "i + 1", "nameId": 0}
    | {"returnValue": 0, "callchainId": "NULL"},
    "NVTX_EVENTS": {"start": _AT, "end": f"{_AT} + iif(i % {_PER_STEP}, 9000, {_PER_STEP} * 20000)"}
    | {"eventType": 59, "globalTid": _TID, "domainId": 0}
    | {
        "text": f"""iif(i % {_PER_STEP}, printf('aten::op%d, seq = %d, op_id = %d, sizes = '
            || '[[%d, 512], []]', i % 50, i, i, i % 200), 'step ' || (i / {_PER_STEP}))"""
    }
    | dict.fromkeys(_NULLS.split(), "NULL"),
}


def run(bench: Bench) -> Iterator[Row]:
    export = _write(BUILD_DIR / "nsight" / f"{LAUNCHES}.sqlite")
    fetch = Command("sqlite3", (sys.executable, "-c", _FETCH, str(export)))
    ours, theirs = bench.measure(programs.ingest(export), fetch)
    what = f"Ingest of a synthetic Nsight export of {3 * LAUNCHES / 1e6:.0f} million events"
    yield slowdown(f"{what}, against fetching its rows with sqlite3", ours, theirs, at_most=2)
    yield peak_memory(f"{what}, peak memory", ours, under_bytes=1e9)


def _write(path: Path) -> Path:
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    (partial := path.with_suffix(".tmp")).unlink(missing_ok=True)
    counted = f"WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n LIMIT {LAUNCHES})"
    names = ["cudaLaunchKernel_v7000", *(f"void kernel<(int){n}>(float *)" for n in range(200))]
    with closing(sqlite3.connect(partial)) as database, database:
        database.execute("CREATE TABLE StringIds (id INTEGER PRIMARY KEY, value TEXT)")
        database.executemany("INSERT INTO StringIds VALUES (?, ?)", enumerate(names))
        start = "TARGET_INFO_SESSION_START_TIME"
        database.execute(f"CREATE TABLE {start} AS SELECT {175 * 10**16} AS utcEpochNs")
        for table, columns in _TABLES.items():
            values = ", ".join(f"{value} AS [{name}]" for name, value in columns.items())
            database.execute(f"CREATE TABLE {table} AS {counted} SELECT {values} FROM n")
    return partial.rename(path)
