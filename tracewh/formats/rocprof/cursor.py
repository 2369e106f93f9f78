"""Walk the outer levels of a JSON text of any size, and hand over long lists in pieces."""

import re
from collections.abc import Iterator

import numpy as np

from tracewh.formats.arrays import Ints

_KEY = re.compile(rb'\s*,?\s*(?:(\})|"([^"\\]*)"\s*:)')
_ITEM = re.compile(rb"\s*,?\s*(\S)")
_SCALAR = re.compile(rb'\s*("(?:[^"\\]|\\.)*"|[^\s",\]}]+)(?=[\s,\]}])')
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
# No key or scalar is this long, and no one element of a list.
_MOST_BYTES = 64 << 20


class Cut(Exception):
    """The text ends early."""


class Invalid(Exception):
    """The text is not the JSON that was expected."""


class Cursor:
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks = blocks
        self._data, self._at = b"", 0
        # Where the brackets outside strings are, and how deep the text is after each.
        self._brackets: Ints = np.empty(0, np.int64)
        self._depths: Ints = np.empty(0, np.int64)

    def _read_more(self) -> None:
        """The cursor is never inside a string, so what is left can be looked at afresh."""
        if len(self._data) - self._at > _MOST_BYTES:
            raise Invalid
        if (block := next(self._blocks, None)) is None:
            raise Cut
        self._data, self._at = self._data[self._at :] + block, 0
        plain = _ESCAPE.sub(b"__", self._data) if b"\\" in self._data else self._data
        text = np.frombuffer(plain, np.uint8)
        # This bit is all that tells the square brackets from the curly ones.
        curly = text | 0x20
        marks = np.flatnonzero((curly == ord("{")) | (curly == ord("}")) | (text == ord('"')))
        is_quote = text[marks] == ord('"')
        self._brackets = marks[~is_quote & ~np.logical_xor.accumulate(is_quote)]
        self._depths = np.cumsum(np.where(curly[self._brackets] == ord("{"), 1, -1))

    def _match(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        while not (match := pattern.match(self._data, self._at)):
            if len(self._data[self._at : self._at + (1 << 20)].strip()) > 1 << 16:
                raise Invalid
            self._read_more()
        return match

    def _enter(self, bracket: bytes) -> None:
        match = self._match(_ITEM)
        if match[1] != bracket:
            raise Invalid
        self._at = match.end()

    def members(self) -> Iterator[str]:
        """Yield the keys of the object here. The caller must pass each one's value."""
        self._enter(b"{")
        while True:
            match = self._match(_KEY)
            self._at = match.end()
            if match[1]:
                return
            yield match[2].decode(errors="replace")

    def items(self) -> Iterator[None]:
        """Stop at each element of the list here, which the caller must pass."""
        self._enter(b"[")
        while (match := self._match(_ITEM))[1] != b"]":
            self._at = match.start(1)
            yield
        self._at = match.end()

    def pieces(self) -> Iterator[bytes]:
        """Pass the object or list here, and yield runs of its whole members or elements."""
        match = self._match(_ITEM)
        if match[1] not in b"[{":
            self._at = self._match(_SCALAR).end()
            return
        self._at = match.end()
        while True:
            first = int(np.searchsorted(self._brackets, self._at))
            depths = self._depths[first:] - (self._depths[first - 1] if first else 0)
            closes = np.flatnonzero(depths < 0)[:1]
            whole = closes if len(closes) else np.flatnonzero(depths == 0)[-1:]
            if len(whole):
                end = int(self._brackets[first + whole[0]]) + 1
                piece, self._at = self._data[self._at : end - len(closes)], end
                if piece := piece.strip().removeprefix(b","):
                    yield piece
            if len(closes):
                return
            self._read_more()

    def skip(self) -> None:
        if self._match(_ITEM)[1] == b"{":
            # One member can be larger than memory, where one element of a list is not.
            for _ in self.members():
                for _piece in self.pieces():
                    pass
        else:
            for _piece in self.pieces():
                pass
