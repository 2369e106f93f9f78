"""The formats that tracewh reads, and the choice of one for a file."""

from collections.abc import Callable, Collection, Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from tracewh.errors import NotATrace
from tracewh.formats import chrome, xspace
from tracewh.formats.content import PEEK_BYTES, Content, why_packed
from tracewh.formats.trace import ReadOptions, Trace


class Format(NamedTuple):
    # In lower case, it is the folder whose `reader.py` has a `read` like the one below.
    name: str
    # What a file's name ends in, in order. The last alone marks it as a trace.
    suffixes: tuple[str, ...]
    # Takes the first PEEK_BYTES of a file's uncompressed content, and its name.
    recognises: Callable[[bytes, str], bool]
    # Takes a file's name and stem, and the names beside it: was it converted from one of those?
    is_export: Callable[[str, str, Collection[str]], bool] = lambda *_: False


# The last also gets the files that none recognises, and says what they are instead.
FORMATS = (
    Format("XSpace", (xspace.SUFFIX,), xspace.recognises, xspace.is_export),
    Format("Chrome", (".pt", ".trace", ".json"), chrome.recognises),
)


def recognise(start: bytes, name: str) -> Format | None:
    return next((format for format in FORMATS if format.recognises(start, name)), None)


def read(content: Content, scratch: Path, options: ReadOptions) -> Iterator[Trace]:
    """Yield a trace for each rank in the file. Their rows may lie in `scratch`."""
    start = next(Content(content.path).blocks(PEEK_BYTES), b"")
    if reason := why_packed(start, is_inflated=True):
        raise NotATrace(reason)
    format = recognise(start, content.path.name) or FORMATS[-1]
    reader = import_module(f"tracewh.formats.{format.name.lower()}.reader")
    yield from reader.read(content, scratch, options)
