"""Write a file so that it appears whole or not at all."""

import errno
import os
import re
import secrets
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import BinaryIO

from tracewh.errors import TracewhError, os_errors
from tracewh.storage.layout import StrPath
from tracewh.storage.s3 import address

# Whoever holds such a file open would never see one that took its place.
_DESCRIPTOR = re.compile(r"/dev/(?:stderr$|fd/)|/proc/[^/]+/fd/")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside the file and then replace it, so that a failure keeps what was there."""
    temporary = path.parent / f".tracewh-{secrets.token_hex(8)}.tmp"
    try:
        with temporary.open("xb") as stream:
            with suppress(FileNotFoundError):
                _take_over(stream.fileno(), path.stat())
            yield stream
        temporary.replace(path)
    finally:
        with suppress(OSError):
            temporary.unlink()


def _take_over(file: int, old: os.stat_result) -> None:
    """Give it the old file's group, owner and mode, as far as this user and file system may."""
    for owner in (-1, old.st_uid):
        with suppress(OSError):
            os.fchown(file, owner, old.st_gid)
    with suppress(OSError):
        os.fchmod(file, stat.S_IMODE(old.st_mode))


def is_stdout(file: StrPath) -> bool:
    """Whether it is `-`, or a name such as /dev/stdout."""
    with suppress(OSError, ValueError):
        is_same = os.fspath(file).startswith(("/dev/", "/proc/")) and os.path.samestat(
            os.stat(file), os.fstat(1)
        )
        return is_same or file == "-"
    return False


@contextmanager
def output_file(file: StrPath, *, make_folders: bool = True) -> Iterator[BinaryIO]:
    """Write a file that the user named, or say in one line why not.

    A link leads to its target. A pipe or a device gets the content once that is whole.
    """
    name = os.fspath(file)
    if "\0" in name or name.endswith(os.sep):
        raise TracewhError(f"Cannot write {name!r}: it cannot name a file.")
    if is_stdout(file):
        with _spooled(lambda: nullcontext(sys.stdout.buffer)) as stream:
            yield stream
        return
    given = Path(address.local(file))
    with os_errors(f"Cannot write {name}"):
        try:
            mode = given.stat().st_mode
        except FileNotFoundError:
            mode = None
        if mode is not None and stat.S_ISDIR(mode):
            raise TracewhError(f"Cannot write {name}: it is a folder.")
        if mode is not None and not os.access(given, os.W_OK):
            raise PermissionError(errno.EACCES, name)
        if mode is not None and (_DESCRIPTOR.match(name) or not stat.S_ISREG(mode)):
            with _spooled(lambda: given.open("ab")) as stream:
                yield stream
            return
        path = Path(os.path.realpath(given))
        if make_folders and not path.parent.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as stream:
            yield stream


@contextmanager
def _spooled(opener: Callable[[], AbstractContextManager[BinaryIO]]) -> Iterator[BinaryIO]:
    with tempfile.TemporaryFile() as spool:
        yield spool
        spool.seek(0)
        with opener() as out:
            shutil.copyfileobj(spool, out)
            out.flush()
