"""What the parser finds in the built-in SQL, written down, as parsing it all takes half a second.

`make docs` renews the file. An entry whose SQL has changed since is ignored.
"""

import json
import zlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

FILE = Path(__file__).with_name("index.json")


class Parsed(NamedTuple):
    checksum: int
    kind: str
    # Where the text goes on after the name.
    rest: int
    relations: list[str]
    functions: list[str]


def checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def look_up(name: str, text: str) -> Parsed | None:
    entry = _entries().get(name)
    return entry if entry and entry.checksum == checksum(text) else None


@cache
def _entries() -> dict[str, Parsed]:
    return {name: Parsed(*entry) for name, entry in json.loads(FILE.read_bytes()).items()}


def as_text(entries: Mapping[str, Parsed]) -> str:
    lines = (f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in sorted(entries.items()))
    return "{\n" + ",\n".join(lines) + "\n}\n"
