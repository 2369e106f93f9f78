"""Change a warehouse so that, wherever the writer stops, each rank is whole or absent.

Callers hold the commit lock. So a data file that no commit names is always a leftover.
"""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tracewh.errors import TracewhError
from tracewh.warehouse import layout
from tracewh.warehouse.layout import RankKey
from tracewh.warehouse.schema import DATA_TABLES, TABLES
from tracewh.warehouse.staging import Staging, abandoned


def sync(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def write_errors(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise TracewhError(
            f"Cannot write to {root}: {cause}. What it held is intact; "
            "mend that and run the same command again."
        ) from error


def initialise(staging: Staging) -> None:
    if not layout.is_warehouse(staging.root):
        marker = staging.folder / layout.MARKER
        marker.write_text(json.dumps({"format": layout.FORMAT}) + "\n")
        sync(marker)
        os.replace(marker, staging.root / layout.MARKER)
        sync(staging.root)


def commit(staging: Staging, key: RankKey, ingest_id: str) -> None:
    """Publish the files in the staging folder's subfolder `ingest_id`, which are already synced."""
    staged = staging.folder / ingest_id
    with _tidying(staging, key):
        for table in DATA_TABLES:
            target = layout.data_path(staging.root, table, key, ingest_id)
            _publish(staged / f"{table}.parquet", Path(target))
        _publish(staged / layout.COMMIT, Path(layout.commit_path(staging.root, key)))


def drop(staging: Staging, key: RankKey) -> None:
    with _tidying(staging, key):
        path = Path(layout.commit_path(staging.root, key))
        path.unlink(missing_ok=True)
        sync(path.parent)


@contextmanager
def _tidying(staging: Staging, key: RankKey) -> Iterator[None]:
    staging.is_dirty = True
    try:
        yield
    finally:
        _remove_uncommitted(staging.root, key)
        staging.is_dirty = False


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
    swept = False
    for folder in abandoned(root):
        if not swept:
            for key in {key for table in TABLES for key in layout.partitions(root, table)}:
                # With a damaged commit, nobody can tell which files are left over.
                with suppress(TracewhError):
                    _remove_uncommitted(root, key)
            swept = True
        shutil.rmtree(folder, ignore_errors=True)
