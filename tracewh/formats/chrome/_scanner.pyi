# Built from scanner/. Both functions read the entries in `text[start:end]`, without the GIL.
# `fields` and `args` are the keys that get a column, with its type: see scanner/columns.h.

_Keys = tuple[tuple[str, str], ...]
# A value for each row, or none if no entry has the key; the text; and where each name ends in it.
_Column = tuple[bytes, bytes, bytes]

def columns(
    text: bytes, start: int, end: int, fields: _Keys, args: _Keys, seed: int, /
) -> tuple[bytes, bytes, list[_Column], list[_Column]] | None:
    """Return where entries start, the rows left unread, and the columns; None for invalid JSON."""

def plain_size(text: bytes, start: int, end: int, fields: _Keys, args: _Keys, seed: int, /) -> int:
    """Return how many bytes are surely whole and valid entries, each with its comma."""
