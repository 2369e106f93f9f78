"""Small results of built-in SQL, kept on disk so that a question asked again scans no events.

Each is named by a hash of all that it depends on: the ranks' ingests, the SQL, and the versions of
tracewh and DuckDB. So none is ever out of date; it is only no longer asked for. They lie in the
user's cache, as a warehouse may be read-only, remote, or someone else's.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

import duckdb
import pyarrow as pa
import xxhash

from tracewh import __version__
from tracewh.query.definition import Definition
from tracewh.query.tables import TAGS_TABLE
from tracewh.storage import atomic, layout
from tracewh.storage.layout import RankKey, Root

MAX_BYTES = 8 << 20
MAX_TOTAL_BYTES = 1 << 30
WRITES_PER_SWEEP = 200
_CHECKSUM_BYTES = 8


class Summary:
    """One result's place. A cache that cannot be read or written only makes it absent."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def read(self) -> pa.Table | None:
        with suppress(OSError):
            content = pa.py_buffer(self._path.read_bytes())
            rows = content[_CHECKSUM_BYTES:]
            if content[:_CHECKSUM_BYTES].to_pybytes() == xxhash.xxh3_64_digest(rows):
                return pa.ipc.open_stream(rows).read_all()
        return None

    def write(self, rows: pa.Table, behind: Iterable[Definition]) -> None:
        """Tags change with no ingest, and a warehouse's own SQL may read anything."""
        is_fixed = all(d.is_builtin and TAGS_TABLE not in d.uses.relations for d in behind)
        if rows.nbytes > MAX_BYTES or not is_fixed:
            return
        content = _as_bytes(rows)
        with suppress(OSError):
            if int(self._path.name, 16) % WRITES_PER_SWEEP == 0:
                _make_room()
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            with atomic.replacing(self._path) as file:
                file.write(xxhash.xxh3_64_digest(content))
                file.write(content)


def summary_of(root: Root, snapshot: Mapping[RankKey, str], *asked: object) -> Summary | None:
    """`asked` is all else that the rows depend on. Only results on one run have a place."""
    if len(runs := {key.run for key in snapshot}) != 1:
        return None
    versions = __version__, duckdb.__version__
    parts = json.dumps([versions, [*snapshot.items()], asked], default=_as_json)
    with suppress(OSError):
        return Summary(_folder(root, *runs) / _hash(parts.encode()))
    return None


def drop(root: Root, run: str) -> None:
    with suppress(OSError):
        shutil.rmtree(_folder(root, run))


def _home() -> Path:
    return layout.cache_folder() / "summaries"


def _folder(root: Root, run: str) -> Path:
    return _home() / _hash(json.dumps([str(root), run]).encode())


def _hash(content: bytes | pa.Buffer) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()


def _as_json(value: object) -> object:
    if isinstance(value, pa.Table):
        return _hash(_as_bytes(value))
    # Any other is NumPy's, whose text would leave out the middle of a long array.
    return value.tolist()  # type: ignore[attr-defined]


def _as_bytes(rows: pa.Table) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as writer:
        writer.write_table(rows)
    return sink.getvalue()


def _make_room() -> None:
    """Remove the oldest. Another process may be at it too."""
    with suppress(OSError):
        files = {file: file.stat() for file in _home().glob("*/*")}
        total = 0
        for file in sorted(files, key=lambda file: -files[file].st_mtime_ns):
            # A file takes a block, however small it is.
            if (total := total + max(files[file].st_size, 4096)) > MAX_TOTAL_BYTES:
                file.unlink()
        for folder in set(_home().iterdir()) - {file.parent for file in files}:
            folder.rmdir()
