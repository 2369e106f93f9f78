"""A warehouse in an object store. Listing takes a request for each 1,000 objects."""

import re
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote

from tracewh.storage import commits, layout
from tracewh.storage.layout import RankKey
from tracewh.storage.s3 import filesystem, leftovers
from tracewh.storage.s3.address import Denied, S3Path, StoreError
from tracewh.storage.s3.client import Entry, each
from tracewh.storage.s3.lease import NAME as LEASE
from tracewh.storage.s3.lease import Lease
from tracewh.storage.s3.writer import BucketWriter
from tracewh.storage.schema import TABLES
from tracewh.storage.staging import PREFIX, new_id
from tracewh.storage.store import Scratch

if TYPE_CHECKING:
    import duckdb

_IN_PARTITION = re.compile(r"run=([^/]*)/rank=(\d+)/([^/]*)\.parquet")
# DuckDB waits for one request a thread.
_LEAST_THREADS = 8


class Bucket:
    def __init__(self, root: S3Path) -> None:
        self.root, self.client = root, root.client

    def files(self, table: str, start: str = "") -> dict[RankKey, dict[str, Entry]]:
        """List a table's files, committed or not, by rank and by name less the suffix."""
        found: dict[RankKey, dict[str, Entry]] = defaultdict(dict)
        for name, entry in self.client.under(self.root / table, start).items():
            if match := _IN_PARTITION.fullmatch(name):
                key = RankKey(unquote(match[1]), int(match[2]))
                if name.startswith(f"{key.folder}/"):
                    found[key][match[3]] = entry
        return dict(found)

    def commit_path(self, key: RankKey) -> S3Path:
        return self.root / f"ranks/{key.folder}/{layout.COMMIT}"

    def commits(self, run: str | None = None, rank: int | None = None) -> dict[RankKey, str]:
        """Return the ETag of each commit."""
        etags = {
            key: files["rank"].etag
            for key, files in sorted(self.files("ranks", _start(run, rank)).items())
            if "rank" in files and rank in (None, key.rank)
        }
        self.client.cache.listed.update({self.commit_path(key): etags[key] for key in etags})
        return etags

    def committed_id(self, key: RankKey) -> str | None:
        """Ask the store which ingest id the rank's commit names now."""
        path = self.commit_path(key)
        try:
            data, entry = self.client.get(path)
        except FileNotFoundError:
            return None
        ingest_id = self.client.cache.ingest_ids[path, entry.etag] = layout.id_in(data, path)
        return ingest_id

    def committed(self, run: str | None = None, rank: int | None = None) -> list[RankKey]:
        return list(self.commits(run, rank))

    def snapshot(self, run: str | None = None, rank: int | None = None) -> dict[RankKey, str]:
        known = self.client.cache.ingest_ids
        versions = {k: (self.commit_path(k), etag) for k, etag in self.commits(run, rank).items()}
        if new := [key for key in versions if versions[key] not in known]:
            # A commit's files exist, so a lone file is the one that it names: no need to open it.
            events = self.files("events", layout.common_start(new))
            for key in new:
                if len(events.get(key, ())) == 1:
                    known.setdefault(versions[key], *events[key])
        ids = {key: known.get(version) for key, version in versions.items()}
        unsure = [key for key in ids if ids[key] is None]
        ids.update(zip(unsure, each(self.committed_id, unsure), strict=True))
        return {key: ingest_id for key, ingest_id in ids.items() if ingest_id}

    def event_bytes(self, snapshot: dict[RankKey, str]) -> dict[RankKey, int]:
        files = self.files("events", layout.common_start(snapshot)) if snapshot else {}
        return {k: files[k][id_].size for k, id_ in snapshot.items() if id_ in files.get(k, ())}

    def has_files(self, run: str) -> bool:
        return any(self.files(table, _start(run, None)) for table in TABLES)

    def fetch_commits(self) -> bool:
        def fetch(key: RankKey) -> None:
            with suppress(FileNotFoundError):
                filesystem.read_version(self.client, self.commit_path(key), etags[key])

        etags = self.commits()
        each(fetch, etags)
        return bool(etags)

    def own_sql(self) -> Iterator[tuple[S3Path, bytes]]:
        folder = self.root / layout.USER_SQL
        listed = self.client.under(folder)
        for name in sorted(listed, key=lambda name: name.split("/")):
            path = folder / name
            if name.endswith(".sql") and not path.name.startswith("."):
                with suppress(FileNotFoundError):
                    yield path, filesystem.read_version(self.client, path, listed[name].etag)

    def names_in(self, folder: str) -> list[str]:
        return self.client.names_in(self.root / folder)

    def stamps(self, folder: str) -> Callable[[str], str]:
        listed = cache(lambda: self.client.under(self.root / folder))
        return lambda name: listed()[name].etag.strip('"') if name in listed() else ""

    def attach(self, database: "duckdb.DuckDBPyConnection") -> None:
        database.register_filesystem(filesystem.for_duckdb())
        database.execute(f"SET threads = greatest(current_setting('threads'), {_LEAST_THREADS})")

    def clear_leftovers(self) -> None:
        # One who may only read can still be told that there is nothing new to ingest.
        with suppress(Denied):
            leftovers.remove_abandoned(self)
            if self.client.head(self.root / commits.CHANGING):
                with self.changing():
                    pass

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
                    leftovers.empty(self.client, outbox)

    def is_open(self) -> bool:
        # Not HEAD, whose refusal gives no reason.
        return bool(self.client.under(self.root, LEASE))

    @contextmanager
    def filling(self, name: str = "") -> Iterator[Path]:
        with _scratch() as folder:
            yield folder
            each(lambda f: self.client.upload(f, self.root / name / f.name), folder.iterdir())

    @contextmanager
    def locked(self) -> Iterator[BucketWriter]:
        with Lease(self.client, self.root) as lease:
            yield BucketWriter(self, lease, {})

    @contextmanager
    def changing(self) -> Iterator[BucketWriter]:
        marker = self.root / commits.CHANGING
        with Lease(self.client, self.root) as lease:
            is_untidy = self.client.head(marker) is not None
            self.client.put(marker, b"")
            try:
                # Taken before the caller plans, so whatever it has not seen fails a condition.
                yield BucketWriter(self, lease, self.commits())
            except BaseException:
                # Whoever took the lease over may have removed it.
                with suppress(StoreError):
                    self.client.put(marker, b"")
                raise
            if not is_untidy or leftovers.sweep(self):
                lease.check()
                self.client.delete([marker])


@contextmanager
def _scratch() -> Iterator[Path]:
    with (
        commits.write_errors(Path(tempfile.gettempdir())),
        tempfile.TemporaryDirectory(prefix="tracewh-") as folder,
    ):
        yield Path(folder)


def _start(run: str | None, rank: int | None) -> str:
    if run is None:
        return ""
    return f"{layout.run_folder(run) if rank is None else RankKey(run, rank).folder}/"
