"""Stream a file's content, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import json
import lzma
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import xxhash
from isal import igzip, isal_zlib

from tracewh.errors import BadTrace

_GZIP = b"\x1f\x8b"
_OPENERS: dict[bytes, Callable[[BinaryIO], Any]] = {
    _GZIP: igzip.open,
    b"\x28\xb5\x2f\xfd": lambda raw: pa.CompressedInputStream(raw, "zstd"),
    # Parallel zstd starts with a skippable frame.
    b"\x50\x2a\x4d\x18": lambda raw: pa.CompressedInputStream(raw, "zstd"),
    b"BZh": bz2.open,
    b"\xfd7zXZ\x00": lzma.open,
}
_DAMAGE: tuple[Any, ...] = (
    EOFError,
    OSError,
    zlib.error,
    isal_zlib.error,
    lzma.LZMAError,
)


class Content:
    """The uncompressed bytes of a file. The attributes are final once they have all been read."""

    def __init__(self, path: Path, progress: Callable[[int], None] | None = None) -> None:
        self.path = path
        self.size = 0
        self.cut_short = False
        self.corruption: str | None = None
        self._hash = xxhash.xxh3_128()
        self._progress = progress
        self._reported = 0

    @property
    def digest(self) -> str:
        return self._hash.hexdigest()

    def blocks(self, size: int) -> Iterator[bytes]:
        try:
            for block in self._inflate(size):
                self.size += len(block)
                self._hash.update(block)
                yield block
        except OSError as error:
            raise BadTrace(f"cannot be read: {error.strerror or error}.") from error

    def _inflate(self, size: int) -> Iterator[bytes]:
        with self.path.open("rb") as raw:
            magic = raw.peek(8)
            opener = next((o for start, o in _OPENERS.items() if magic.startswith(start)), None)
            stream = opener(raw) if opener else raw
            try:
                while block := stream.read(size):
                    self._report(raw.tell())
                    yield block
                return
            except _DAMAGE:
                if opener is None:
                    raise
        yield from self._salvage(gzip.open if magic.startswith(_GZIP) else opener, size)

    def _salvage(self, opener: Callable[[BinaryIO], Any], size: int) -> Iterator[bytes]:
        """A failed read drops what it had inflated, so approach the damage again in small reads."""
        saved = bytearray()
        with self.path.open("rb") as raw:
            try:
                stream, skip = opener(raw), self.size
                while skip and (block := stream.read(min(skip, 1 << 22))):
                    skip -= len(block)
                read = getattr(stream, "read1", stream.read)
                while block := read(64):
                    saved += block
                    if len(saved) >= size:
                        yield bytes(saved)
                        saved.clear()
            except _DAMAGE as error:
                if isinstance(error, EOFError) or "truncated" in str(error).lower():
                    self.cut_short = True
                else:
                    self.corruption = str(error)
        if saved:
            yield bytes(saved)

    def _report(self, position: int) -> None:
        if self._progress:
            self._progress(position - self._reported)
        self._reported = position


def as_utf8(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Drop a byte order mark, and convert UTF-16 or UTF-32."""
    first = b""
    while len(first) < 4 and (block := next(blocks, b"")):
        first += block
    encoding = json.detect_encoding(first)
    if encoding.startswith("utf-8"):
        yield first.removeprefix(codecs.BOM_UTF8)
        yield from blocks
    else:
        for text in codecs.iterdecode(chain([first], blocks), encoding, errors="replace"):
            yield text.encode()


def digest_of(path: Path, limit: int | None = None) -> str:
    """Return the hash of a file's content, or of its first `limit` bytes."""
    content, prefix = Content(path), xxhash.xxh3_128()
    for block in content.blocks(1 << 22):
        if limit is not None and content.size >= limit:
            prefix.update(block[: len(block) - (content.size - limit)])
            break
        prefix.update(block)
    return prefix.hexdigest()
