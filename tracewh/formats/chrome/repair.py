"""Turn one damaged JSON object into the valid one that its writer most likely meant.

Profilers print JSON without escaping, so a quote may end a string or be part of it. Every reading
has a cost, about one for each thing that it takes as damage, and a best-first search returns the
cheapest that reaches the object's end. Valid JSON costs nothing, so it is always read as itself.
"""

import heapq
import json
import re
from collections.abc import Iterator
from enum import Enum, auto
from itertools import count
from typing import Any, NamedTuple

from tracewh.formats.chrome import grammar

_SPACE = re.compile(r"\s*")
_KEY = re.compile(r'"((?:[^"\\]++|\\.)*+)"\s*:', re.DOTALL)
_CUT_KEY = re.compile(r'"(?:[^"\\]++|\\.)*+(?:\\|"\s*)?\Z', re.DOTALL)
_WORD = re.compile(r'[^,:\[\]{}"\n]*')
_LITERAL = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_NO_VALUE = re.compile(r"|[+-]?(?:inf|infinity|nan|nan\(\w*\)|n/a)", re.IGNORECASE)
_AFTER_STRING = re.compile(r"\s*(?:[,\]}]|\Z)")
_AFTER_ENTRY = re.compile(rf"[\s,]*(?:{grammar.ENTRY_START}|{grammar.ARRAY_END})")
_MAYBE_AFTER_ENTRY = re.compile(r"\s*,\s*\{")
_NEXT_ENTRY = re.compile(rf'{grammar.BETWEEN_ENTRIES.pattern}|\{{\s*"ph"\s*:\s*"."\s*,\s*"')
_LENIENT = json.JSONDecoder(strict=False)

# Reading a real member as part of a string takes at least four bare quotes, so an unknown key
# must cost less than that.
_UNKNOWN_KEY = 3
_UNLIKELY = 20
_MAX_STEPS = 300_000


class Failure(Enum):
    INCOMPLETE = auto()
    UNREADABLE = auto()


class Repaired(NamedTuple):
    text: str
    end: int


class _Expect(Enum):
    VALUE = auto()
    KEY = auto()
    QUOTE = auto()
    SEPARATOR = auto()
    DONE = auto()
    MORE_TEXT = auto()


class _Reading(NamedTuple):
    expect: _Expect
    position: int
    closers: str = ""
    # A linked list, newest first, so that readings share what they agree on. A slice is a string
    # that is only decoded if its reading wins.
    output: tuple[Any, ...] = ()
    keys: frozenset[str] = frozenset()
    string_start: int = 0

    def then(self, expect: _Expect, position: int, piece: str | slice = "") -> "_Reading":
        output = (piece, self.output) if piece else self.output
        return _Reading(expect, position, self.closers, output, self.keys, self.string_start)


_Moves = Iterator[tuple[int, _Reading]]


def repair(text: str, start: int, *, is_entry: bool, is_last: bool = True) -> Repaired | Failure:
    r"""Read the object at `start`: an entry of an array, or else all the rest of the text.

    >>> repair('{"name": "say "hi"", "args": {"a": , "b": inf,}}]', 0, is_entry=True).text
    '{"name":"say \\"hi\\"","args":{"a":null,"b":null}}'
    """
    search = _Search(text, is_entry, is_last)
    order = count()
    queue = [(0, 0, _Reading(_Expect.VALUE, start))]
    seen: set[tuple[Any, ...]] = set()
    while queue and len(seen) < _MAX_STEPS:
        cost, _, reading = heapq.heappop(queue)
        if reading.expect is _Expect.DONE:
            return Repaired(search.render(reading.output), reading.position)
        if reading.expect is _Expect.MORE_TEXT:
            return Failure.INCOMPLETE
        if reading[:3] not in seen:
            seen.add(reading[:3])
            for extra, following in search.moves(reading):
                heapq.heappush(queue, (cost + extra, next(order), following))
    return Failure.UNREADABLE


