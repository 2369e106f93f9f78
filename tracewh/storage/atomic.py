"""Write a file so that it appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from tracewh.errors import TracewhError, os_errors
from tracewh.storage.layout import StrPath
from tracewh.storage.s3 import address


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


@contextmanager
def output_file(file: StrPath, *, make_folders: bool = True) -> Iterator[BinaryIO]:
    """Replace a file that the user named, or say in one line why not."""
    name = os.fspath(file)
    if "\0" in name or name.endswith(os.sep):
        raise TracewhError(f"Cannot write {name!r}: it cannot name a file.")
    path = Path(os.path.realpath(address.local(file)))
    with os_errors(f"Cannot write {name}"):
        if path.exists() and not path.is_file():
            raise TracewhError(f"Cannot write {name}: it is not a regular file.")
        if make_folders and not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as stream:
            yield stream
