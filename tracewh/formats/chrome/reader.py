"""Read a Chrome JSON trace: inflate here, and parse chunks on the workers meanwhile."""

import re
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, wait
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain, count
from pathlib import Path

from tracewh.errors import BadTrace, NotATrace
from tracewh.formats.chrome import grammar, salvage
from tracewh.formats.chrome.chunks import Chunk, cut
from tracewh.formats.chrome.header import Header
from tracewh.formats.chrome.json_trace import JsonTrace
from tracewh.formats.chrome.parse import NotValid
from tracewh.formats.chrome.parts import Part
from tracewh.formats.chrome.rows import Parser
from tracewh.formats.content import Content, as_utf8
from tracewh.formats.trace import Facts

CHUNK_BYTES = 16 << 20
# Inflated and hashed while it is in the processor's cache.
_BLOCK_BYTES = 1 << 20
# A first plane, with its length and then its id or name. In JSON those bytes cannot occur.
_XSPACE = re.compile(rb"\n[\x80-\xff]{0,4}[\x00-\x7f][\x08\x12]")
# The rows of this much JSON, which take half its size, stay in memory. Most traces never spill.
_UNSPILLED_BYTES = 112 << 20


@dataclass(frozen=True)
class ReadOptions:
    workers: Executor
    # How many chunks may be waiting or being parsed, which bounds memory.
    chunks_ahead: int = 3
    chunk_bytes: int = CHUNK_BYTES
    skip_debug: bool = False
    progress: Callable[[int], None] | None = None


def read_json(path: Path, scratch: Path, options: ReadOptions) -> JsonTrace:
    return _Reader(path, scratch, options).read()


