"""Stream a file's content, whatever its compression and encoding."""

import bz2
import codecs
import gzip
import json
import lzma
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import xxhash
from isal import igzip, isal_zlib
from pyarrow import CompressedInputStream

from tracewh.errors import BadTrace

# How much of a file's start tells what it is.
PEEK_BYTES = 1 << 16
_DAMAGE: tuple[Any, ...] = (EOFError, OSError, zlib.error, isal_zlib.error, lzma.LZMAError)


class Packing(NamedTuple):
    """A compression or an archive. Only one with a suffix and an opener can be read."""

    name: str
    magic: bytes
    suffix: str = ""
    open: Callable[[BinaryIO], Any] | None = None


PACKINGS = (
    Packing("a tar archive", rb"(?s).{257}ustar(?:  )?\0"),
    # PyTorch's checkpoints and NumPy's arrays are zip files too, and hold no trace.
    Packing("a zip archive", rb"(?s)PK\x03\x04(?!.{26}[ -~]*?(?:/data\.pkl|\.npy))"),
    Packing("a 7z archive", rb"7z\xbc\xaf\x27\x1c"),
    Packing("a RAR archive", rb"Rar!\x1a\x07"),
    Packing("gzip", rb"\x1f\x8b", ".gz", igzip.open),
    # Parallel zstd starts with a skippable frame.
    Packing(
        "zstd",
        rb"\x28\xb5\x2f\xfd|[P-_]\*M\x18",
        ".zst",
        lambda f: CompressedInputStream(f, "zstd"),
    ),
    Packing("LZ4", rb"\x04\x22M\x18", ".lz4", lambda f: CompressedInputStream(f, "lz4")),
    Packing("bzip2", rb"BZh", ".bz2", bz2.open),
    Packing("xz", rb"\xfd7zXZ\0", ".xz", lzma.open),
    Packing("LZMA", rb"\]\0\0", ".lzma", lzma.open),
    Packing("compressed with lzip", rb"LZIP\x01"),
    Packing("compressed with lzop", rb"\x89LZO\0"),
    Packing("compressed with Snappy", rb"\xff\x06\0\0sNaPpY"),
    Packing("compressed with zlib", rb"x[\x01\x9c\xda]"),
    Packing("compressed with Unix compress", rb"\x1f\x9d"),
)


def packing_of(start: bytes) -> Packing | None:
    return next((packing for packing in PACKINGS if re.match(packing.magic, start)), None)


def why_packed(start: bytes, *, is_inflated: bool) -> str | None:
    """Say what must be unpacked by hand in a file, or in its content, that starts like this."""
    packing = packing_of(start)
    if packing and not packing.open:
        return f"is {packing.name}, which tracewh does not read. Unpack it first."
    return "is compressed twice. Unpack it once first." if packing and is_inflated else None


class Content:
    """The uncompressed bytes of a file. The attributes are final once they have all been read."""

    def __init__(
        self,
        path: Path,
        progress: Callable[[int], None] | None = None,
        companions: Sequence[Path] = (),
    ) -> None:
        """`companions` are the other files of a trace that takes several."""
        self.path = path
        self.companions = [Content(other, progress) for other in companions]
        self.size = 0
        self.cut_short = self._is_packed = False
        self.corruption: str | None = None
        self._hash = xxhash.xxh3_128()
        self._progress = progress

    @property
    def digest(self) -> str:
        return joint_digest([self._hash.hexdigest(), *(other.digest for other in self.companions)])

    @property
    def warning(self) -> str | None:
        if self.corruption:
            return f"is corrupt ({self.corruption}); any figure may be wrong. Copy it again."
        if self.cut_short:
            return "lacks the end of its compressed stream, so its checksum was not verified."
        return None

    def no_events(self, is_cut: bool = False) -> BadTrace:
        """Return the error for content in which a reader found no event."""
        if self.corruption:
            return BadTrace(f"is corrupt ({self.corruption}). Copy it again.")
        if self.cut_short or is_cut:
            return BadTrace("ends before the first of its events. Copy or record it again.")
        return BadTrace("has no events. Check that the profiler was active while the job ran.")

    def start(self) -> bytes:
        return next(Content(self.path).blocks(PEEK_BYTES), b"")

    def as_file(self, spare: Path) -> Path:
        """Read it all, and return a plain file that holds it: `spare`, if it is compressed."""
        with ExitStack() as stack:
            copy = None
            for block in self.blocks(1 << 20):
                if self._is_packed:
                    copy = copy or stack.enter_context(spare.open("wb"))
                    copy.write(block)
        return spare if copy else self.path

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
            packing = packing_of(raw.peek(512))
            opener = packing.open if packing else None
            self._is_packed = opener is not None
            stream, reported = opener(raw) if opener else raw, 0
            try:
                while block := stream.read(size):
                    if self._progress:
                        self._progress(raw.tell() - reported)
                    reported = raw.tell()
                    yield block
                return
            except _DAMAGE:
                if opener is None:
                    raise
        yield from self._salvage(gzip.open if opener is igzip.open else opener, size)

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


def joint_digest(digests: Sequence[str]) -> str:
    return xxhash.xxh3_128_hexdigest("".join(digests).encode()) if digests[1:] else digests[0]


def digest_of(path: Path, limit: int | None = None) -> str:
    """Return the hash of a file's content, or of its first `limit` bytes."""
    content, prefix = Content(path), xxhash.xxh3_128()
    for block in content.blocks(1 << 22):
        if limit is not None and content.size >= limit:
            prefix.update(block[: len(block) - (content.size - limit)])
            break
        prefix.update(block)
    return prefix.hexdigest()
