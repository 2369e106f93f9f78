"""The exact reader: find the entries in any stretch of the events array, one by one.

Valid entries pass through as they were written, and the rest are repaired. The result is valid
JSON for the same parser that the fast path uses, so both give the same rows.
"""

import json
import re
from dataclasses import dataclass, field

from tracewh.errors import BadTrace
from tracewh.readers import grammar
from tracewh.readers.repair import Failure, Repaired, repair

_GAP = re.compile(r"[\s,]*")
_CLEAR_END = re.compile(rf"[\s,]*(?:{grammar.ENTRY_START}|{grammar.ARRAY_END})")
_LIKELY_END = re.compile(r"\s*(?:[,\]]|\Z)")
_RESUME = re.compile(rf'{grammar.BETWEEN_ENTRIES.pattern}|(?=\{{\s*"ph"\s*:)')
_LAST_ENTRY_END = re.compile(rf"\}}(?=[\s,]*{grammar.ARRAY_END})")
_MAYBE_BAD_TEXT = re.compile("[\udc80-\udcff]|" + r"\\u[dD][89a-fA-F]")


@dataclass
class Stretch:
    entries: list[str] = field(default_factory=list)
    repaired: int = 0
    unreadable: int = 0
    # What follows the last whole entry: the start of the next, or what follows the array.
    rest: bytes = b""
    array_ended: bool = False

    def as_array(self) -> bytes:
        return f"[{','.join(self.entries)}]".encode()


def scan(data: bytes, *, is_last: bool) -> Stretch:
    """Read the entries of `data`, which starts between two entries."""
    text = data.lstrip().decode(errors="surrogateescape")
    check_text = not text.isascii() or "\\u" in text
    stretch = Stretch()
    position = 0
    while (position := _skip_gap(text, position)) < len(text):
        if text[position] == "]":
            stretch.array_ended = True
            position += 1
            break
        end = _valid_entry_end(text, position)
        if end and not (check_text and _has_bad_text(text[position:end])):
            entry = text[position:end]
        elif mended := _mend(text, position, is_last, stretch):
            entry, end = mended
        else:
            break
        _check_size(end - position)
        stretch.entries.append(entry)
        position = end
    if not stretch.array_ended:
        _check_size(len(text) - position)
    stretch.rest = text[position:].encode(errors="surrogateescape")
    return stretch


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _check_size(size: int) -> None:
    if size > grammar.MAX_ENTRY_BYTES:
        raise BadTrace(
            f"has an entry larger than {grammar.MAX_ENTRY_BYTES >> 20} MiB, "
            "which no profiler writes."
        )


def _decode(text: str, position: int) -> tuple[object, int]:
    """Return the valid value at `position` and its end, or an end of 0."""
    # An error counts the lines before it, so decoding in place would take quadratic time.
    size = 2048
    while True:
        window = text[position : position + size]
        try:
            value, length = grammar.STRICT.raw_decode(window)
            return value, position + length
        except RecursionError:
            raise grammar.too_deep() from None
        except json.JSONDecodeError as error:
            ran_out = error.msg.startswith("Unterminated") or error.pos > size - 16
            if len(window) < size or not ran_out:
                return None, 0
        except ValueError:
            return None, 0
        size *= 8


def _valid_entry_end(text: str, position: int) -> int:
    value, end = _decode(text, position)
    if not end or (isinstance(value, dict) and "ts" in value and _LIKELY_END.match(text, end)):
        return end
    # A bare quote and a brace in a name can look like the entry's end, so see what follows.
    if _CLEAR_END.match(text, end):
        return end
    following = _skip_gap(text, end)
    return end if "," in text[end:following] and _decode(text, following)[1] else 0


def _has_bad_text(entry: str) -> bool:
    if not _MAYBE_BAD_TEXT.search(entry):
        return False
    text = json.dumps(json.loads(entry), ensure_ascii=False)
    return grammar.without_surrogates(text) != text


def _mend(text: str, position: int, is_last: bool, stretch: Stretch) -> Repaired | None:
    """Return the entry at `position` as valid JSON, or None if its end is not in the text."""
    result = repair(text, position, is_entry=True) if text[position] == "{" else Failure.UNREADABLE
    if isinstance(result, Repaired):
        stretch.repaired += 1
        return result
    if result is Failure.INCOMPLETE:
        return None
    resume = _RESUME.search(text, position + 1)
    if resume is None and is_last:
        resume = _LAST_ENTRY_END.search(text, position)
    if resume is None:
        return None
    # It keeps its place, so that later entries keep their index, and its text, for a person.
    raw = grammar.without_surrogates(text[position : resume.end()].rstrip(", \t\r\n"))
    stretch.unreadable += 1
    return Repaired(json.dumps({"unreadable": raw}), resume.end())
