"""Read and change a warehouse so that, wherever a writer stops, each rank is whole or absent.

A rank's data files are put in place first, and its commit, which names them, last. That is written
once, here, over what a store provides: the abstract methods, which list, put and delete. Names are
relative to the root.
"""

import os
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from tracewh.errors import os_errors
from tracewh.storage import layout
from tracewh.storage.layout import RankKey, Root
from tracewh.storage.schema import DATA_TABLES

if TYPE_CHECKING:
    import duckdb

T = TypeVar("T")
R = TypeVar("R")

# Exists while the tables may hold files that no commit names. It is empty, so that a run can be
# dropped from a full disk.
CHANGING = ".changing"


class _DamagedCommit(Exception):
    pass


class Scratch(NamedTuple):
    """A writer's own space, which cleaning up spares for as long as the writer lives."""

    # On this machine.
    folder: Path
    # Inside the warehouse, where any machine can leave files for this writer to commit.
    outbox: Root


class Ready(NamedTuple):
    """A rank to commit."""

    # Its data files, in an outbox. The folder's name is their ingest id.
    folder: Root
    # Its row of `ranks`, in the writer's scratch folder.
    commit: Path


class Stat(NamedTuple):
    size: int = 0
    # It changes whenever the file does, and is empty if there is no file.
    stamp: str = ""


