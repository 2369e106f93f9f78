"""Write a file so that it appears whole or not at all."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside the file and then replace it, so that a failure keeps what was there."""
    temporary = path.parent / f".tracewh-{secrets.token_hex(8)}.tmp"
    try:
        with temporary.open("xb") as stream:
            yield stream
        temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()
