"""Turn a JSON array of entries into rows of `events`, `flows` and `frames`."""

from contextlib import suppress

import duckdb

from tracewh.formats.chrome.chunks import pieces
from tracewh.formats.chrome.parse import NotValid, parse
from tracewh.formats.chrome.templates import Irregular, Templates
from tracewh.formats.entries import Rows, split

# In a shorter text, finding the templates costs more than it saves.
_MIN_BYTES_FOR_TEMPLATES = 3 << 20
# After a chunk that has no use for templates, the next few will have none either.
_PAUSE_CHUNKS = 4
# DuckDB takes twenty times this in memory.
_BY_ENTRY_BYTES = 6 << 20
# DuckDB's complaint quotes the text, so it can itself be invalid UTF-8.
_NOT_VALID = (NotValid, UnicodeDecodeError, duckdb.InvalidInputException)


class Parser:
    """Parses the chunks of one trace, on any threads, by template where that pays."""

    def __init__(self, skip_debug: bool) -> None:
        self._skip_debug = skip_debug
        # A race on this costs a little time, and changes no row.
        self._pause = 0

    def rows_of(self, text: bytes) -> list[Rows]:
        """Each way gives the same rows. Only the last can tell that the text is not valid."""
        if self._pause > 0:
            self._pause -= 1
        elif len(text) >= _MIN_BYTES_FOR_TEMPLATES:
            with suppress(Irregular, *_NOT_VALID):
                return [by_template(Templates(text), self._skip_debug)]
            self._pause = _PAUSE_CHUNKS
        if len(spans := list(pieces(text, _BY_ENTRY_BYTES))) > 1:
            with suppress(*_NOT_VALID):
                arrays = (b"".join((b"[", memoryview(text)[a + 1 : b], b"]")) for a, b in spans)
                return [by_entry(array, self._skip_debug) for array in arrays]
        return [by_entry(text, self._skip_debug)]


def by_template(templates: Templates, skip_debug: bool) -> Rows:
    samples = by_entry(templates.samples, skip_debug).tables
    return Rows(len(templates.of_entry), {t: templates.expand(samples[t]) for t in samples})


def by_entry(text: bytes, skip_debug: bool) -> Rows:
    return split(parse(text), skip_debug)
