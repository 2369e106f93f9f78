"""The errors that a user can mend."""


class TracewhError(Exception):
    """Something is wrong with the input or the request. The message says what, and what to do."""


class BadTrace(TracewhError):
    """A file cannot be loaded. The message continues a sentence that starts with its name."""


class NotATrace(BadTrace):
    """A file is something other than a trace, so it is merely skipped when found in a folder."""


def missing_extra(what: str, module: str | None, extra: str) -> TracewhError:
    # Not by the name tracewh, which on PyPI would be somebody else's package.
    return TracewhError(
        f"{what} needs {module}, which is not installed. "
        f"Install it from tracewh's checkout with: pip install '.[{extra}]'"
    )