class Store(ABC):
    root: Root

    @abstractmethod
    def committed(self, run: str | None = None, rank: int | None = None) -> list[RankKey]: ...

    @abstractmethod
    def stored_ids(self, table: str, keys: Collection[RankKey] | None) -> dict[RankKey, list[str]]:
        """List the ingest ids of a table's files, committed or not, for these ranks or for all."""

    @abstractmethod
    def names_in(self, folder: str) -> list[str]: ...

    @abstractmethod
    def has_folder(self, folder: str) -> bool: ...

    @abstractmethod
    def stats(self, folder: str, start: str = "") -> Callable[[str], Stat]:
        """Give a way to look up the files under the folder whose names start so."""

    @abstractmethod
    def read_commit(self, key: RankKey, *, afresh: bool = False) -> bytes | None:
        """Return it as it was last listed, or as it is now. It is None if there is none."""

    @abstractmethod
    def fetched(self, name: str) -> AbstractContextManager[Path]:
        """Give a file on this machine with that one's content."""

    @abstractmethod
    def own_sql(self) -> Iterator[tuple[Root, bytes]]: ...

    @abstractmethod
    def staging(self) -> AbstractContextManager[Scratch]: ...

    @abstractmethod
    def filling(self, name: str = "") -> AbstractContextManager[Path]:
        """On the store of an outbox: give a local folder, whose files end up under `name`."""

    @abstractmethod
    def locked(self) -> AbstractContextManager["Writer"]:
        """Exclude other writers, to change anything but the tables."""

    @abstractmethod
    def changing(self) -> AbstractContextManager["Writer"]:
        """Exclude other writers, to commit and drop. If that stops short, the next tidies up."""

    @abstractmethod
    def clear_leftovers(self) -> None:
        """Remove what dead writers left behind."""

    def each(self, function: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """Map in the way that suits the store."""
        return list(map(function, items))

    def attach(self, database: "duckdb.DuckDBPyConnection") -> None:  # noqa: B027
        """Let the database read the warehouse's files."""

    def snapshot(self, run: str | None = None, rank: int | None = None) -> dict[RankKey, str]:
        """Return the ingest id of each committed rank."""
        return self._named_ids(self.committed(run, rank))

    def _named_ids(self, keys: list[RankKey]) -> dict[RankKey, str]:
        # A commit's files exist, so a lone file is the one that it names: no need to open it.
        stored = self.stored_ids("events", keys)
        ids = {key: stored[key][0] if len(stored.get(key, ())) == 1 else "" for key in keys}
        unsure = [key for key in keys if not ids[key]]
        ids.update(zip(unsure, self.each(self._id_or_unknown, unsure), strict=True))
        return {key: ingest_id for key, ingest_id in ids.items() if ingest_id}

    def _id_or_unknown(self, key: RankKey) -> str:
        """No file has that id, so only a query that needs this rank fails."""
        try:
            return self._read_id(key)
        except _DamagedCommit:
            return "unknown"

    def _read_id(self, key: RankKey) -> str:
        """Return the ingest id that the rank's commit names now, or '' if it has none."""
        import pyarrow as pa
        import pyarrow.parquet as pq

        if (commit := self.read_commit(key, afresh=True)) is None:
            return ""
        try:
            file = pq.ParquetFile(pa.BufferReader(commit))
            return str(file.read(["ingest_id"], use_threads=False)[0][0].as_py())
        except (pa.ArrowException, OSError, IndexError, ValueError) as error:
            raise _DamagedCommit from error

    def event_bytes(self, snapshot: dict[RankKey, str]) -> dict[RankKey, int]:
        """Return the size of each rank's events, less those that have gone since."""
        stat = self.stats("", f"events/{layout.common_start(snapshot)}")
        found = {key: stat(key.data_file("events", id_)) for key, id_ in snapshot.items()}
        return {key: file.size for key, file in found.items() if file.stamp}

    def has_files(self, run: str) -> bool:
        """Whether anything of the run is left in the tables, committed or not."""
        folder = layout.run_folder(run)
        return any(self.has_folder(f"{table}/{folder}") for table in ("ranks", *DATA_TABLES))

    def data_files(self, keys: Collection[RankKey] | None) -> dict[RankKey, dict[str, str]]:
        """Return the name and ingest id of each data file of these ranks, or of all."""
        files: dict[RankKey, dict[str, str]] = defaultdict(dict)
        listings = self.each(lambda table: self.stored_ids(table, keys), DATA_TABLES)
        for table, stored in zip(DATA_TABLES, listings, strict=True):
            for key, ids in stored.items():
                files[key] |= {key.data_file(table, id_): id_ for id_ in ids}
        return files

    def uncommitted(self, files: dict[RankKey, dict[str, str]]) -> dict[str, str]:
        """Return those of the data files that no commit names."""
        committed = set(self.committed())

        def of_rank(key: RankKey) -> dict[str, str]:
            try:
                named = self._read_id(key) if key in committed else ""
            except _DamagedCommit:
                # With a damaged commit, nobody can tell which files are left over.
                return {}
            # A commit whose files are all absent may itself be what is damaged.
            if named and named not in files[key].values():
                return {}
            return {name: id_ for name, id_ in files[key].items() if id_ != named}

        keys = [key for key in files if key not in committed or len({*files[key].values()}) > 1]
        return {name: id_ for left in self.each(of_rank, keys) for name, id_ in left.items()}


class Writer(ABC):
    """The changes that need other writers excluded."""

    def __init__(self, store: Store) -> None:
        self._store = store

    @abstractmethod
    def move(self, staged: Root, name: str) -> str:
        """Put a file from the outbox under this name, and return its stamp."""

    @abstractmethod
    def put_if_unchanged(self, file: Path, name: str) -> None:
        """Put a scratch file under a name that is absent, or as this writer first saw it."""

    @abstractmethod
    def remove_if_unchanged(self, name: str) -> bool:
        """Remove a commit that is as this writer first saw it. Return false if it saw none."""

    @abstractmethod
    def write(self, name: str, data: bytes) -> None: ...

    @abstractmethod
    def update(self, name: str, change: Callable[[bytes | None], bytes]) -> None:
        """Replace a small file by what `change` makes of it, unless another writer did so first."""

    @abstractmethod
    def remove(self, names: Sequence[str]) -> None: ...

    @abstractmethod
    def remove_folders(self, folders: Sequence[str]) -> None: ...

    def initialise(self, scratch: Scratch) -> None:
        """Make the root a warehouse, if it is none yet."""
        if not layout.is_warehouse(self._store.root):
            marker = scratch.folder / layout.MARKER
            marker.write_text(layout.MARKER_TEXT)
            sync(marker)
            self.put_if_unchanged(marker, layout.MARKER)

    def commit(self, ranks: Mapping[RankKey, Ready]) -> None:
        def commit(key: RankKey) -> None:
            folder = ranks[key].folder
            for table in DATA_TABLES:
                self.move(folder / f"{table}.parquet", key.data_file(table, folder.name))
            self.put_if_unchanged(ranks[key].commit, key.commit)
            self.remove(list(outdated[key]))

        # Whoever wrote one of these planned before this change, so its commit would be refused.
        outdated = self._store.data_files(ranks)
        self._store.each(commit, ranks)

    def drop(self, keys: Collection[RankKey]) -> None:
        outdated = self._store.data_files(keys)
        gone = self._store.each(lambda key: self.remove_if_unchanged(key.commit), keys)
        self.remove([name for key in compress(keys, gone) for name in outdated[key]])

    def publish(self, staged: Mapping[str, Root]) -> list[str]:
        """Put files from the outbox under these names, and return their stamps."""
        return self._store.each(lambda name: self.move(staged[name], name), staged)


def sync(path: str | Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_errors(root: Root) -> AbstractContextManager[None]:
    remedy = "What it held is intact; mend that and run the same command again."
    return os_errors(f"Cannot write to {root}", remedy)