class _Search:
    def __init__(self, text: str, is_entry: bool, is_last: bool) -> None:
        self.text = text
        self.is_entry = is_entry
        self.is_last = is_last

    def moves(self, at: _Reading) -> _Moves:
        if at.expect is _Expect.QUOTE:
            return self._quote(at)
        position = self._skip(_SPACE, at.position)
        if position == len(self.text):
            return iter([(0, at.then(_Expect.MORE_TEXT, position))])
        if at.expect is _Expect.VALUE:
            return self._value(at, position)
        if at.expect is _Expect.KEY:
            return self._key(at, position)
        return self._separator(at, position)

    def _skip(self, pattern: re.Pattern[str], position: int) -> int:
        match = pattern.match(self.text, position)
        return match.end() if match else position

    def _value(self, at: _Reading, position: int) -> _Moves:
        char = self.text[position]
        if char == '"':
            yield 0, at.then(_Expect.QUOTE, position + 1)._replace(string_start=position + 1)
        elif char in "{[":
            if len(at.closers) >= grammar.MAX_DEPTH:
                raise grammar.too_deep()
            expect, closer = (_Expect.KEY, "}") if char == "{" else (_Expect.VALUE, "]")
            yield 0, at.then(expect, position + 1, char)._replace(closers=at.closers + closer)
        elif char == "]":
            yield from self._close(at, position)
        elif at.closers:
            end = self._skip(_WORD, position)
            word = self.text[position:end].strip()
            if end == len(self.text):
                yield 0, at.then(_Expect.MORE_TEXT, end)
            elif _LITERAL.fullmatch(word):
                yield 0, at.then(_Expect.SEPARATOR, end, word)
            elif _NO_VALUE.fullmatch(word):
                yield 1, at.then(_Expect.SEPARATOR, end, "null")
            else:
                yield 3, at.then(_Expect.SEPARATOR, end, slice(position, position + len(word)))

    def _key(self, at: _Reading, position: int) -> _Moves:
        if self.text[position] == ",":
            yield 1, at.then(_Expect.KEY, position + 1)
        elif self.text[position] == "}":
            yield from self._close(at, position)
        elif key := _KEY.match(self.text, position):
            cost = 0
            if self.is_entry and len(at.closers) == 1:
                if key[1] in at.keys:
                    cost = _UNLIKELY
                elif key[1] not in grammar.ENTRY_KEYS:
                    cost = _UNKNOWN_KEY
                at = at._replace(keys=at.keys | {key[1]})
            named = at.then(_Expect.VALUE, key.end(), slice(*key.span(1)))
            yield cost, named.then(_Expect.VALUE, key.end(), ":")
        elif self.is_entry and _CUT_KEY.match(self.text, position):
            yield 0, at.then(_Expect.MORE_TEXT, position)

    def _quote(self, at: _Reading) -> _Moves:
        text = self.text
        quote = text.find('"', at.position)
        if quote < 0:
            # Any damage can be read as a string that never ends, and a header is given whole.
            if self.is_entry:
                yield 0, at.then(_Expect.MORE_TEXT, len(text))
            return
        # A string that ran on into the next entry, or over the rank, would hide it without a trace.
        if self.is_entry:
            boundary = _NEXT_ENTRY.search(text, at.position, quote + 64)
            if boundary and boundary.start() < quote:
                return
        elif grammar.VITAL_MEMBER.match(text, quote):
            return
        before = text[at.position : quote]
        escaped = (len(before) - len(before.rstrip("\\"))) % 2
        if _AFTER_STRING.match(text, quote + 1):
            yield escaped, at.then(_Expect.SEPARATOR, quote + 1, slice(at.string_start, quote))
        yield 1 - escaped, at.then(_Expect.QUOTE, quote + 1)

    def _separator(self, at: _Reading, position: int) -> _Moves:
        if self.text[position] == ",":
            expect = _Expect.KEY if at.closers.endswith("}") else _Expect.VALUE
            yield 0, at.then(expect, position + 1, ",")
        else:
            yield from self._close(at, position)

    def _close(self, at: _Reading, position: int) -> _Moves:
        closer, end = self.text[position], position + 1
        if not at.closers.endswith(closer):
            return
        output = at.output[1] if at.output[0] == "," else at.output
        closed = _Reading(_Expect.SEPARATOR, end, at.closers[:-1], (closer, output), at.keys)
        done = closed._replace(expect=_Expect.DONE)
        if closed.closers:
            yield 0, closed
        elif not self.is_entry:
            if self._skip(_SPACE, end) == len(self.text):
                yield 0, done
        elif grammar.NOTHING_MORE.match(self.text, end):
            # The brace may be part of a name, which writers put before the time.
            is_whole = self.is_last and ("ts" in at.keys or _AFTER_ENTRY.match(self.text, end))
            yield 0, done if is_whole else closed._replace(expect=_Expect.MORE_TEXT)
        elif _AFTER_ENTRY.match(self.text, end):
            yield 0, done
        elif _MAYBE_AFTER_ENTRY.match(self.text, end):
            yield _UNLIKELY, done

    def render(self, output: tuple[Any, ...]) -> str:
        pieces = []
        while output:
            piece, output = output
            pieces.append(_quoted(self.text[piece]) if isinstance(piece, slice) else piece)
        return "".join(reversed(pieces))


def _quoted(body: str) -> str:
    try:
        value = _LENIENT.decode(f'"{body}"')
    except ValueError:
        # Its writer escaped nothing, so even what looks like an escape is meant as it stands.
        value = body
    return json.dumps(grammar.without_surrogates(value), ensure_ascii=False)
