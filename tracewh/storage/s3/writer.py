"""Change a warehouse in a store.

A lease, unlike a lock, can pass to another while its holder stalls. So the lease only keeps writers
from planning at once. What keeps ranks whole is that a commit changes only if it is still the one
that planning saw, and that a data file goes only once no commit can name it.
"""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from tracewh.storage import layout
from tracewh.storage.layout import RankKey, Root
from tracewh.storage.s3.address import S3Path, StoreError
from tracewh.storage.s3.client import ABSENT, Conflict, each
from tracewh.storage.s3.lease import Lease
from tracewh.storage.schema import DATA_TABLES
from tracewh.storage.store import Ready, Scratch

if TYPE_CHECKING:
    from tracewh.storage.s3.bucket import Bucket


class BucketWriter:
    def __init__(self, bucket: "Bucket", lease: Lease, seen: dict[RankKey, str]) -> None:
        self._bucket, self._lease, self._seen = bucket, lease, seen
        self._root, self._client = bucket.root, bucket.client

    def initialise(self, scratch: Scratch) -> None:
        if not layout.is_warehouse(self._root):
            with suppress(Conflict):
                self._client.put(self._root / layout.MARKER, layout.MARKER_TEXT.encode(), ABSENT)

    def commit(self, ranks: Mapping[RankKey, Ready]) -> None:
        def commit(key: RankKey) -> None:
            ready = ranks[key]
            self._lease.check()
            for table in DATA_TABLES:
                target = f"{table}/{key.folder}/{ready.folder.name}.parquet"
                self._copy(ready.folder / f"{table}.parquet", target)
            data = ready.commit.read_bytes()
            self._lease.check()
            self._client.put(self._bucket.commit_path(key), data, self._seen.get(key, ABSENT))

        outdated = self._data_files(ranks)
        each(commit, ranks)
        self._client.delete(outdated)

    def drop(self, keys: Collection[RankKey]) -> None:
        def drop(key: RankKey) -> None:
            self._lease.check()
            self._client.delete_if(self._bucket.commit_path(key), self._seen[key])

        held = {key for key in keys if key in self._seen}
        outdated = self._data_files(held)
        each(drop, sorted(held))
        self._client.delete(outdated)

    def _data_files(self, keys: Collection[RankKey]) -> list[S3Path]:
        """List the files that are outdated once these ranks' commits have changed.

        Whoever wrote one of them planned before that change, so its commit would be refused.
        """
        tables = DATA_TABLES if keys else ()
        listings = each(lambda t: self._bucket.files(t, layout.common_start(keys)), tables)
        return [
            self._root / f"{table}/{key.folder}/{ingest_id}.parquet"
            for table, files in zip(tables, listings, strict=True)
            for key in keys
            for ingest_id in files.get(key, ())
        ]

    def _copy(self, staged: Root, name: str) -> str:
        assert isinstance(staged, S3Path)
        try:
            return self._client.copy(staged, self._root / name)
        except FileNotFoundError as error:
            raise StoreError(
                f"{staged} was removed before it was committed. Run the same command again."
            ) from error

    def publish(self, staged: Mapping[str, Root]) -> list[str]:
        def publish(name: str) -> str:
            self._lease.check()
            # Not every store quotes an ETag in every answer.
            return self._copy(staged[name], name).strip('"')

        return each(publish, staged)

    def write(self, name: str, data: bytes) -> None:
        self._lease.check()
        self._client.put(self._root / name, data)

    def remove(self, names: Sequence[str]) -> None:
        self._lease.check()
        self._client.delete([self._root / name for name in names])

    def remove_folders(self, folders: Sequence[str]) -> None:
        listings = each(lambda folder: self._client.under(self._root / folder), folders)
        found = zip(folders, listings, strict=True)
        self.remove([f"{folder}/{name}" for folder, names in found for name in names])
