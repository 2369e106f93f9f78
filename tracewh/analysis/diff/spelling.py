"""Know a kernel under both of its names: each profiler demangles C++ in its own way."""

import re
from collections import Counter
from collections.abc import Iterable

_REWRITES = (
    (r"^std::enable_if<.*?>::type |\(anonymous namespace\)|<unnamed>", ""),
    (r"( \[clone )?\.kd\]?$", ""),
    (r"\(instance (\d+)\)", r"#\1"),
    (r"\btrue\b", "1"),
    (r"\bfalse\b", "0"),
    (r"\b(\d+)u?l{0,2}\b", r"\1"),
    (r"\b(?:const|void)\b", ""),
)
# Casts and parameters, whose types one profiler spells out and the other numbers.
_BRACKETED = re.compile(r"\([^()]*\)")
_MOST_NESTED = 16


def without_spelling(name: str) -> str:
    """
    >>> without_spelling("void k<(int)4, (bool)0, A<char *, (unsigned long)3>>(int, T2)")
    'k<4,0,A<char*,3>>'
    >>> without_spelling("void k<4, false, A<char*, 3ul> >(int, A<char*, 3ul>)")
    'k<4,0,A<char*,3>>'
    """
    for pattern, text in _REWRITES:
        name = re.sub(pattern, text, name)
    for _ in range(_MOST_NESTED):
        name = _BRACKETED.sub("", name)
    return re.sub(r"[\[\]{} ]", "", name)


def counterparts(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Map each name to the other that is the same kernel, where just one of each is."""

    def by_key(some: Iterable[str]) -> dict[str, str]:
        keys = {name: without_spelling(name) for name in some}
        counts = Counter(keys.values())
        return {key: name for name, key in keys.items() if counts[key] == 1}

    theirs = by_key(others)
    return {name: theirs[key] for key, name in by_key(names).items() if key in theirs}
