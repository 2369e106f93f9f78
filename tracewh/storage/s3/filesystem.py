"""Let DuckDB read a store through tracewh's client, by ranges, with no extension to download."""

import io
import re
from datetime import UTC, datetime
from typing import Any

from tracewh.errors import StoreError
from tracewh.storage.s3 import patterns
from tracewh.storage.s3.address import S3Path
from tracewh.storage.s3.client import Client, current

# Named after an ingest id, and so never changed.
_DATA_FILE = re.compile(r"/run=[^/]*/rank=\d+/[0-9a-f]{32}\.parquet$")
# The first request brings the size and the footer, and all of a small file.
_TAIL_BYTES = 64 << 10


def read_version(client: Client, path: S3Path, etag: str) -> bytes:
    """Read a small object: the version that was listed if that is at hand, else today's."""
    if (data := client.cache.get((path, etag))) is None:
        data, entry = client.get(path)
        client.cache.keep((path, entry.etag), data)
    return data


class _Object:
    """One version of an object, as a file."""

    def __init__(self, client: Client, path: S3Path) -> None:
        self._client, self._path, self._position = client, path, 0
        cache, self._etag = client.cache, ""
        if listed := cache.listed.get(path):
            self._tail = read_version(client, path, listed)
            self.size = len(self._tail)
        elif tail := cache.get(path):
            self._tail, self.size = tail, cache.sizes[path]
        elif _DATA_FILE.search(path.key):
            tail, entry = client.get(path, f"-{_TAIL_BYTES}")
            self.size = cache.sizes[path] = entry.size
            self._tail = cache.keep(path, tail)
        elif found := client.head(path):
            self._tail, self.size, self._etag = b"", found.size, found.etag
        else:
            raise FileNotFoundError(path)

    def read(self, count: int = -1) -> bytes:
        start, tail_start = self._position, self.size - len(self._tail)
        end = self._position = max(start, self.size if count < 0 else min(start + count, self.size))
        held = self._tail[max(start - tail_start, 0) : max(end - tail_start, 0)]
        if start >= min(end, tail_start):
            return held
        span = f"{start}-{min(end, tail_start) - 1}"
        key, cache = (self._path, self._etag, span), self._client.cache
        data = cache.get(key) or cache.keep(key, self._client.get(self._path, span, self._etag)[0])
        return data + held

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        pass


class _Reader:
    """What DuckDB asks of an fsspec file system."""

    protocol = "s3"
    cachable = False

    def __init__(self) -> None:
        super().__init__()
        self._sizes: dict[str, int] = {}

    @property
    def _client(self) -> Client:
        # A warehouse may stay open while its credentials are renewed.
        return current()

    def glob(self, pattern: str, **_: object) -> list[str]:
        # This is called for each file of a table, even those that a filter then prunes.
        start, is_literal = patterns.split(pattern)
        if is_literal:
            return [start]
        bucket, segments = S3Path(_path(pattern).bucket), _path(pattern).key.split("/")
        keys = self._client.under(bucket, _path(start).key)
        found = {bucket / k: keys[k] for k in keys if patterns.matches(segments, k.split("/"))}
        listed = self._client.cache.listed
        listed |= {path: entry.etag for path, entry in found.items() if path in listed}
        return sorted(map(str, found))

    def open(self, path: str, mode: str = "rb", **_: object) -> _Object:
        if "r" not in mode:
            raise StoreError(f"SQL cannot write to {path}. Write a local file, and upload that.")
        try:
            file = _Object(self._client, _path(path))
        except FileNotFoundError:
            raise StoreError(f"{path} does not exist.") from None
        self._sizes[path] = file.size
        return file

    def size(self, path: str) -> int:
        return self._sizes[path] if path in self._sizes else self.open(path).size

    def modified(self, path: str) -> datetime:
        # It serves only DuckDB's own cache of files, which is off.
        return datetime.now(UTC)

    def isdir(self, path: str) -> bool:
        return False

    def exists(self, path: str) -> bool:
        return self._client.head(_path(path)) is not None

    isfile = exists


def _path(url: str) -> S3Path:
    bucket, _, key = url.removeprefix("s3://").partition("/")
    return S3Path(bucket, key)


def for_duckdb() -> Any:
    from fsspec import AbstractFileSystem

    return type("S3", (_Reader, AbstractFileSystem), {})()
