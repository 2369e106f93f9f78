"""Warehouses in the user's cache folder, one for each set of traces, keyed by their content."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import xxhash

from tracewh.api.loading import ingest_files
from tracewh.api.warehouse import Warehouse
from tracewh.errors import TracewhError, log, os_errors
from tracewh.storage import atomic, layout

RUN = "trace"
DEFAULT_LIMIT_GB = 20
# Written last, and touched at each use: which of the files each rank came from.
_INDEX = "files.json"


def warehouse_for(
    files: Sequence[Path], ranks: Sequence[int] | None
) -> tuple[Warehouse, dict[int, str]]:
    """Return a warehouse that holds the files as one run, and the file of each rank."""
    limit_bytes = _limit_bytes()
    root = layout.cache_folder() / "hta" / _key(files, ranks)
    try:
        places = json.loads((root / _INDEX).read_text())
    except (OSError, ValueError):
        places = _ingest(files, ranks, root)
        _evict(root, limit_bytes)
    with suppress(OSError):
        os.utime(root / _INDEX)
    warehouse = Warehouse(root)
    query = "SELECT unnest(warnings) FROM ranks ORDER BY rank"
    for warning in warehouse.sql(query)[0].to_pylist():
        log.warning("%s", warning)
    return warehouse, {rank: str(files[place]) for rank, place in sorted(places)}


def _key(files: Sequence[Path], ranks: Sequence[int] | None) -> str:
    from tracewh.formats import READER_VERSION

    # Where no rank is given, a file's name may be what states it.
    claims: Sequence[object] = [file.name for file in files] if ranks is None else ranks
    key = xxhash.xxh3_128(repr((READER_VERSION, claims)).encode())
    for file in files:
        with os_errors(f"{file} cannot be read"), file.open("rb") as stream:
            while block := stream.read(1 << 22):
                key.update(block)
            key.update(b"\0%d" % stream.tell())
    return key.hexdigest()


def _ingest(files: Sequence[Path], ranks: Sequence[int] | None, root: Path) -> list[list[int]]:
    outcomes = ingest_files(files, root, run=RUN, ranks=ranks)
    places = [[o.rank, n] for n, o in enumerate(outcomes) if o.run == RUN and o.rank is not None]
    errors = [outcome.error for outcome in outcomes if outcome.error]
    # A folder may hold other JSON beside the traces; a rank that was asked for must load.
    if not places or (errors and ranks):
        raise TracewhError("\n".join(errors))
    for outcome in outcomes:
        if outcome.run != RUN:
            log.warning("%s", outcome.error or f"{outcome.source} repeats a rank, so it is unused.")
    with atomic.replacing(root / _INDEX) as index:
        index.write(json.dumps(places).encode())
    return places


def _limit_bytes() -> float:
    given = os.environ.get("TRACEWH_CACHE_GB") or DEFAULT_LIMIT_GB
    try:
        return float(given) * 1e9
    except ValueError:
        raise TracewhError(f"TRACEWH_CACHE_GB is {given!r}, which is not a number.") from None


def _evict(newest: Path, limit_bytes: float) -> None:
    """Remove the least recently used warehouses until the rest fit."""
    entries = []
    for index in newest.parent.glob(f"*/{_INDEX}"):
        # Another process may be evicting too.
        with suppress(OSError):
            size = sum(file.stat().st_size for file in index.parent.rglob("*") if file.is_file())
            entries.append((index.stat().st_mtime_ns, size, index))
    total = sum(size for _, size, _ in entries)
    for _, size, index in sorted(entries):
        if total > limit_bytes and index.parent != newest:
            index.unlink(missing_ok=True)
            shutil.rmtree(index.parent, ignore_errors=True)
            total -= size
