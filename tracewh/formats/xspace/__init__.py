"""XSpace, the protobuf that the profilers of JAX and TensorFlow write."""

import re
from collections.abc import Collection

SUFFIX = ".xplane.pb"
# A first plane: its length, perhaps its id, and its name. In JSON those bytes cannot occur.
_START = re.compile(rb"\n%b(?:\x08%b)?\x12%b[ -~]{2}" % ((rb"[\x80-\xff]{0,9}[\x00-\x7f]",) * 3))


def recognises(start: bytes, name: str) -> bool:
    return bool(_START.match(start)) or (SUFFIX in name and start.startswith(b"\n"))


def is_export(name: str, stem: str, beside: Collection[str]) -> bool:
    """JAX writes each profile again as JSON."""
    if stem == "perfetto_trace":
        return any(SUFFIX in other for other in beside)
    return SUFFIX not in name and stem + SUFFIX in beside
