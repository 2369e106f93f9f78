"""Spell text so that neither a split on semicolons nor Spark's ${variables} can harm it."""


def shielded(sql: str) -> str:
    """Escape a statement in which these characters occur only inside strings."""
    return sql.replace(";", r"\u003B").replace("${", r"$\u007B")


def literal(text: str) -> str:
    r"""Quote a string.

    >>> print(literal("it's a;b"))
    'it\'s a\u003Bb'
    """
    return "'" + shielded(text.replace("\\", "\\\\").replace("'", "\\'")) + "'"


def comment(text: str) -> str:
    return "-- " + "".join(c if c.isprintable() and c not in ";$'\"\\" else "?" for c in text)
