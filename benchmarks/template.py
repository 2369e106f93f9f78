"""Cuts a Kineto trace into fixed text and the numbers that advance when it is repeated.

This works on text and not on parsed JSON, because a parser's speed depends on the writer's
whitespace and key order, and a round trip through `json` would lose both, and exact times too.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import chain

from benchmarks import BenchmarkError

GAP_US = 1000  # Keeps the last event of one copy from touching the first of the next.

_TIME = "time"
_STEP = "step"
_CORRELATION = "correlation"
_EXTERNAL = "external"

# Keys of one family refer to each other, so they must advance by the same amount.
_FAMILIES = {
    b"ts": _TIME,
    b"correlation": _CORRELATION,
    b"wait_on_cuda_event_record_corr_id": _CORRELATION,
    b"External id": _EXTERNAL,
    b"external id": _EXTERNAL,
    b"Sequence number": "sequence",
    b"Seq": "collective",
    b"Ev Idx": "index",
    b"Record function id": "record function",
    b"Python id": "frame",
    b"Python parent id": "frame",
    b"correlation_id": "ascend correlation",
    b"connection_id": "ascend connection",
}
# The id of a flow in these categories is the correlation of its launch.
_LAUNCH_FLOWS = {b"ac2g", b"async_cpu_to_gpu", b"async"}
_EPOCH_US = 10**14  # 1973: any later time is a date and not an offset.


def _object_pattern(depth: int) -> bytes:
    nested = b"|" + _object_pattern(depth - 1) if depth else b""
    return rb'\{(?:[^{}"]++|"(?:[^"\\]++|\\.)*+"' + nested + rb")*+\}"


_START = re.compile(rb'\A\s*\[|"traceEvents"\s*:\s*\[')
_ENTRY = re.compile(rb"\s*+,?(\s*+" + _object_pattern(16) + rb")")
_END = re.compile(rb"\s*,?\s*\]")
_METADATA = re.compile(rb'"ph"\s*:\s*"M"')
_CATEGORY = re.compile(rb'"cat"\s*:\s*"([^"]*)"')
_DURATION = re.compile(rb'"dur"\s*:\s*"?(\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)')
# Only the whole part of a number is taken: a time's decimals stay text, and so stay exact.
# Negative numbers mean "none" and do not match.
_NUMBER = re.compile(
    rb'"(?:(?P<key>id|' + b"|".join(_FAMILIES) + rb')"\s*:\s*"?|ProfilerStep#)'
    rb'(?P<number>\d++)(?=(?:\.\d*+)?[\s,}"])'
)


@dataclass(frozen=True)
class _Entry:
    text: bytes  # With a %d for each of the numbers.
    numbers: tuple[int, ...]
    families: tuple[str, ...]


class Template:
    """A trace whose entries can be written again any number of periods later."""

    def __init__(self, text: bytes) -> None:
        self.head, entries, self.tail = _split(text)
        self._original = text[len(self.head) : len(text) - len(self.tail)]

        repeated = [entry for entry in entries if not _METADATA.search(entry)]
        if not repeated:
            raise BenchmarkError("it has no events")
        zero_is_none = {_CORRELATION, _EXTERNAL}
        if b'"baseTimeNanoseconds"' in self.head + self.tail or _in_epoch(repeated):
            zero_is_none.add(_TIME)
        parsed = [_parse(entry, zero_is_none) for entry in repeated]
        strides = _strides(parsed)

        self._text = b"".join(b"," + entry.text for entry in parsed)
        self._numbers = list(chain.from_iterable(entry.numbers for entry in parsed))
        self._strides = [strides[family] for entry in parsed for family in entry.families]

    def copies(self, count: int) -> Iterator[bytes]:
        """The text between `head` and `tail`, a copy at a time. Only the first has metadata."""
        yield self._original
        numbers = self._numbers
        for _ in range(count - 1):
            numbers = list(map(int.__add__, numbers, self._strides))
            yield self._text % tuple(numbers)


def _split(text: bytes) -> tuple[bytes, list[bytes], bytes]:
    start = _START.search(text)
    if not start:
        raise BenchmarkError("it has no traceEvents array")
    entries = []
    position = start.end()
    while entry := _ENTRY.match(text, position):
        entries.append(entry[1])
        position = entry.end()
    if not _END.match(text, position):
        raise BenchmarkError(f"it is cut short or damaged after byte {position}")
    return text[: start.end()], entries, text[position:]


def _in_epoch(entries: list[bytes]) -> bool:
    # Lost times are rare, so a sample finds a real one.
    sample = b"".join(entries[:: len(entries) // 100 + 1])
    return any(m["key"] == b"ts" and int(m["number"]) > _EPOCH_US for m in _NUMBER.finditer(sample))


def _parse(entry: bytes, zero_is_none: set[str]) -> _Entry:
    numbers = []
    families = []

    def slot(match: re.Match[bytes]) -> bytes:
        family, number = _family(match["key"], entry), int(match["number"])
        if number == 0 and family in zero_is_none:
            return match[0]
        numbers.append(number)
        families.append(family)
        return match[0].removesuffix(match["number"]) + b"%d"

    text = _NUMBER.sub(slot, entry.replace(b"%", b"%%"))
    return _Entry(text, tuple(numbers), tuple(families))


def _family(key: bytes | None, entry: bytes) -> str:
    if key is None:
        return _STEP
    if key != b"id":
        return _FAMILIES[key]
    category = match[1] if (match := _CATEGORY.search(entry)) else b""
    return _CORRELATION if category in _LAUNCH_FLOWS else f"flow {category!r}"


def _strides(entries: list[_Entry]) -> dict[str, int]:
    """How far each family advances a copy: just past the range that the trace uses."""
    used: dict[str, list[int]] = defaultdict(list)
    for entry in entries:
        for number, family in zip(entry.numbers, entry.families, strict=True):
            used[family].append(number)
            if family == _TIME and (duration := _DURATION.search(entry.text)):
                used[family].append(number + math.ceil(Decimal(duration[1].decode())))
    if _TIME not in used:
        raise BenchmarkError("none of its events has a time in plain decimals")
    strides = {family: max(numbers) - min(numbers) + 1 for family, numbers in used.items()}
    strides[_TIME] += GAP_US
    return strides
