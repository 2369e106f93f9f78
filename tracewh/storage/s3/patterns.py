"""Globs over keys, which a store can only list by prefix."""

import fnmatch
import re
from collections.abc import Sequence

_ESCAPED = re.compile(r"\[([*?\[])\]")
_FIXED = re.compile(r"(?:\[[*?\[]\]|[^*?\[])*")


def split(pattern: str) -> tuple[str, bool]:
    """Return how every match starts, and whether that is all there is to the pattern.

    >>> split("a[*]/run=*/b"), split("a[?]")
    (('a*/run=', False), ('a?', True))
    """
    fixed = _FIXED.match(pattern)
    start = fixed[0] if fixed else ""
    return _ESCAPED.sub(r"\1", start), start == pattern


def matches(pattern: Sequence[str], names: Sequence[str]) -> bool:
    """Match a key's segments as a shell would: a wildcard passes over names with a leading dot.

    >>> [matches(["**", "*.gz"], key.split("/")) for key in ("b.gz", "a/b/c.gz", ".b/c.gz")]
    [True, True, False]
    """
    if not pattern:
        return not names
    is_hidden = bool(names) and names[0].startswith(".") and not pattern[0].startswith(".")
    if pattern[0] == "**" and matches(pattern[1:], names):
        return True
    if not names or is_hidden:
        return False
    if pattern[0] == "**":
        return matches(pattern, names[1:])
    return fnmatch.fnmatchcase(names[0], pattern[0]) and matches(pattern[1:], names[1:])
