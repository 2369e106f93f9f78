"""The exact reader: find the entries in any stretch of the events array, one by one.

Valid entries pass through as they were written, and the rest are repaired. The result is valid
JSON for the same parser that the fast path uses, so both give the same rows.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from tracewh.errors import BadTrace
from tracewh.formats.chrome import grammar
from tracewh.formats.chrome.repair import Failure, Repaired, repair

_GAP = re.compile(r"[\s,]*")
_CLEAR_END = re.compile(rf"[\s,]*(?:{grammar.ENTRY_START}|{grammar.ARRAY_END})")
_LIKELY_END = re.compile(r"\s*(?:[,\]]|\Z)")
_CUT_WORD = re.compile(r"[\w.+\\-]{0,12}\Z")
_LONG_GAP = 4096
_RESUME = re.compile(rf'{grammar.BETWEEN_ENTRIES.pattern}|(?=\{{\s*"ph"\s*:)')
_LAST_ENTRY_END = re.compile(rf"\}}(?=[\s,]*{grammar.ARRAY_END})")
_MAYBE_BAD_TEXT = re.compile("[\udc80-\udcff]|" + r"\\u[dD][89a-fA-F]")
_WINDOW_BYTES = 2048

# Takes a text and a place between its entries, and returns how far from there they are valid.
PassOver = Callable[[bytes, int], int]


@dataclass
class Scan:
    # Each is an entry, or several with commas between them.
    entries: list[str] = field(default_factory=list)
    repaired: int = 0
    unreadable: int = 0
    # What follows the last whole entry: the start of the next, or what follows the array.
    rest: bytes = b""
    array_ended: bool = False

    def as_array(self) -> bytes:
        return f"[{','.join(self.entries)}]".encode()


def scan(data: bytes, *, is_last: bool, pass_over: PassOver | None = None) -> Scan:
    """Read the entries of `data`, which starts between two entries."""
    data, found, position = data.lstrip(), Scan(), 0
    size = _WINDOW_BYTES if pass_over else len(data)
    while True:
        start = pass_over(data, position) if pass_over else position
        if passed := start > position:
            found.entries.append(data[position : start - 1].decode())
        end = min(start + size, len(data))
        _scan_window(data[start:end], is_last and end == len(data), found)
        if found.array_ended or end == len(data):
            found.rest += data[end:]
            return found
        position = end - len(found.rest)
        # Each try to pass over may read far and gain nothing, as in blanks. So those get rare.
        size = _WINDOW_BYTES if passed and position > start else 8 * size


def _scan_window(data: bytes, is_last: bool, found: Scan) -> None:
    text = data.lstrip().decode(errors="surrogateescape")
    check_text = not text.isascii() or "\\u" in text
    is_settled = is_last or _ends_in_blanks(text)
    position = 0
    while (position := _skip_gap(text, position)) < len(text):
        if text[position] == "]":
            found.array_ended = True
            position += 1
            break
        end = _valid_entry_end(text, position, is_settled)
        if end is Failure.INCOMPLETE and not is_last:
            break
        if isinstance(end, int) and not (check_text and _has_bad_text(text[position:end])):
            entry = text[position:end]
        elif mended := _mend(text, position, is_last, end is Failure.INCOMPLETE, found):
            entry, end = mended
        else:
            break
        _check_size(end - position)
        found.entries.append(entry)
        position = end
    if not found.array_ended:
        _check_size(len(text) - position)
    found.rest = text[position:].encode(errors="surrogateescape")


def _ends_in_blanks(text: str) -> bool:
    """No name holds this many blanks, and waiting for their end could take any amount of memory."""
    return len(text) > _LONG_GAP and text[-_LONG_GAP:].isspace()


def _skip_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def _check_size(size: int) -> None:
    if size > grammar.MAX_ENTRY_BYTES:
        raise BadTrace(
            f"has an entry larger than {grammar.MAX_ENTRY_BYTES >> 20} MiB, "
            "which no profiler writes."
        )


def _decode(text: str, position: int) -> tuple[object, int] | Failure:
    """Return the valid value at `position`, with objects as tuples of pairs, and its end."""
    # An error counts the lines before it, so decoding in place would take quadratic time.
    size = 2048
    while True:
        window = text[position : position + size]
        try:
            value, length = grammar.VERBATIM.raw_decode(window)
            if length < size - 2:
                return value, position + length
        except RecursionError:
            raise grammar.too_deep() from None
        except json.JSONDecodeError as error:
            if not (error.msg.startswith("Unterminated") or _CUT_WORD.match(window, error.pos)):
                return Failure.UNREADABLE
            if len(window) < size:
                return Failure.INCOMPLETE
        except ValueError:
            return Failure.UNREADABLE
        size *= 8


def _valid_entry_end(text: str, position: int, is_settled: bool) -> int | Failure:
    if isinstance(decoded := _decode(text, position), Failure):
        return decoded
    value, end = decoded
    if isinstance(value, tuple) and "ts" in dict(value) and _LIKELY_END.match(text, end):
        return end
    # A bare quote and a brace in a name can look like the entry's end, so see what follows.
    if not isinstance(value, tuple) and _CUT_WORD.match(text, end):
        return Failure.INCOMPLETE
    if grammar.NOTHING_MORE.match(text, end):
        return end if is_settled else Failure.INCOMPLETE
    if _CLEAR_END.match(text, end):
        return end
    following = _skip_gap(text, end)
    if "," not in text[end:following]:
        return Failure.UNREADABLE
    if isinstance(after := _decode(text, following), Failure):
        return end if is_settled and after is Failure.INCOMPLETE else after
    return end


def _has_bad_text(entry: str) -> bool:
    if not _MAYBE_BAD_TEXT.search(entry):
        return False
    grammar.check_depth(entry)
    text = json.dumps(grammar.VERBATIM.decode(entry), ensure_ascii=False)
    return grammar.without_surrogates(text) != text


def _mend(text: str, position: int, is_last: bool, looks_cut: bool, found: Scan) -> Repaired | None:
    """Return the entry at `position` as valid JSON, or None if its end is not in the text."""
    result: Repaired | Failure = Failure.UNREADABLE
    if text[position] == "{":
        result = repair(text, position, is_entry=True, is_last=is_last or _ends_in_blanks(text))
    if isinstance(result, Repaired):
        found.repaired += 1
        return result
    # A last entry that is past repair can also be read as a string that runs to the file's end.
    if looks_cut or (
        result is Failure.INCOMPLETE and not (is_last and text.rstrip().endswith(("}", "]")))
    ):
        return None
    resume = _RESUME.search(text, position + 1)
    if resume is None and is_last:
        resume = _LAST_ENTRY_END.search(text, position)
    if resume is None:
        return None
    # It keeps its place, so that later entries keep their index, and its text, for a person.
    raw = grammar.without_surrogates(text[position : resume.end()].rstrip(", \t\r\n"))
    found.unreadable += 1
    return Repaired(json.dumps({"unreadable": raw}), resume.end())
