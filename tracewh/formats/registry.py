"""The formats that tracewh reads, and the choice of one for a file."""

from collections.abc import Callable, Collection, Iterator
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from tracewh.errors import NotATrace
from tracewh.formats import chrome, nsight, rocprof, xspace
from tracewh.formats.content import Content, why_packed
from tracewh.formats.trace import ReadOptions, Trace
from tracewh.formats.unread import why_unread


class Format(NamedTuple):
    # In lower case, its first word is the folder whose `reader.py` has a `read` like the one below.
    name: str
    # What a file's name ends in, in order. The last alone marks it as a trace.
    suffixes: tuple[str, ...]
    # Takes the first PEEK_BYTES of a file's uncompressed content, and its name.
    recognises: Callable[[bytes, str], bool]
    # Takes a file's name and stem, and the names beside it: does it repeat one of those?
    is_export: Callable[[str, str, Collection[str]], bool] = lambda *_: False
    # Where several files make one trace: takes a name, and returns their set's and a place in it.
    member_of: Callable[[str], tuple[str, int] | None] = lambda _: None


# The last also gets the files that none recognises, and says what they are instead.
FORMATS = (
    Format("XSpace", (xspace.SUFFIX,), xspace.recognises, xspace.is_export),
    Format("Nsight export", nsight.SUFFIXES, nsight.recognises, nsight.is_export),
    Format(
        "rocprof JSON", rocprof.SUFFIXES, rocprof.recognises, rocprof.is_export, rocprof.member_of
    ),
    Format("Chrome", (".pt", ".trace", ".json"), chrome.recognises),
)


def recognise(start: bytes, name: str) -> Format | None:
    return next((format for format in FORMATS if format.recognises(start, name)), None)


def member_of(name: str) -> tuple[str, int] | None:
    return next(filter(None, (format.member_of(name) for format in FORMATS)), None)


def read(content: Content, scratch: Path, options: ReadOptions) -> Iterator[Trace]:
    """Yield a trace for each rank in the file. Their rows may lie in `scratch`."""
    start, name = content.start(), content.path.name
    format = recognise(start, name)
    reason = why_packed(start, is_inflated=True) or (None if format else why_unread(start, name))
    if reason:
        raise NotATrace(reason)
    folder = (format or FORMATS[-1]).name.split()[0].lower()
    yield from import_module(f"tracewh.formats.{folder}.reader").read(content, scratch, options)
