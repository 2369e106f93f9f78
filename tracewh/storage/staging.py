"""Scratch folders inside the warehouse, and the locks that tell live writers from dead ones."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from tracewh.storage import layout

PREFIX = ".staging-"
_LOCK = ".lock"


def new_id() -> str:
    return os.urandom(16).hex()


def _open_lock(path: Path) -> int:
    # On NFS an exclusive lock needs a file that is open for writing.
    return os.open(path, os.O_RDWR | os.O_CREAT, 0o666)


@contextmanager
def commit_lock(root: Path) -> Iterator[None]:
    """Exclude other writers from changing the tables. Readers never take it."""
    lock = _open_lock(root / _LOCK)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


class Staging:
    """A writer's own folder, locked for as long as the writer lives."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def __enter__(self) -> Self:
        self._created = [path for path in (self.root, *self.root.parents) if not path.exists()]
        while not self._claim():
            pass
        return self

    def _claim(self) -> bool:
        self.folder = self.root / f"{PREFIX}{new_id()}"
        self.folder.mkdir(parents=True)
        try:
            self._lock = _open_lock(self.folder / _LOCK)
        except FileNotFoundError:
            return False
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        # Until it was locked, another writer could take the folder for a dead one's.
        if os.fstat(self._lock).st_nlink:
            return True
        os.close(self._lock)
        return False

    def __exit__(self, *_: object) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)
        os.close(self._lock)
        # These are only empty if nothing was committed.
        with suppress(OSError):
            for path in self._created:
                path.rmdir()


def remove_abandoned(root: Path) -> None:
    """Remove the folders of dead writers."""
    for name in layout.names_in(root):
        if not name.startswith(PREFIX):
            continue
        try:
            lock = _open_lock(root / name / _LOCK)
        except OSError:
            continue
        try:
            with suppress(BlockingIOError):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                shutil.rmtree(root / name, ignore_errors=True)
        finally:
            os.close(lock)
