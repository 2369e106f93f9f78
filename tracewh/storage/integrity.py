"""Tell whether a rank's files are as they were committed.

A commit records the size and MD5 of each data file, and its own MD5 in its footer. MD5 is for
accidents only: `md5sum` can check it, and it is also the ETag that most stores list for free.
"""

import hashlib
import json
import re
import shlex
from collections.abc import Collection, Mapping, Sequence
from concurrent.futures import Executor
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from tracewh.storage.commits import CHANGING, Stat, Store
from tracewh.storage.layout import RankKey, common_start
from tracewh.storage.schema import DATA_TABLES, TAGS

SEAL_KEY = "tracewh.md5"
# It stands in the seal's place while the commit is hashed.
BLANK_SEAL = "seal:" + "0" * 32
_SEAL = re.compile(rb"seal:([0-9a-f]{32})")
_MISSING, _ALTERED, _UNREADABLE = "is missing", "does not match its checksum", "cannot be read"


class Damage(NamedTuple):
    key: RankKey
    table: str
    # Its name in the warehouse, and the rest of a sentence about it.
    file: str
    problem: str
    # The trace that the rank came from, if its commit can still tell.
    source: str | None = None

    def line(self, root: object) -> str:
        if self.table == TAGS:
            where = f"{root}/{self.file} (run {self.key.run})"
            return f"{where} {self.problem}. To mend it, give the run all its tags again."
        return (
            f"{root}/{self.file} (run {self.key.run}, rank {self.key.rank}) {self.problem}. "
            f"To mend it, ingest {self.source or 'its trace'} again with "
            f"--run {shlex.quote(self.key.run)}; or drop the run."
        )


class Checked(NamedTuple):
    damage: list[Damage]
    has_checksums: bool = True


def _md5(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def describe(folder: Path, workers: Executor) -> str:
    """Return `ranks.files` for the data files that are staged in this folder."""
    paths = {table: folder / f"{table}.parquet" for table in DATA_TABLES}
    sums = zip(paths.items(), workers.map(_md5, paths.values()), strict=True)
    return json.dumps({t: {"bytes": path.stat().st_size, "md5": md5} for (t, path), md5 in sums})


def sealed(commit: bytes) -> bytes:
    before, _, after = commit.rpartition(BLANK_SEAL.encode())
    digest = hashlib.md5(commit, usedforsecurity=False).hexdigest()
    return b"%bseal:%b%b" % (before, digest.encode(), after)


def is_sealed(commit: bytes) -> bool:
    if not (seal := _SEAL.match(commit, max(commit.rfind(b"seal:"), 0))):
        return False
    return sealed(commit[: seal.start()] + BLANK_SEAL.encode() + commit[seal.end() :]) == commit


def _row_of(commit: bytes) -> dict[str, Any] | None:
    """Return None if it is damaged. One from before there were checksums must at least be read."""
    import pyarrow.parquet as pq

    has_seal = is_sealed(commit)
    if not has_seal and (SEAL_KEY.encode() in commit or _SEAL.search(commit)):
        return None
    try:
        wanted = ["ingest_id", "source", "entries", "files"] if has_seal else None
        table = pq.ParquetFile(pa.BufferReader(commit)).read(wanted, use_threads=False)
        [row] = table.to_pylist()
    except (pa.ArrowException, OSError, ValueError):
        return None
    return dict(row) if re.fullmatch("[0-9a-f]+", str(row.get("ingest_id"))) else None


def damaged_commits(store: Store, keys: Sequence[RankKey]) -> set[RankKey]:
    def is_damaged(key: RankKey) -> bool:
        commit = store.read_commit(key)
        return commit is not None and not is_sealed(commit) and _row_of(commit) is None

    return {key for key, found in zip(keys, store.each(is_damaged, keys), strict=True) if found}


class Checker:
    """It reads each file, unless it `trusts_listing` and the store lists the right MD5."""

    def __init__(self, store: Store, keys: Collection[RankKey], *, trusts_listing: bool) -> None:
        self._store, self._trusts_listing = store, trusts_listing
        self._stats = {table: store.stats(table, common_start(keys)) for table in DATA_TABLES}
        for table, stat in self._stats.items() if keys else ():
            # A store lists now, and not once for each of the threads that ask at the same moment.
            stat(table)

    def rank(self, key: RankKey, tables: Collection[str] = DATA_TABLES) -> Checked:
        if (commit := self._store.read_commit(key)) is None:
            return Checked([])
        if (row := _row_of(commit)) is None:
            return Checked([Damage(key, "ranks", key.commit, "is damaged")])
        found = self.files(key, row["ingest_id"], row.get("files"), tables)
        # A writer may have replaced the rank, and removed the files that were looked for.
        if found and self._store.read_commit(key, afresh=True) != commit:
            return Checker(self._store, [key], trusts_listing=self._trusts_listing).rank(
                key, tables
            )
        return Checked(
            [each._replace(source=row.get("source")) for each in found], bool(row.get("files"))
        )

    def files(
        self, key: RankKey, ingest_id: str, files: str | None, tables: Collection[str] = DATA_TABLES
    ) -> list[Damage]:
        recorded, found = json.loads(files or "{}"), []
        for table in (table for table in DATA_TABLES if table in tables):
            name = key.data_file(table, ingest_id)
            stat = self._stats[table](name.removeprefix(f"{table}/"))
            if problem := self._problem(name, stat, recorded.get(table)):
                found.append(Damage(key, table, name, problem))
        return found

    def _problem(self, name: str, stat: Stat, recorded: Mapping[str, Any] | None) -> str | None:
        if not stat.stamp:
            return _MISSING
        if recorded and stat.size != recorded["bytes"]:
            return f"has {stat.size:,} bytes, not {recorded['bytes']:,}"
        if self._trusts_listing and recorded and stat.stamp == recorded["md5"]:
            return None
        try:
            with self._store.fetched(name) as file:
                if recorded:
                    return None if _md5(file) == recorded["md5"] else _ALTERED
                return None if _reads_through(file) else _UNREADABLE
        except FileNotFoundError:
            return _MISSING
        except OSError as error:
            return f"{_UNREADABLE}: {error.strerror}"


def _reads_through(file: Path) -> bool:
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(str(file)) as parquet:
            for batch in parquet.iter_batches(use_threads=False):
                batch.validate(full=True)
    except (pa.ArrowException, OSError, ValueError):
        return False
    return True


def lost_commits(store: Store, run: str | None) -> list[Damage]:
    """Find the data files that have no commit, although no writer is at work, or died at it."""

    def orphans() -> set[RankKey]:
        held = {key for key, files in store.data_files(None).items() if files}
        return {key for key in held - set(store.committed(run)) if run in (None, key.run)}

    if not (found := orphans()) or store.stats("", CHANGING)(CHANGING).stamp:
        return []
    return [Damage(key, "ranks", key.commit, _MISSING) for key in sorted(found & orphans())]
