"""A warehouse in a folder: files appear by rename, and writers take turns by flock.

Changes are made under the lock. So a data file that no commit names is always a leftover.
"""

import os
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

from tracewh.errors import os_errors
from tracewh.storage import atomic, layout, staging
from tracewh.storage.commits import CHANGING, Scratch, Stat, Store, Writer, sync
from tracewh.storage.layout import RankKey, Root
from tracewh.storage.schema import TABLES


class Disk(Store):
    root: Path

    def __init__(self, root: Path) -> None:
        self.root = root

    def _partitions(self, table: str, run: str | None = None) -> Iterator[RankKey]:
        """Yield the ranks that have a folder in this table, committed or not."""
        for folder in self.names_in(table) if run is None else [layout.run_folder(run)]:
            name = unquote(folder.removeprefix("run="))
            if folder == layout.run_folder(name):
                for entry in self.names_in(f"{table}/{folder}"):
                    if entry.startswith("rank=") and entry[5:].isdecimal():
                        yield RankKey(name, int(entry[5:]))

    def committed(self, run: str | None = None, rank: int | None = None) -> list[RankKey]:
        keys = (key for key in self._partitions("ranks", run) if rank in (None, key.rank))
        return sorted(key for key in keys if os.path.exists(f"{self.root}/{key.commit}"))

    def stored_ids(self, table: str, keys: Collection[RankKey] | None) -> dict[RankKey, list[str]]:
        return {
            key: [n[:-8] for n in self.names_in(f"{table}/{key.folder}") if n.endswith(".parquet")]
            for key in (self._partitions(table) if keys is None else keys)
        }

    def names_in(self, folder: str) -> list[str]:
        return layout.names_in(f"{self.root}/{folder}")

    def has_folder(self, folder: str) -> bool:
        return os.path.isdir(self.root / folder)

    def stats(self, folder: str, start: str = "") -> Callable[[str], Stat]:
        return lambda name: _stat(f"{self.root}/{folder}/{name}")

    def read_commit(self, key: RankKey, *, afresh: bool = False) -> bytes | None:
        with suppress(FileNotFoundError):
            return (self.root / key.commit).read_bytes()
        return None

    @contextmanager
    def fetched(self, name: str) -> Iterator[Path]:
        yield self.root / name

    def own_sql(self) -> Iterator[tuple[Path, bytes]]:
        return sql_files(self.root / layout.USER_SQL)

    @contextmanager
    def staging(self) -> Iterator[Scratch]:
        with staging.scratch_folder(self.root) as folder:
            yield Scratch(folder, folder)

    @contextmanager
    def filling(self, name: str = "") -> Iterator[Path]:
        # Never the outbox itself: where that is missing, nobody would collect the files.
        if name:
            (self.root / name).mkdir()
        yield self.root / name

    @contextmanager
    def locked(self) -> Iterator[Writer]:
        with staging.locked(self.root):
            yield _DiskWriter(self)

    @contextmanager
    def changing(self) -> Iterator[Writer]:
        with self.locked() as writer:
            self._sweep(writer)
            (self.root / CHANGING).touch()
            sync(self.root)
            try:
                yield writer
            except BaseException:
                with suppress(OSError):
                    self._sweep(writer)
                raise
            (self.root / CHANGING).unlink()

    def clear_leftovers(self) -> None:
        if os.access(self.root, os.W_OK):
            staging.remove_abandoned(self.root)
            if (self.root / CHANGING).exists():
                with self.locked() as writer:
                    self._sweep(writer)

    def _sweep(self, writer: Writer) -> None:
        if (self.root / CHANGING).exists():
            writer.remove(list(self.uncommitted(self.data_files(None))))
            for table in TABLES:
                for pattern in ("run=*/rank=*", "run=*"):
                    for folder in (self.root / table).glob(pattern):
                        with suppress(OSError):
                            folder.rmdir()
            (self.root / CHANGING).unlink()


class _DiskWriter(Writer):
    """Under the lock nothing changes, so every condition holds."""

    def __init__(self, disk: Disk) -> None:
        super().__init__(disk)
        self._root = disk.root
        self._unsynced: set[Path] = set()

    def move(self, staged: Root, name: str) -> str:
        target = self._root / name
        created = [folder for folder in target.parents[:3] if not folder.exists()]
        target.parent.mkdir(parents=True, exist_ok=True)
        os.replace(str(staged), target)
        self._unsynced |= {path.parent for path in (target, *created)}
        return _stat(str(target)).stamp

    def put_if_unchanged(self, file: Path, name: str) -> None:
        # After a power cut, a commit must not outlive the names of its files.
        self._sync_folders()
        self.move(file, name)
        self._sync_folders()

    def _sync_folders(self) -> None:
        while self._unsynced:
            sync(self._unsynced.pop())

    def remove_if_unchanged(self, name: str) -> bool:
        (self._root / name).unlink(missing_ok=True)
        sync((self._root / name).parent)
        self._remove_empty_parents(name)
        return True

    def write(self, name: str, data: bytes) -> None:
        (self._root / name).parent.mkdir(parents=True, exist_ok=True)
        with atomic.replacing(self._root / name) as file:
            file.write(data)

    def update(self, name: str, change: Callable[[bytes | None], bytes]) -> None:
        path = self._root / name
        content = change(path.read_bytes() if path.exists() else None)
        with staging.scratch_folder(self._root) as folder:
            (folder / "new").write_bytes(content)
            sync(folder / "new")
            self.put_if_unchanged(folder / "new", name)

    def remove(self, names: Sequence[str]) -> None:
        for name in names:
            (self._root / name).unlink(missing_ok=True)
            self._remove_empty_parents(name)

    def remove_folders(self, folders: Sequence[str]) -> None:
        for folder in folders:
            with suppress(FileNotFoundError, NotADirectoryError):
                shutil.rmtree(self._root / folder)
                self._remove_empty_parents(folder)

    def _remove_empty_parents(self, name: str) -> None:
        with suppress(OSError):
            for folder in Path(name).parents[:-2]:
                (self._root / folder).rmdir()


def sql_files(folder: Path) -> Iterator[tuple[Path, bytes]]:
    for path in sorted(path for path in folder.rglob("*") if layout.is_sql_file(path.name)):
        with os_errors(f"{path} cannot be read"):
            yield path, path.read_bytes()


def _stat(path: str) -> Stat:
    try:
        stat = os.stat(path)
    except OSError:
        return Stat()
    return Stat(stat.st_size, f"{stat.st_size} {stat.st_mtime_ns}")
