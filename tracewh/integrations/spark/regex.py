"""Turn DuckDB's regular expressions (RE2) into Java's that match the same text."""

import re

from tracewh.integrations.spark.refusal import unsupported

_PLAIN_ESCAPE = r"\\(?:[dDwWtnrf]|[ -/:-@\[-`{-~])"
_SAME = re.compile(
    rf"{_PLAIN_ESCAPE}|\\[Az]|\(\?:|\((?!\?)|\{{\d+(?:,\d*)?\}}"
    # Java gives `[` and `&&` a meaning inside a class, and has no [:alpha:].
    rf"|\[\^?+(?:{_PLAIN_ESCAPE}|(?!&&)[^\\\[\]])+\]"
    r"|[^\\\[({]"
)
_DIFFERENT = {
    # Java's word boundary knows accented letters, though its \w does not.
    r"\b": r"(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))",
    r"\B": r"(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))",
    r"\s": r"[ \t\n\f\r]",
    r"\S": r"[^ \t\n\f\r]",
    ".": r"[^\n]",
    "$": r"\z",
    "(?i)": "(?iu)",
    "(?i:": "(?iu:",
}


def pattern(re2: str) -> str:
    r"""Translate a pattern.

    >>> print(pattern(r"^a.[.$]\.$"))
    ^a[^\n][.$]\.\z
    """
    java, at = [], 0
    while at < len(re2):
        piece = next((each for each in _DIFFERENT if re2.startswith(each, at)), None)
        if piece is None:
            same = _SAME.match(re2, at)
            if same is None:
                raise unsupported(f"`{re2[at : at + 8]}` in a regular expression")
            piece = same[0]
        java.append(_DIFFERENT.get(piece, piece))
        at += len(piece)
    return "".join(java)


def first_replacement(re2: str, replacement: str) -> tuple[str, str]:
    r"""Return the pattern and text with which Java, which replaces all matches, does the first.

    >>> print(*first_replacement("(a)", r"\1$"))
    \A((?s:.*?))((a)) $1$3\$
    """

    def piece(match: re.Match[str]) -> str:
        if match[0][1:].isdigit():
            return f"${int(match[0][1:]) + 2}"
        if match[0] == "\\":
            raise unsupported("a lone backslash in a replacement")
        # A digit could be taken for part of a group's number.
        return "\\" + match[0][-1]

    text = re.sub(r"\\[0-9\\]?|[$0-9]", piece, replacement)
    return rf"\A((?s:.*?))({pattern(re2)})", f"$1{text}"
