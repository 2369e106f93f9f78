"""Keep an answer short enough for an agent's context, and say what that cut."""

import json
import math
from collections.abc import Iterator
from typing import Any

Answer = dict[str, Any]

MOST_CHARACTERS = 16_000
MOST_ROWS = 500
MOST_COLUMNS = 100
# A kernel's name can take thousands.
CELL_CHARACTERS = 200
PROSE_CHARACTERS = 1_000
# The notes come last, and are never cut.
_ROOM_FOR_NOTES = 500


def shortened(text: str, most: int) -> str:
    """
    >>> shortened("ampere_sgemm", 6), shortened("gemm", 6)
    ('ampere...', 'gemm')
    """
    return text if len(text) <= most else f"{text[:most]}..."


def as_text(answer: Answer, longest: int, to_narrow: str) -> str:
    """Return JSON of bounded size, with no text over `longest`. `to_narrow` is advice."""
    cut_texts: list[str] = []

    def plain(value: Any, most: int) -> Any:
        if isinstance(value, dict):
            return {key: plain(each, most) for key, each in value.items()}
        if isinstance(value, list | tuple):
            return [plain(each, most) for each in value]
        if isinstance(value, float) and not math.isfinite(value):
            return None
        if isinstance(value, str) and len(value) > most:
            cut_texts.append(value)
            return shortened(value, most)
        return value

    result = plain({key: value for key, value in answer.items() if key != "notes"}, longest)
    notes = [shortened(note, PROSE_CHARACTERS) for note in answer.get("notes", ())[:5]]
    cut_lists = _fit(result, MOST_CHARACTERS - _ROOM_FOR_NOTES - len(_json(notes)))
    if cut_texts:
        notes.append(f"Text that ends in ... is cut at {longest:,} characters.")
    if cut_lists:
        cuts = ", ".join(cut_lists)
        notes.append(f"An answer holds {MOST_CHARACTERS:,} characters, so {cuts}. {to_narrow}")
    return _json(result | ({"notes": notes} if notes else {}))


def _fit(result: Answer, room: int) -> list[str]:
    """Drop items from the ends of the largest lists, and say what is left of each."""
    cut: dict[str, int] = {}
    while (excess := len(_json(result)) - room) > 0 and (lists := list(_lists(result))):
        key, items = max(lists, key=lambda pair: len(_json(pair[1])))
        # At most half at a time, after which another list may be the largest.
        for _ in range((len(items) + 1) // 2):
            if excess > 0:
                excess -= len(_json(items.pop())) + 1
        cut[key] = len(items)
    return [f"`{key}` is cut to its first {count}" for key, count in cut.items()]


def _lists(value: Answer) -> Iterator[tuple[str, list[Any]]]:
    for key, each in value.items():
        if isinstance(each, dict):
            yield from _lists(each)
        # Rows mean nothing without all their columns, so those go last.
        elif each and isinstance(each, list) and not (key == "columns" and value.get("rows")):
            yield key, each


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
