"""Scratch folders inside the warehouse, and the locks that tell live writers from dead ones."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tracewh.storage import layout

PREFIX = ".staging-"


def new_id() -> str:
    return os.urandom(16).hex()


@contextmanager
def locked(folder: Path, wait: bool = True) -> Iterator[bool]:
    """Exclude others who lock the folder. Give false if one of them has removed it meanwhile."""
    # On NFS an exclusive lock needs a file that is open for writing.
    with open(folder / ".lock", "ab") as file:
        fcntl.flock(file, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield os.fstat(file.fileno()).st_nlink > 0


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    """Give a writer a folder of its own, locked for as long as the writer lives."""
    created = [path for path in (root, *root.parents) if not path.exists()]
    with ExitStack() as stack:
        is_ours = False
        # Until it is locked, another writer can take the folder for a dead one's.
        while not is_ours:
            folder = root / f"{PREFIX}{new_id()}"
            folder.mkdir(parents=True)
            with suppress(FileNotFoundError):
                is_ours = stack.enter_context(locked(folder))
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            # These are only empty if nothing was committed.
            with suppress(OSError):
                for path in created:
                    path.rmdir()


def remove_abandoned(root: Path) -> None:
    """Remove the folders of dead writers."""
    for name in layout.names_in(root):
        if name.startswith(PREFIX):
            with suppress(OSError), locked(root / name, wait=False):
                shutil.rmtree(root / name, ignore_errors=True)
