"""Cut a stream of entries into chunks that probably hold whole entries only."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from typing import NamedTuple

from tracewh.readers import grammar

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
    # The last block is due whatever its size, or all that is held would go to the exact reader.
    for block, following in pairwise(chain(blocks, [None])):
        assert block is not None
        size += len(block)
        wanted = min(max(done // 2, least), most)
        is_due = size >= wanted or following is None
        if is_due and (comma := _late_boundary(block)):
            yield Chunk(b"".join((b"[", *held, memoryview(block)[:comma], b"]")), True)
            held, done = [block[comma + 1 :]], done + size
            size = len(held[0])
        elif held and size >= 2 * wanted:
            yield Chunk(b"".join((*held, block)), False)
            held, size = [], 0
        else:
            held.append(block)
    if size:
        yield Chunk(b"".join(held), False)


def pieces(text: bytes, size: int) -> Iterator[tuple[int, int]]:
    """Cut an array at some commas between entries. Yield the bytes that bracket each piece."""
    first = 0
    while boundary := _BOUNDARIES[0].search(text, first + size, first + size + _FAR):
        yield first, boundary.end() - 1
        first = boundary.end() - 1
    yield first, len(text) - 1


def _late_boundary(block: bytes) -> int | None:
    for pattern in _BOUNDARIES:
        for reach in (1 << 11, _FAR):
            if boundary := pattern.search(block, max(0, len(block) - reach)):
                return boundary.end() - 1
    return None
