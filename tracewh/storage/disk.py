"""A warehouse in a folder: files appear by rename, and writers take turns by flock."""

import os
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from tracewh.errors import TracewhError
from tracewh.storage import commits, layout
from tracewh.storage.layout import RankKey, Root
from tracewh.storage.schema import TABLES
from tracewh.storage.staging import Staging, commit_lock
from tracewh.storage.store import Ready, Scratch

if TYPE_CHECKING:
    import duckdb


class Disk:
    def __init__(self, root: Path) -> None:
        self.root = root

    def committed(self, run: str | None = None, rank: int | None = None) -> list[RankKey]:
        return layout.committed(self.root, run, rank)

    def snapshot(self, run: str | None = None, rank: int | None = None) -> dict[RankKey, str]:
        return layout.snapshot(self.root, run, rank)

    def event_bytes(self, snapshot: dict[RankKey, str]) -> dict[RankKey, int]:
        sizes = {}
        for key, ingest_id in snapshot.items():
            with suppress(FileNotFoundError):
                sizes[key] = os.path.getsize(layout.data_path(self.root, "events", key, ingest_id))
        return sizes

    def has_files(self, run: str) -> bool:
        return any(os.path.exists(self.root / table / layout.run_folder(run)) for table in TABLES)

    def fetch_commits(self) -> bool:
        return (self.root / "ranks").is_dir()

    def own_sql(self) -> Iterator[tuple[Path, bytes]]:
        return sql_files(self.root / layout.USER_SQL)

    def names_in(self, folder: str) -> list[str]:
        return layout.names_in(self.root / folder)

    def stamps(self, folder: str) -> Callable[[str], str]:
        return lambda name: _stamp(f"{self.root}/{folder}/{name}")

    def attach(self, database: "duckdb.DuckDBPyConnection") -> None:
        pass

    def clear_leftovers(self) -> None:
        if os.access(self.root, os.W_OK):
            commits.clear_leftovers(self.root)

    @contextmanager
    def staging(self) -> Iterator[Scratch]:
        with Staging(self.root) as staging:
            yield Scratch(staging.folder, staging.folder)

    def is_open(self) -> bool:
        return self.root.is_dir()

    @contextmanager
    def filling(self, name: str = "") -> Iterator[Path]:
        # Never the outbox itself: where that is missing, nobody would collect the files.
        if name:
            (self.root / name).mkdir()
        yield self.root / name

    @contextmanager
    def locked(self) -> Iterator["DiskWriter"]:
        with commit_lock(self.root):
            yield DiskWriter(self.root)

    @contextmanager
    def changing(self) -> Iterator["DiskWriter"]:
        with commits.changing(self.root):
            yield DiskWriter(self.root)


class DiskWriter:
    def __init__(self, root: Path) -> None:
        self._root = root

    def initialise(self, scratch: Scratch) -> None:
        commits.initialise(self._root, scratch.folder)

    def commit(self, ranks: Mapping[RankKey, Ready]) -> None:
        for key, ready in ranks.items():
            commits.commit(self._root, key, Path(str(ready.folder)), ready.commit)

    def drop(self, keys: Collection[RankKey]) -> None:
        for key in keys:
            commits.drop(self._root, key)

    def publish(self, staged: Mapping[str, Root]) -> list[str]:
        for name, file in staged.items():
            (self._root / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(str(file), self._root / name)
        return [_stamp(f"{self._root}/{name}") for name in staged]

    def write(self, name: str, data: bytes) -> None:
        path = self._root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(".draft")
        draft.write_bytes(data)
        draft.replace(path)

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
    for path in sorted(folder.rglob("*.sql")):
        if not path.name.startswith("."):
            try:
                yield path, path.read_bytes()
            except OSError as error:
                raise TracewhError(f"{path} cannot be read: {error.strerror}.") from error


def _stamp(path: str) -> str:
    try:
        stat = os.stat(path)
    except OSError:
        return ""
    return f"{stat.st_size} {stat.st_mtime_ns}"
