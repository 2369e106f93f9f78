"""A warehouse in an object store. Listing takes a request for each 1,000 objects.

A lease, unlike a lock, can pass to another while its holder stalls. So the lease only keeps writers
from planning at once. What keeps ranks whole is that a commit changes only if it is still the one
that planning saw, and that a data file goes only once no commit can name it.
"""

import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from tracewh.errors import Denied, StoreError
from tracewh.storage import layout
from tracewh.storage.commits import CHANGING, Scratch, Stat, Store, Writer, write_errors
from tracewh.storage.layout import RankKey, Root
from tracewh.storage.s3 import filesystem
from tracewh.storage.s3.address import S3Path
from tracewh.storage.s3.client import ABSENT, each
from tracewh.storage.s3.lease import LEASE, Lease
from tracewh.storage.staging import PREFIX, new_id

if TYPE_CHECKING:
    import duckdb

# Far longer than a lease: a writer that has just checked its lease may stall before it commits.
# After this long, S3 also refuses a request for the age of its signature.
ABANDONED_S = 15 * 60.0
_IN_PARTITION = re.compile(r"run=([^/]*)/rank=(\d+)/([^/]*)\.parquet")
# DuckDB waits for one request a thread.
_LEAST_THREADS = 8


class Bucket(Store):
    root: S3Path
    each = staticmethod(each)

    def __init__(self, root: S3Path) -> None:
        self.root, self.client = root, root.client

    def _etags(self, table: str, start: str) -> dict[RankKey, dict[str, str]]:
        """List a table's files, committed or not, by rank and by name less the suffix."""
        found: dict[RankKey, dict[str, str]] = defaultdict(dict)
        for name, entry in self.client.under(self.root / table, start).items():
            if match := _IN_PARTITION.fullmatch(name):
                key = RankKey(unquote(match[1]), int(match[2]))
                if name.startswith(f"{key.folder}/"):
                    found[key][match[3]] = entry.etag
        return found

    def _commits(self, run: str | None = None, rank: int | None = None) -> dict[RankKey, str]:
        """Return the ETag of each commit."""
        start = ""
        if run is not None:
            start = f"{layout.run_folder(run) if rank is None else RankKey(run, rank).folder}/"
        etags = {
            key: files["rank"]
            for key, files in sorted(self._etags("ranks", start).items())
            if "rank" in files and rank in (None, key.rank)
        }
        self.client.cache.listed.update({self.root / key.commit: etags[key] for key in etags})
        return etags

    def committed(self, run: str | None = None, rank: int | None = None) -> list[RankKey]:
        return list(self._commits(run, rank))

    def snapshot(self, run: str | None = None, rank: int | None = None) -> dict[RankKey, str]:
        known = self.client.cache.ingest_ids
        versions = {k: (self.root / k.commit, etag) for k, etag in self._commits(run, rank).items()}
        found = self._named_ids([key for key in versions if versions[key] not in known])
        known.update({versions[key]: ingest_id for key, ingest_id in found.items()})
        return {key: known[version] for key, version in versions.items() if version in known}

    def stored_ids(self, table: str, keys: Collection[RankKey] | None) -> dict[RankKey, list[str]]:
        if keys is None:
            return {key: list(files) for key, files in self._etags(table, "").items()}
        found = self._etags(table, layout.common_start(keys)) if keys else {}
        return {key: list(found[key]) for key in keys if key in found}

    def names_in(self, folder: str) -> list[str]:
        return self.client.names_in(self.root / folder)

    def has_folder(self, folder: str) -> bool:
        return self.client.has_any(self.root / folder)

    def stats(self, folder: str, start: str = "") -> Callable[[str], Stat]:
        listed = cache(lambda: self.client.under(self.root / folder, start))
        return lambda name: (
            Stat(entry.size, entry.etag.strip('"')) if (entry := listed().get(name)) else Stat()
        )

    def read_commit(self, key: RankKey, *, afresh: bool = False) -> bytes | None:
        path = self.root / key.commit
        with suppress(FileNotFoundError):
            if afresh or not (etag := self.client.cache.listed.get(path)):
                return self.client.get(path)[0]
            return filesystem.read_version(self.client, path, etag)
        return None

    @contextmanager
    def fetched(self, name: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="tracewh-") as folder:
            self.client.download(self.root / name, copy := Path(folder) / "copy")
            yield copy

    def own_sql(self) -> Iterator[tuple[S3Path, bytes]]:
        folder = self.root / layout.USER_SQL
        listed = self.client.under(folder)
        for name in sorted(listed, key=lambda name: name.split("/")):
            path = folder / name
            if layout.is_sql_file(path.name):
                with suppress(FileNotFoundError):
                    yield path, filesystem.read_version(self.client, path, listed[name].etag)

    def attach(self, database: "duckdb.DuckDBPyConnection") -> None:
        database.register_filesystem(filesystem.for_duckdb())
        database.execute(f"SET threads = greatest(current_setting('threads'), {_LEAST_THREADS})")

    @contextmanager
    def staging(self) -> Iterator[Scratch]:
        outbox = self.root / f"{PREFIX}{new_id()}"
        # This lease excludes nobody. Its renewals show that the writer lives.
        with _scratch() as folder, Lease(self.client, outbox) as lease:
            try:
                lease.check_exclusive()
                yield Scratch(folder, outbox)
            finally:
                with suppress(StoreError):
                    names = self.client.under(outbox)
                    self.client.delete([outbox / name for name in names if name != LEASE])

    @contextmanager
    def filling(self, name: str = "") -> Iterator[Path]:
        with _scratch() as folder:
            yield folder
            each(lambda f: self.client.upload(f, self.root / name / f.name), folder.iterdir())

    @contextmanager
    def locked(self) -> Iterator[Writer]:
        with Lease(self.client, self.root) as lease:
            yield _BucketWriter(self, lease, {})

    @contextmanager
    def changing(self) -> Iterator[Writer]:
        marker = self.root / CHANGING
        with Lease(self.client, self.root) as lease:
            is_untidy = self.client.head(marker) is not None
            self.client.put(marker, b"")
            try:
                # Taken before the caller plans, so whatever it has not seen fails a condition.
                seen = {key.commit: etag for key, etag in self._commits().items()}
                yield _BucketWriter(self, lease, seen)
            except BaseException:
                # Whoever took the lease over may have removed it.
                with suppress(StoreError):
                    self.client.put(marker, b"")
                raise
            if not is_untidy or self._sweep():
                lease.check()
                self.client.delete([marker])

    def clear_leftovers(self) -> None:
        # One who may only read can still be told that there is nothing new to ingest.
        with suppress(Denied):
            # An outbox is dead if nothing in it, not even the lease, was written for long.
            staged = self.client.under(self.root, PREFIX)
            live = {name.partition("/")[0] for name in staged if staged[name].age < ABANDONED_S}
            if dead := [self.root / name for name in staged if name.partition("/")[0] not in live]:
                self.client.put(self.root / CHANGING, b"")
                self.client.delete(dead)
            if self.client.head(self.root / CHANGING):
                with self.changing():
                    pass

    def _sweep(self) -> bool:
        """Remove the data files that no commit names. Return false if some must wait.

        A writer keeps its staged files until it has committed their copies. So a file that is seen
        first in a table, then not in staging, and then in no commit, will never be in one.
        """
        files = self.data_files(None)
        staged = {(self.root / name).parent.name for name in self.client.under(self.root, PREFIX)}
        left = self.uncommitted(files)
        self.client.delete([self.root / name for name, id_ in left.items() if id_ not in staged])
        return staged.isdisjoint(left.values())


