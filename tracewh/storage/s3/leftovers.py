"""Remove what dead writers left in a store, and nothing that a slow one may yet commit."""

from collections import defaultdict
from typing import TYPE_CHECKING

from tracewh.errors import TracewhError
from tracewh.storage import commits
from tracewh.storage.layout import RankKey
from tracewh.storage.s3 import lease
from tracewh.storage.s3.address import S3Path, StoreError
from tracewh.storage.s3.client import Client, each
from tracewh.storage.schema import DATA_TABLES
from tracewh.storage.staging import PREFIX

if TYPE_CHECKING:
    from tracewh.storage.s3.bucket import Bucket

# Far longer than a lease: a writer that has just checked its lease may stall before it commits.
# After this long, S3 also refuses a request for the age of its signature.
ABANDONED_S = 15 * 60.0


def empty(client: Client, outbox: S3Path) -> None:
    client.delete([outbox / name for name in client.under(outbox) if name != lease.NAME])


def remove_abandoned(bucket: "Bucket") -> None:
    """Remove the staging folders in which nothing, not even the lease, was written for long."""
    staged = bucket.client.under(bucket.root, PREFIX)
    live = {name.partition("/")[0] for name in staged if staged[name].age < ABANDONED_S}
    if dead := [bucket.root / name for name in staged if name.partition("/")[0] not in live]:
        bucket.client.put(bucket.root / commits.CHANGING, b"")
        bucket.client.delete(dead)


def sweep(bucket: "Bucket") -> bool:
    """Remove the data files that no commit names. Return false if some must wait.

    A writer keeps its staged files until it has committed their copies. So a file that is seen
    first in a table, then not in staging, and then in no commit, will never be in one.
    """
    held: dict[RankKey, dict[str, list[S3Path]]] = defaultdict(lambda: defaultdict(list))
    for table, files in zip(DATA_TABLES, each(bucket.files, DATA_TABLES), strict=True):
        for key, ids in files.items():
            for id_ in ids:
                held[key][id_].append(bucket.root / f"{table}/{key.folder}/{id_}.parquet")
    staged = {(bucket.root / name).parent.name for name in bucket.client.under(bucket.root, PREFIX)}
    committed = bucket.commits()

    def unnamed(key: RankKey) -> set[str]:
        try:
            return set(held[key]) - {bucket.committed_id(key) if key in committed else None}
        except StoreError:
            raise
        except TracewhError:
            # With a damaged commit, nobody can tell which files are left over.
            return set()

    keys = [key for key in held if key not in committed or len(held[key]) > 1]
    left = [(key, id_) for key, ids in zip(keys, each(unnamed, keys), strict=True) for id_ in ids]
    bucket.client.delete(
        [path for key, id_ in left if id_ not in staged for path in held[key][id_]]
    )
    return not any(id_ in staged for _, id_ in left)
