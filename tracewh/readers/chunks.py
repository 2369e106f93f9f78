"""Cut a stream of entries into chunks that probably hold whole entries only."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tracewh.readers import grammar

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


def cut(blocks: Iterable[bytes]) -> Iterator[Chunk]:
    """Any cut is safe: a chunk that starts between entries and parses also ends between entries."""
    rest = b""
    for block in blocks:
        if comma := _late_boundary(block):
            yield Chunk(b"".join((b"[", rest, memoryview(block)[:comma], b"]")), True)
            rest = block[comma + 1 :]
        elif rest:
            yield Chunk(rest + block, False)
            rest = b""
        else:
            rest = block
    if rest:
        yield Chunk(rest, False)


def _late_boundary(block: bytes) -> int | None:
    for pattern in _BOUNDARIES:
        for reach in (1 << 11, 1 << 17):
            if boundary := pattern.search(block, max(0, len(block) - reach)):
                return boundary.end() - 1
    return None
