"""The errors that a user can mend."""


class TracewhError(Exception):
    """Something is wrong with the input or the request. The message says what, and what to do."""


class BadTrace(TracewhError):
    """A file cannot be loaded. The message continues a sentence that starts with its name."""


class NotATrace(BadTrace):
    """A file is something other than a trace, so it is merely skipped when found in a folder."""
