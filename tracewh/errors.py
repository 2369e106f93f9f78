"""The errors that a user can mend, and words for them."""

import difflib
import logging
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# Warnings go here. The command line prints them.
log = logging.getLogger("tracewh")


class TracewhError(Exception):
    """Something is wrong with the input or the request. The message says what, and what to do."""


class BadTrace(TracewhError):
    """A file cannot be loaded. The message continues a sentence that starts with its name."""


class NotATrace(BadTrace):
    """A file is something other than a trace, so it is merely skipped when found in a folder."""


class StoreError(TracewhError):
    """An object store failed a request. It is no OSError, which readers take for a damaged file."""


class Denied(StoreError):
    """The credentials are good, but not for this."""


@contextmanager
def os_errors(what: str, remedy: str = "") -> Iterator[None]:
    """Turn an OSError into a TracewhError that says `what`, the cause, and the remedy."""
    try:
        yield
    except OSError as error:
        # Arrow's own `strerror` is a long story.
        cause = os.strerror(error.errno) if error.errno else error
        raise TracewhError(f"{what}: {cause}. {remedy}".rstrip()) from error


def missing_extra(what: str, module: str | None, extra: str) -> TracewhError:
    # Not by the name tracewh, which on PyPI would be somebody else's package.
    return TracewhError(
        f"{what} needs {module}, which is not installed. "
        f"Install it from tracewh's checkout with: pip install '.[{extra}]'"
    )


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a question to append to an error, if something known is close to the word.

    >>> suggestion("stpes", ["steps", "events"])
    ' Did you mean steps?'
    """
    known = list(dict.fromkeys(known))
    close = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.75)
    close = close or [name for name in known if len(word) > 2 and word.lower() in name][:3]
    close = close or difflib.get_close_matches(word.lower(), known, n=1)
    return f" Did you mean {' or '.join(close)}?" if close else ""


def listing(items: Iterable[object], most: int = 8) -> str:
    """
    >>> listing(range(5), most=3)
    '0, 1, 2 and 2 more'
    """
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def ranges(numbers: set[int]) -> str:
    """Spell numbers as the options take them: 1:3, 7."""
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    return ", ".join(f"{a}" if a == b else f"{a}:{b}" for a, b in zip(firsts, lasts, strict=True))
