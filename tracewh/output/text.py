"""Make untrusted text harmless on a terminal, and measure it in terminal cells.

Everything that tracewh adds to its output is ASCII, so it looks the same in every locale.
"""

import shlex
import textwrap
import unicodedata
from collections.abc import Iterable

ELLIPSIS = "..."


def printable(text: str) -> str:
    r"""Spell out control codes, so that a name can neither drive the terminal nor break a line.

    >>> print(printable("\x1b[2Jtwo\nlines"))
    \x1b[2Jtwo\nlines
    """
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def cells(text: str) -> int:
    """Return the number of terminal cells that printable text takes.

    >>> cells("gemm"), cells("前向")
    (4, 4)
    """
    if text.isascii():
        return len(text)
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1
        for c in text
    )


def cut(text: str, width: int) -> str:
    """Cut from the middle, since kernel names and paths differ at both ends.

    >>> cut("ampere_sgemm_128x64_tn", 15)
    'ampere_s...4_tn'
    """
    if cells(text) <= width:
        return text
    room = max(width - len(ELLIPSIS), 0)
    tail = _prefix(text[::-1], room // 3)[::-1]
    return _prefix(text, room - cells(tail)) + ELLIPSIS + tail


def _prefix(text: str, width: int) -> str:
    text = text[:width]
    while cells(text) > width:
        text = text[:-1]
    return text


def wrap(text: str, width: int, first: str = "", rest: str | None = None) -> list[str]:
    """Break prose into lines, the first led by `first` and the others by `rest`."""
    return textwrap.wrap(
        printable(" ".join(text.split())),
        width,
        initial_indent=first,
        subsequent_indent=" " * len(first) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    ) or [first.rstrip()]


def shell_word(word: str) -> str:
    r"""Quote a word so that it can be both printed and pasted into a shell.

    >>> print(shell_word("my run"), shell_word("a\tb"))
    'my run' $'a\x09b'
    """
    if word.isprintable():
        return shlex.quote(word)
    raw = word.encode(errors="surrogateescape")
    spelt = (chr(b) if 32 <= b < 127 and b not in b"'\\" else f"\\x{b:02x}" for b in raw)
    return f"$'{''.join(spelt)}'"


def paragraphs(sections: Iterable[list[str]]) -> list[str]:
    """Join the sections that have lines, a blank line between them."""
    return [line for section in sections if section for line in ("", *section)][1:]
