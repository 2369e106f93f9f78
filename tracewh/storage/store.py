"""All that differs between a warehouse on disk and one in an object store.

A root is only a name, so it can be sent to another machine, which makes its own Store of it. Other
names here are relative to the root.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from tracewh.storage.layout import RankKey, Root

if TYPE_CHECKING:
    import duckdb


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


class Writer(Protocol):
    """The changes that need the commit lock."""

    def initialise(self, scratch: Scratch) -> None:
        """Make the root a warehouse, if it is none yet."""

    def commit(self, ranks: Mapping[RankKey, Ready]) -> None: ...

    def drop(self, keys: Collection[RankKey]) -> None: ...

    def publish(self, staged: Mapping[str, Root]) -> list[str]:
        """Put files from the outbox under these names, and return their stamps."""

    def write(self, name: str, data: bytes) -> None: ...

    def remove(self, names: Sequence[str]) -> None: ...

    def remove_folders(self, folders: Sequence[str]) -> None: ...


class Store(Protocol):
    def committed(self, run: str | None = None, rank: int | None = None) -> list[RankKey]: ...

    def snapshot(self, run: str | None = None, rank: int | None = None) -> dict[RankKey, str]:
        """Return the ingest id of each committed rank."""

    def event_bytes(self, snapshot: dict[RankKey, str]) -> dict[RankKey, int]:
        """Return the size of each rank's events, less those that have gone since."""

    def has_files(self, run: str) -> bool:
        """Whether anything of the run is left in the tables, committed or not."""

    def fetch_commits(self) -> bool:
        """Prepare for reading all of `ranks`. Return false if it is certain to be empty."""

    def own_sql(self) -> Iterator[tuple[Root, bytes]]: ...

    def names_in(self, folder: str) -> list[str]: ...

    def stamps(self, folder: str) -> Callable[[str], str]:
        """Give, for a file under the folder, what changes whenever it does; for no file, ''."""

    def attach(self, database: "duckdb.DuckDBPyConnection") -> None:
        """Let the database read the warehouse's files."""

    def clear_leftovers(self) -> None:
        """Remove what dead writers left behind."""

    def staging(self) -> AbstractContextManager[Scratch]: ...

    def is_open(self) -> bool:
        """On the store of an outbox: whether it is there, as this machine sees things."""

    def filling(self, name: str = "") -> AbstractContextManager[Path]:
        """On the store of an outbox: give a local folder, whose files end up under `name`."""

    def locked(self) -> AbstractContextManager[Writer]:
        """Exclude other writers, to change anything but the tables."""

    def changing(self) -> AbstractContextManager[Writer]:
        """Exclude other writers, to commit and drop. If that stops short, the next tidies up."""


def store_of(root: Root) -> Store:
    if isinstance(root, Path):
        from tracewh.storage.disk import Disk

        return Disk(root)
    from tracewh.storage.s3.bucket import Bucket

    return Bucket(root)