class _Reader:
    def __init__(self, path: Path, scratch: Path, options: ReadOptions) -> None:
        self._options = options
        self._spill_paths = (scratch / str(number) for number in count())
        self._content = Content(path, options.progress)
        self._header, self._parser = Header(), Parser(options.skip_debug)
        self._parts: list[Part] = []
        # Text that is not accounted for yet: part of an entry, or what follows the array.
        self._rest = b""
        self._array_ended = False
        self._repaired = 0
        self._unreadable = 0
        self._warnings: list[str] = []

    def read(self) -> JsonTrace:
        pending: deque[tuple[Chunk, Future[list[Part] | None] | None]] = deque()
        blocks, most = self._json_blocks(), self._options.chunk_bytes
        try:
            first = self._header.read_start(blocks)
        except NotATrace:
            if self._content.cut_short or self._content.corruption:
                raise self._no_entries() from None
            raise
        # Small chunks at the start are only for keeping other cores busy.
        least = most // 4 if self._options.chunks_ahead > 2 else most
        try:
            for chunk in cut(chain([first], blocks), least, most):
                is_hopeful = chunk.is_array and not self._array_ended
                pending.append((chunk, self._submit(chunk.data) if is_hopeful else None))
                if len(pending) > self._options.chunks_ahead:
                    self._settle(*pending.popleft())
            while pending:
                self._settle(*pending.popleft())
        finally:
            # The caller removes the scratch folder, so nobody may still be writing there.
            wait([future for _, future in pending if future])
        if not self._array_ended:
            self._read_exactly(self._rest, is_last=True)
        if self._array_ended:
            self._header.read_end(self._rest)
        if not any(part.has_phases for part in self._parts):
            raise self._no_entries()
        return JsonTrace(self._parts, self._facts())

    def _json_blocks(self) -> Iterator[bytes]:
        blocks = self._content.blocks(min(self._options.chunk_bytes, _BLOCK_BYTES))
        first = next(blocks, b"")
        is_named = ".xplane.pb" in self._content.path.name and first.startswith(b"\n")
        if not is_named and not _XSPACE.match(first):
            return as_utf8(chain([first], blocks))
        from tracewh.formats.xspace import reader

        return reader.as_json(first + b"".join(blocks), self._warnings)

    def _submit(self, text: bytes) -> Future[list[Part] | None]:
        spill_to = next(self._spill_paths) if self._content.size > _UNSPILLED_BYTES else None
        return self._options.workers.submit(_parse, self._parser, text, spill_to)

    def _settle(self, chunk: Chunk, future: Future[list[Part] | None] | None) -> None:
        """Accept a chunk's rows only if it really started between two entries."""
        parts = future.result() if future else None
        if self._array_ended:
            if len(self._rest) <= grammar.MAX_ENTRY_BYTES:
                self._rest = (self._rest + chunk.as_written()).lstrip()
        elif parts and not self._rest:
            self._parts += parts
        else:
            self._read_exactly(self._rest + chunk.as_written(), is_last=False)

    def _read_exactly(self, data: bytes, is_last: bool) -> None:
        stretch = salvage.scan(data, is_last=is_last)
        self._rest, self._array_ended = stretch.rest, stretch.array_ended
        self._repaired += stretch.repaired
        self._unreadable += stretch.unreadable
        if stretch.entries:
            parts = self._submit(stretch.as_array()).result()
            if parts is None:
                raise BadTrace("has an entry that could not be repaired. Record it again.")
            self._parts += parts

    def _no_entries(self) -> BadTrace:
        if self._content.corruption:
            return BadTrace(f"is corrupt ({self._content.corruption}). Copy it again.")
        if self._content.cut_short or not self._array_ended:
            return BadTrace("ends before the first of its events. Copy or record it again.")
        if self._parts or self._header.is_bare_array:
            return NotATrace("is not a trace: its list holds no trace events.")
        return BadTrace("has no events. Check that the profiler was active while the job ran.")

    def _facts(self) -> Facts:
        header, content = self._header, self._content
        facts = Facts(
            entries=sum(part.entries for part in self._parts),
            content_hash=content.digest,
            content_bytes=content.size,
            header=header.values,
            warnings=self._warnings,
            truncated=not header.is_closed,
            repaired=self._repaired + self._unreadable + header.repaired + header.unreadable,
        )
        warn = facts.warnings.append
        if (base := _base_time(header.values.get("baseTimeNanoseconds", 0))) is None:
            warn("has a baseTimeNanoseconds that is no time; its times are not since the epoch.")
        facts.base_time_ns = base or 0
        if facts.truncated:
            warn(_cut_short_warning(header, facts.entries))
        elif content.cut_short:
            warn("lacks the end of its compressed stream, so its checksum was not verified.")
        if content.corruption:
            warn(f"is corrupt ({content.corruption}); any figure may be wrong. Copy it again.")
        if header.trailing_junk:
            warn("goes on after the trace's end, which was ignored. Did two ranks write one file?")
        if mended := self._repaired + header.repaired:
            warn(f"is not valid JSON; repaired it in {mended:,} place(s).")
        if self._unreadable:
            warn(f"has {self._unreadable:,} unreadable entries; their text is in events.extra.")
        if header.unreadable:
            warn("has header values that could not be read, and were left out.")
        if negative := sum(part.negative_durations for part in self._parts):
            warn(f"has {negative:,} negative duration(s), which were stored as 0.")
        return facts


def _parse(parser: Parser, text: bytes, spill_to: Path | None) -> list[Part] | None:
    try:
        return [
            Part(rows, spill_to and spill_to.with_name(f"{spill_to.name}-{number}"))
            for number, rows in enumerate(parser.rows_of(text))
        ]
    # DuckDB's complaint quotes the text, so it can itself be invalid UTF-8.
    except (NotValid, UnicodeDecodeError):
        return None


def _base_time(value: object) -> int | None:
    try:
        base = Decimal(str(value))
        return int(base) if 0 <= base < 2**62 else None
    except ArithmeticError:
        return None


def _cut_short_warning(header: Header, entries: int) -> str:
    warning = f"ends early; loaded its first {entries:,} entries."
    keys = {"baseTimeNanoseconds": "base time", "distributedInfo": "rank"}
    lost = [meaning for key, meaning in keys.items() if key not in header.values]
    if lost and not header.is_bare_array:
        warning += f" If its {' or '.join(lost)} followed them, that is lost."
    return f"{warning} Ingest it again if it was still being written."
