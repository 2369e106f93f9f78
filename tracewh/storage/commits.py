"""Change a folder so that, wherever the writer stops, each rank is whole or absent.

Changes are made under the commit lock. So a data file that no commit names is always a leftover.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tracewh.errors import TracewhError
from tracewh.storage import layout
from tracewh.storage.layout import RankKey, Root
from tracewh.storage.schema import DATA_TABLES, TABLES
from tracewh.storage.staging import commit_lock, remove_abandoned

# Exists while the tables may hold files that no commit names. It is empty, so that a run can be
# dropped from a full disk.
CHANGING = ".changing"


def sync(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def write_errors(root: Root) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise TracewhError(
            f"Cannot write to {root}: {cause}. What it held is intact; "
            "mend that and run the same command again."
        ) from error


def initialise(root: Path, scratch: Path) -> None:
    if not layout.is_warehouse(root):
        marker = scratch / layout.MARKER
        marker.write_text(layout.MARKER_TEXT)
        sync(marker)
        os.replace(marker, root / layout.MARKER)
        sync(root)


@contextmanager
def changing(root: Path) -> Iterator[None]:
    """Hold the lock for commits and drops. If they do not finish, the next writer tidies up."""
    with commit_lock(root):
        _sweep(root)
        (root / CHANGING).touch()
        sync(root)
        try:
            yield
        except BaseException:
            with suppress(OSError):
                _sweep(root)
            raise
        (root / CHANGING).unlink()


def commit(root: Path, key: RankKey, staged: Path, row: Path) -> None:
    """Publish the synced files in the folder `staged`, whose name is their ingest id."""
    for table in DATA_TABLES:
        _publish(staged / f"{table}.parquet", Path(layout.data_path(root, table, key, staged.name)))
    _publish(row, Path(layout.commit_path(root, key)))
    _remove_uncommitted(root, key)


def drop(root: Path, key: RankKey) -> None:
    path = Path(layout.commit_path(root, key))
    path.unlink(missing_ok=True)
    sync(path.parent)
    _remove_uncommitted(root, key)


def _publish(source: Path, target: Path) -> None:
    created = [folder for folder in target.parents[:3] if not folder.exists()]
    target.parent.mkdir(parents=True, exist_ok=True)
    os.replace(source, target)
    # After a power cut, a commit must not outlive the names of its files.
    for folder in (target, *created):
        sync(folder.parent)


def _remove_uncommitted(root: Path, key: RankKey) -> None:
    ingest_id = layout.committed_id(root, key)
    for table in TABLES:
        folder = root / table / key.folder
        if table != "ranks":
            for name in layout.names_in(folder):
                if name.endswith(".parquet") and name != f"{ingest_id}.parquet":
                    (folder / name).unlink()
        if ingest_id is None:
            for empty in (folder, folder.parent):
                with suppress(OSError):
                    empty.rmdir()


def clear_leftovers(root: Path) -> None:
    """Remove what dead writers left behind."""
    remove_abandoned(root)
    if (root / CHANGING).exists():
        with commit_lock(root):
            _sweep(root)


def _sweep(root: Path) -> None:
    if not (root / CHANGING).exists():
        return
    for key in {key for table in TABLES for key in layout.partitions(root, table)}:
        # With a damaged commit, nobody can tell which files are left over.
        with suppress(TracewhError):
            _remove_uncommitted(root, key)
    for table in TABLES:
        for run_folder in layout.names_in(root / table):
            with suppress(OSError):
                (root / table / run_folder).rmdir()
    (root / CHANGING).unlink()