class _BucketWriter(Writer):
    def __init__(self, bucket: Bucket, lease: Lease, seen_etags: dict[str, str]) -> None:
        super().__init__(bucket)
        self._root, self._client = bucket.root, bucket.client
        self._lease, self._seen_etags = lease, seen_etags

    def move(self, staged: Root, name: str) -> str:
        assert isinstance(staged, S3Path)
        self._lease.check()
        try:
            # Not every store quotes an ETag in every answer.
            return self._client.copy(staged, self._root / name).strip('"')
        except FileNotFoundError as error:
            raise StoreError(
                f"{staged} was removed before it was committed. Run the same command again."
            ) from error

    def put_if_unchanged(self, file: Path, name: str) -> None:
        data = file.read_bytes()
        self._lease.check()
        self._client.put(self._root / name, data, self._seen_etags.get(name, ABSENT))

    def remove_if_unchanged(self, name: str) -> bool:
        if name in self._seen_etags:
            self._lease.check()
            self._client.delete_if(self._root / name, self._seen_etags[name])
        return name in self._seen_etags

    def write(self, name: str, data: bytes) -> None:
        self._lease.check()
        self._client.put(self._root / name, data)

    def update(self, name: str, change: Callable[[bytes | None], bytes]) -> None:
        content, etag = None, ABSENT
        with suppress(FileNotFoundError):
            content, entry = self._client.get(self._root / name)
            etag = entry.etag
        self._lease.check()
        self._client.put(self._root / name, change(content), etag)

    def remove(self, names: Sequence[str]) -> None:
        self._lease.check()
        self._client.delete([self._root / name for name in names])

    def remove_folders(self, folders: Sequence[str]) -> None:
        listings = each(lambda folder: self._client.under(self._root / folder), folders)
        found = zip(folders, listings, strict=True)
        self.remove([f"{folder}/{name}" for folder, names in found for name in names])


@contextmanager
def _scratch() -> Iterator[Path]:
    with (
        write_errors(Path(tempfile.gettempdir())),
        tempfile.TemporaryDirectory(prefix="tracewh-") as folder,
    ):
        yield Path(folder)
