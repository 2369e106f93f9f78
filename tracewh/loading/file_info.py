"""A row of `ranks`: what is known of one trace file."""

from dataclasses import dataclass, fields
from pathlib import PurePath

from tracewh.formats import READER_VERSION
from tracewh.query.library import Library
from tracewh.query.session import Session
from tracewh.storage.layout import RankKey, Root
from tracewh.storage.store import store_of


@dataclass(frozen=True)
class FileInfo:
    """The columns that decide where a file belongs, and whether it is needed."""

    source: str
    source_bytes: int
    source_stamp: str
    ingest_id: str
    entries: int
    content_hash: str
    content_bytes: int
    reader_version: int
    truncated: bool
    skip_debug: bool
    stated_rank: int | None
    start_ns: int | None
    end_ns: int | None
    first_step: int | None
    last_step: int | None
    warnings: list[str]
    origin: str = ""

    @property
    def path(self) -> PurePath:
        return PurePath(self.source)

    def is_outdated(self, skip_debug: bool) -> bool:
        """Whether ingesting the same content now would give more, and lose nothing."""
        if self.skip_debug != skip_debug:
            return self.skip_debug
        return self.reader_version < READER_VERSION


def stored_ranks(root: Root) -> dict[RankKey, FileInfo]:
    if not store_of(root).fetch_commits():
        return {}
    columns = ", ".join(field.name for field in fields(FileInfo))
    rows = Session(root).query(f"SELECT run, rank, {columns} FROM ranks", library=Library())
    return {RankKey(row.pop("run"), row.pop("rank")): FileInfo(**row) for row in rows.to_pylist()}
