"""Large traces made by repeating a real one in time, cached on disk."""

import hashlib
import os
import re
import tempfile
from dataclasses import dataclass
from pathlib import Path

from isal import igzip, igzip_threaded

from benchmarks import BUILD_DIR, BenchmarkError, template

_GZIP_MAGIC = b"\x1f\x8b"
_DISTRIBUTED = re.compile(rb'"distributedInfo"\s*:\s*\{')
_RANK = re.compile(rb'("distributedInfo"\s*:\s*\{[^{}]*?"rank"\s*:\s*)-?\d+')


@dataclass(frozen=True)
class Workload:
    """A folder of gzipped traces, or one that is alone in its folder, as HTA loads folders."""

    path: Path
    json_bytes: int


def repeated(
    source: Path, times: int, *, rank: int | None = None, cache: Path = BUILD_DIR / "workloads"
) -> Workload:
    """`source` repeated `times` times, from the cache if it has been made before."""
    key = hashlib.sha256(source.read_bytes())
    # The code is an input too, so that a change to it never meets a stale workload.
    for module in (__file__, template.__file__):
        key.update(Path(module).read_bytes())
    label = f"x{times}" if rank is None else f"x{times}-rank{rank}"
    path = cache / f"{label}-{key.hexdigest()[:12]}" / f"{label}.json.gz"
    size_file = path.with_name("size.txt")
    if not (path.exists() and size_file.exists()):
        path.parent.mkdir(parents=True, exist_ok=True)
        size_file.write_text(str(write_repeated(source, path, times, rank=rank)))
    return Workload(path, int(size_file.read_text()))


def ranks_of(source: Path, times: int, ranks: int) -> Workload:
    """A folder of `ranks` files, each `source` repeated `times` times under a rank of its own."""
    first = repeated(source, times, rank=0)
    folder = first.path.parent.with_name(f"{first.path.parent.name}-of-{ranks}")
    if not folder.exists():
        unfinished = Path(tempfile.mkdtemp(dir=folder.parent))
        for rank in range(ranks):
            write_repeated(source, unfinished / f"rank{rank}.json.gz", times, rank=rank)
        unfinished.rename(folder)
    return Workload(folder, ranks * first.json_bytes)


def write_repeated(source: Path, target: Path, times: int, *, rank: int | None = None) -> int:
    """Writes `source` `times` times over to `target`, gzipped. Returns the size of the JSON."""
    if times < 1:
        raise ValueError(f"times must be at least 1, not {times}")
    try:
        trace = template.Template(_read(source))
    except (BenchmarkError, OSError, EOFError) as error:
        raise BenchmarkError(f"cannot repeat {source}: {error}") from error
    head, tail = trace.head, trace.tail
    if rank is not None:
        head, tail = _with_rank(head, tail, rank)

    unfinished = target.with_name(f"{target.name}.{os.getpid()}.tmp")
    try:
        with igzip_threaded.open(unfinished, "wb", compresslevel=2, threads=1) as out:
            size = out.write(head)
            size += sum(out.write(copy) for copy in trace.copies(times))
            size += out.write(tail)
        unfinished.replace(target)
    finally:
        unfinished.unlink(missing_ok=True)
    return int(size)


def _read(source: Path) -> bytes:
    data = source.read_bytes()
    return igzip.decompress(data) if data.startswith(_GZIP_MAGIC) else data


def _with_rank(head: bytes, tail: bytes, rank: int) -> tuple[bytes, bytes]:
    if head.strip() == b"[":
        head, tail = b'{"traceEvents": [', tail + b"}"
    if not _DISTRIBUTED.search(head + tail):
        return head.replace(b"{", b'{\n  "distributedInfo": {"rank": %d},' % rank, 1), tail
    # Some writers put distributedInfo after the events.
    return _set_rank(head, rank), _set_rank(tail, rank)


def _set_rank(text: bytes, rank: int) -> bytes:
    if _RANK.search(text):
        return _RANK.sub(rb"\g<1>%d" % rank, text, count=1)
    if not (info := _DISTRIBUTED.search(text)):
        return text
    rest = text[info.end() :]
    comma = b"" if rest.lstrip().startswith(b"}") else b", "
    return text[: info.end()] + b'"rank": %d' % rank + comma + rest
