"""What the parts of the JSON reader agree on: an entry's keys, its edges and its limits."""

import json
import re
from typing import NoReturn

import numpy as np

from tracewh.errors import BadTrace

MAX_ENTRY_BYTES = 64 << 20
MAX_DEPTH = 200

# The keys that become columns, and the others that writers are known to use.
STORED_KEYS = ("ph", "cat", "name", "pid", "tid", "ts", "dur", "id", "s", "bp", "args")
ENTRY_KEYS = frozenset((*STORED_KEYS, "tts", "tdur", "cname", "sf", "id2", "scope", "attr"))

# No valid string can hold this, since its quotes would be escaped. Nested objects can.
ENTRY_START = rf'\{{\s*"(?:{"|".join(sorted(ENTRY_KEYS))})"\s*:'
BETWEEN_ENTRIES = re.compile(rf"\}}\s*,(?=\s*{ENTRY_START})")
ARRAY_END = r'\]\s*+(?:\Z|,?\s*+\}|,\s*+"[^"]*+"\s*+:)'
# All that is left of a text that stops before it shows whether an entry has just ended.
NOTHING_MORE = re.compile(r'[\s,]*+(?:\{\s*+(?:"\w*"?\s*)?|\]\s*+(?:,\s*+(?:"[^"]*+"?\s*)?)?)?\Z')
# Without these, a trace's rank or times would be wrong.
VITAL_MEMBER = re.compile(r'"(?:distributedInfo|baseTimeNanoseconds|deviceProperties)"\s*:')

_STRING = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+(?:"|\\?\Z)', re.DOTALL)
_SURROGATE = re.compile("[\ud800-\udfff]")


def _reject(word: str) -> NoReturn:
    raise ValueError(f"{word} is not JSON")


STRICT = json.JSONDecoder(parse_constant=_reject)


# Keeps numbers as text, since Python refuses very long ones, and keeps repeated keys.
VERBATIM = json.JSONDecoder(
    parse_constant=_reject, parse_int=str, parse_float=str, object_pairs_hook=tuple
)


def without_surrogates(text: str) -> str:
    """Put U+FFFD for invalid bytes and for halves of a surrogate pair."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def too_deep() -> BadTrace:
    return BadTrace(f"nests JSON deeper than {MAX_DEPTH} levels, which no profiler does.")


def check_depth(text: str, outer: int = 0) -> None:
    """Refuse valid JSON that, inside `outer` levels, nests past the limit."""
    if text.count("[") + text.count("{") + outer <= MAX_DEPTH:
        return
    # Setting this bit turns square brackets into curly ones.
    folded = np.frombuffer(_STRING.sub("", text).encode(errors="replace"), np.uint8) | 0x20
    brackets = folded[(folded == ord("{")) | (folded == ord("}"))]
    levels = np.cumsum(np.where(brackets == ord("{"), np.int8(1), np.int8(-1)), dtype=np.int32)
    if levels.max(initial=0) + outer > MAX_DEPTH:
        raise too_deep()
