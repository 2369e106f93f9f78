"""A row of `ranks`: what is known of one trace file, or of one process in it."""

from dataclasses import dataclass, fields, replace
from pathlib import PurePath

from tracewh.formats import READER_VERSION
from tracewh.loading.choices import Capture, Choices
from tracewh.query.run import sound_commits
from tracewh.storage.layout import RankKey, Root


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
    step_pattern: str | None
    counted_starts: list[int] | None
    graph_capture: list[str] | None
    capture_stamp: str | None
    host: str | None
    warnings: list[str]
    origin: str = ""
    collective_ends: list[int] | None = None
    profiler: str | None = None
    part: int | None = None
    parts: int | None = None
    device_events: int | None = None
    world_size: int | None = None
    files: str | None = None
    # Of a stored rank, once its files were checked. It is no column.
    is_damaged: bool = False

    @property
    def identity(self) -> tuple[str, int]:
        """What it has in common with another ingest of the same rank of the same content."""
        return self.content_hash, self.part or 0

    @property
    def path(self) -> PurePath:
        return PurePath(self.source)

    @property
    def choices(self) -> Choices:
        first_steps = (self.first_step,) * (self.parts or 1) if self.counted_starts else None
        capture = self.capture and self.capture._replace(is_named=True)
        return Choices(self.skip_debug, self.step_pattern, first_steps, capture)

    @property
    def capture(self) -> Capture | None:
        files = tuple(self.graph_capture or ())
        return Capture(files, self.capture_stamp) if files else None

    def is_outdated(self, asked: Choices) -> bool:
        """Whether ingesting the same content now would give what is asked, or more at no loss."""
        if self.is_damaged or asked.steps not in (None, self.step_pattern):
            return True
        if self.counted_starts and asked.first_step(self.part) not in (None, self.first_step):
            return True
        if (capture := self._capture_for(asked)) and capture[:2] != (self.capture or ())[:2]:
            return True
        if self.skip_debug != asked.skip_debug:
            return self.skip_debug
        return self.reader_version < READER_VERSION

    def completing(self, asked: Choices) -> Choices:
        """Return the choices for ingesting it again: what is not asked anew still holds."""
        steps = asked.steps or self.step_pattern
        return replace(asked, steps=steps, capture=self._capture_for(asked))

    def _capture_for(self, asked: Choices) -> Capture | None:
        """A capture that merely lies beside the trace does not displace another."""
        if not asked.capture or not self.capture:
            return asked.capture or self.capture
        is_same = asked.capture.files == self.capture.files
        return asked.capture if asked.capture.is_named or is_same else self.capture


def stored_ranks(root: Root) -> dict[RankKey, FileInfo]:
    """A rank whose commit is damaged counts as absent, so that its trace takes its place again."""
    rows = sound_commits(root, [f.name for f in fields(FileInfo) if f.name != "is_damaged"])
    return {RankKey(row.pop("run"), row.pop("rank")): FileInfo(**row) for row in rows}
