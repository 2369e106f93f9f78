"""Cut a stream of entries into chunks that probably hold whole entries only."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tracewh.formats.chrome import grammar

_FAR = 1 << 17
_BOUNDARIES = (
    re.compile(grammar.BETWEEN_ENTRIES.pattern.encode()),
    re.compile(rb'\}\s*,(?=\s*\{\s*")'),
)


class Chunk(NamedTuple):
    data: bytes
    # Whether `data` was cut after an entry, and put in brackets in place of the comma there.
    is_array: bool

    def as_written(self) -> bytes:
        return self.data[1:-1] + b"," if self.is_array else self.data


def cut(blocks: Iterable[bytes], least: int = 0, most: int = 0) -> Iterator[Chunk]:
    """Any cut is safe: a chunk that starts between entries and parses also ends between entries.

    Each chunk has a fixed cost, but a short file needs small ones to keep several cores busy. So
    they grow with the file, from `least` to `most` bytes.
    """
    held: list[bytes] = []
    size = done = 0
    for block in blocks:
        held.append(block)
        size += len(block)
        wanted = min(max(done // 2, least), most)
        if size >= wanted and (comma := _late_boundary(block)):
            yield _array(held, comma)
            held, done = [block[comma + 1 :]], done + size
            size = len(held[0])
        elif len(held) > 1 and size >= 2 * wanted:
            yield Chunk(b"".join(held), False)
            held, size = [], 0
    # Leave the exact reader only the last entries and what follows them.
    for last in reversed(range(len(held))):
        if comma := _late_boundary(held[last]):
            yield _array(held[: last + 1], comma)
            held = [held[last][comma + 1 :], *held[last + 1 :]]
            break
    if rest := b"".join(held):
        yield Chunk(rest, False)


def _array(blocks: list[bytes], comma: int) -> Chunk:
    return Chunk(b"".join((b"[", *blocks[:-1], memoryview(blocks[-1])[:comma], b"]")), True)


def pieces(text: bytes, size: int) -> Iterator[tuple[int, int]]:
    """Cut an array at some commas between entries. Yield the bytes that bracket each piece."""
    first = 0
    while True:
        found = (pattern.search(text, first + size, first + size + _FAR) for pattern in _BOUNDARIES)
        if not (boundary := next(filter(None, found), None)):
            break
        yield first, boundary.end() - 1
        first = boundary.end() - 1
    yield first, len(text) - 1


def _late_boundary(block: bytes) -> int | None:
    for pattern in _BOUNDARIES:
        for reach in (1 << 11, _FAR):
            if boundary := pattern.search(block, max(0, len(block) - reach)):
                return boundary.end() - 1
    return None
