"""Read a Chrome JSON trace: inflate here, and parse chunks on the workers meanwhile."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, wait
from itertools import chain
from pathlib import Path

from tracewh.errors import BadTrace, NotATrace
from tracewh.formats.batch import Batch
from tracewh.formats.chrome import exact, grammar, parse, scanners
from tracewh.formats.chrome.chunks import Chunk, cut
from tracewh.formats.chrome.header import HeaderReader
from tracewh.formats.content import Content, as_utf8
from tracewh.formats.trace import Header, ReadOptions, Trace

# Inflated and hashed while it is in the processor's cache.
_BLOCK_BYTES = 1 << 20
# A chunk's rows, or None if it is not valid JSON.
_Parsed = Future[list[Batch] | None]


def read(content: Content, scratch: Path, options: ReadOptions) -> Iterator[Trace]:
    yield _Reader(content, scratch, options).read()


class _Reader:
    def __init__(self, content: Content, scratch: Path, options: ReadOptions) -> None:
        self._content, self._scratch, self._options = content, scratch, options
        self._outer = HeaderReader()
        self._rows_of = parse.rows_of
        self._pass_over: exact.PassOver | None = None
        if scanners.in_use() == "native":
            from tracewh.formats.chrome import native

            self._rows_of, self._pass_over = native.rows_of, native.pass_over
        self._batches: list[Batch] = []
        # Text that is not accounted for yet: part of an entry, or what follows the array.
        self._rest = b""
        self._array_ended = False
        self._repaired = self._unreadable = 0

    def read(self) -> Trace:
        pending: deque[tuple[Chunk, _Parsed | None]] = deque()
        content, most = self._content, self._options.chunk_bytes
        blocks = as_utf8(content.blocks(min(most, _BLOCK_BYTES)))
        try:
            first = self._outer.read_start(blocks)
        except NotATrace:
            if content.warning:
                raise content.no_events() from None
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
            self._outer.read_end(self._rest)
        if any(batch.has_phases for batch in self._batches):
            return Trace(self._header(), self._batches)
        is_whole = self._array_ended and not content.warning
        if is_whole and (self._batches or self._outer.is_bare_array):
            raise NotATrace("is not a trace: its list holds no trace events.")
        raise content.no_events(is_cut=not is_whole)

    def _submit(self, text: bytes) -> _Parsed:
        return self._options.workers.submit(self._parse, text, self._content.size)

    def _parse(self, text: bytes, read_bytes: int) -> list[Batch] | None:
        try:
            parsed = self._rows_of(text, self._options.skip_debug)
            return [Batch(rows, self._scratch, read_bytes) for rows in parsed]
        except (parse.NotValid, UnicodeDecodeError):
            return None

    def _settle(self, chunk: Chunk, future: _Parsed | None) -> None:
        """Accept a chunk's rows only if it really started between two entries."""
        batches = future.result() if future else None
        if self._array_ended:
            if len(self._rest) <= grammar.MAX_ENTRY_BYTES:
                self._rest = (self._rest + chunk.as_written()).lstrip()
        elif batches and not self._rest:
            self._batches += batches
        else:
            self._read_exactly(self._rest + chunk.as_written(), is_last=False)

    def _read_exactly(self, data: bytes, is_last: bool) -> None:
        found = exact.scan(data, is_last=is_last, pass_over=self._pass_over)
        self._rest, self._array_ended = found.rest, found.array_ended
        self._repaired += found.repaired
        self._unreadable += found.unreadable
        if found.entries:
            batches = self._submit(found.as_array()).result()
            if batches is None:
                raise BadTrace("has an entry that could not be repaired. Record it again.")
            self._batches += batches

    def _header(self) -> Header:
        outer, content, header = self._outer, self._content, self._outer.header()
        header.repaired += self._repaired + self._unreadable
        warn = header.warnings.append
        if header.truncated:
            warn(_cut_short_warning(outer, sum(batch.entries for batch in self._batches)))
        if content.warning and not (header.truncated and content.cut_short):
            warn(content.warning)
        if outer.trailing_junk:
            warn("goes on after the trace's end, which was ignored. Did two ranks write one file?")
        if mended := self._repaired + outer.repaired:
            warn(f"is not valid JSON; repaired it in {mended:,} place(s).")
        if self._unreadable:
            warn(f"has {self._unreadable:,} unreadable entries; their text is in events.extra.")
        if outer.unreadable:
            warn("has header values that could not be read, and were left out.")
        return header


def _cut_short_warning(outer: HeaderReader, entries: int) -> str:
    warning = f"ends early; loaded its first {entries:,} entries."
    keys = {"baseTimeNanoseconds": "base time", "distributedInfo": "rank"}
    lost = [meaning for key, meaning in keys.items() if key not in outer.values]
    if lost and not outer.is_bare_array:
        warning += f" If its {' or '.join(lost)} followed them, that is lost."
    return f"{warning} Ingest it again if it was still being written."
