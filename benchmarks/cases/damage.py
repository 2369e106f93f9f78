"""What damaged and oversized input costs."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import repeat
from pathlib import Path

from isal import igzip

from benchmarks import BUILD_DIR, programs
from benchmarks.bench import Bench
from benchmarks.report import Row, megabytes, peak_memory, slowdown

_ENTRY = b'{"ph": "X", "cat": "cpu_op", "name": "op", "pid": 1, "tid": 1, "ts": 1, "dur": 1}'
_MIB = 1 << 20


def run(bench: Bench) -> Iterator[Row]:
    workload = bench.workload(1)
    text = igzip.decompress(workload.path.read_bytes())
    name = text.index(b'"name": "', len(text) // 2) + len(b'"name": "')
    clean = _write("clean", [text])
    bad = _write("bad_entry", [text[:name], b'say "hi" ', text[name:]])
    yield slowdown(
        f"Ingest of {megabytes(len(text))} with one invalid entry, against none",
        *bench.measure(programs.ingest(bad), programs.ingest(clean)),
        at_most=1.5,
    )

    start = b'{"traceEvents": [' + _ENTRY + b","
    blanks = _write("blanks", [start, *repeat(b" " * _MIB, 4096), _ENTRY, b"]}"])
    huge = _write("huge_entry", [start, b'{"name": "', *repeat(b"x" * _MIB, 2048), b'"}]}'])
    deep = _write("deep_entry", [start, b'{"args": ', *repeat(b"[" * _MIB, 2048)])
    for what, command in (
        ("4 GiB of blanks between entries, skipped", programs.ingest(blanks)),
        ("An entry of 2 GiB, refused", replace(programs.ingest(huge), status=1)),
        ("2 GiB of opening brackets, refused", replace(programs.ingest(deep), status=1)),
    ):
        [cost] = bench.measure(command)
        yield peak_memory(f"{what} in {cost.wall_s:.1f} s", cost, under_bytes=1.5e9)


def _write(name: str, pieces: Iterable[bytes]) -> Path:
    path = BUILD_DIR / "damage" / f"{name}.json.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    with igzip.open(path, "wb") as file:
        file.writelines(pieces)
    return path
