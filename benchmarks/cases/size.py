"""The warehouse of the trace, unrepeated, against its gzipped JSON."""

import gzip
from collections.abc import Iterator

from benchmarks import programs
from benchmarks.bench import Bench
from benchmarks.measure import bytes_in
from benchmarks.report import Row


def run(bench: Bench) -> Iterator[Row]:
    data = bench.trace.read_bytes()
    gzipped = len(data if data.startswith(b"\x1f\x8b") else gzip.compress(data))
    warehouse = programs.kept_warehouse(bench.trace, "size")
    stored = bytes_in(warehouse)
    yield Row(
        "The whole warehouse of the trace, against its gzipped JSON",
        f"{stored:,} bytes",
        f"{gzipped:,} bytes",
        stored / gzipped,
        "at most 0.7x the size",
        stored <= 0.7 * gzipped,
    )
