"""Ingest files: stage several at once, then place and commit them under the lock."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Literal

from tracewh.errors import BadTrace, NotATrace
from tracewh.formats.trace import ReadOptions
from tracewh.loading import cycles, file_names, runs
from tracewh.loading.discovery import Given, Source, discover, no_traces, printable
from tracewh.loading.record import Record, held_in
from tracewh.loading.stage import Staged, stage
from tracewh.loading.workers import Workers
from tracewh.query.catalog import Catalog
from tracewh.storage import commits, layout
from tracewh.storage.layout import Root
from tracewh.storage.store import Scratch, Writer, store_of

# Given files, an outbox and `skip_debug`, it stages them on other machines, in any order.
Elsewhere = Callable[
    [Sequence[Source], Root, bool], Generator[tuple[Source, Staged | BadTrace], None, None]
]


@dataclass
class Outcome:
    """What became of a file. Each message is a whole line that names the file."""

    source: str
    status: Literal["loaded", "unchanged", "skipped", "refused"]
    run: str | None = None
    rank: int | None = None
    entries: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


def _as_seen_here(result: Staged | BadTrace, size: int, stamp: str) -> Staged | BadTrace:
    """Another mount gives a file another stamp, and the next ingest compares it with ours."""
    if isinstance(result, BadTrace) or result.record.source_bytes != size:
        return result
    return result._replace(record=replace(result.record, source_stamp=stamp))


@dataclass
class Ingest:
    """One call's options and state."""

    root: Root
    run: str | None
    skip_debug: bool
    replace: bool
    jobs: int
    progress: Callable[[int, int], None] | None
    elsewhere: Elsewhere | None

    def __post_init__(self) -> None:
        self._progress_lock = threading.Lock()
        self._done_bytes = self._total_bytes = 0
        self._stopped = False
        self._outcomes: dict[Source, Outcome] = {}
        self._records: dict[Source, Record] = {}
        self._staged: dict[Source, Staged] = {}

    def load(self, paths: Sequence[Given], ranks: Sequence[int] | None) -> list[Outcome]:
        """With `ranks`, each path is one file, and gets the rank at its place."""
        if ranks is None:
            self._sources = discover(paths)
        else:
            pairs = zip(paths, ranks, strict=True)
            self._sources = [discover([path])[0]._replace(rank=rank) for path, rank in pairs]
        if not self._sources:
            raise no_traces(paths, [])
        # This refuses a newer format before anything is touched.
        layout.is_warehouse(self.root)
        if self.run is not None:
            layout.check_run_name(self.run)
        with commits.write_errors(self.root):
            # Before anything is written, since what filled the disk may be among them.
            store_of(self.root).clear_leftovers()
            held = held_in(self.root)
            unread = self._sort_out(held)
            placements = [] if unread else self._plan(held)
            if unread or any(placement.writes or placement.supersedes for placement in placements):
                with store_of(self.root).staging() as staging:
                    self._stage_and_commit(unread or self._lacking(placements), staging)
            else:
                self._report(placements)
        outcomes = [self._outcomes[source] for source in self._sources]
        if all(outcome.status == "skipped" for outcome in outcomes):
            notes = [outcome.notes[0] for outcome in outcomes]
            raise no_traces(paths, notes) if len(notes) > 1 else BadTrace(notes[0])
        return outcomes

    def _sort_out(self, held: runs.Held) -> list[Source]:
        """Return the files that must be parsed. Those held before need only their record."""
        usable = [] if self.replace else held.values()
        usable = [record for record in usable if not record.is_outdone(self.skip_debug)]
        by_stamp = {(record.source_bytes, record.source_stamp): record for record in usable}
        by_content = {record.content_hash: record for record in usable}
        sizes = {record.source_bytes for record in usable}
        in_folder = defaultdict(set)
        for source in self._sources:
            in_folder[source.path.parent].add(source.path.name)
        unread = []
        for source in self._sources:
            name = PurePath(source.path.name)
            reason = file_names.reason_to_skip(name, in_folder[source.path.parent])
            if (reason := reason or source.why_skipped) and not source.is_named:
                self._reject(source, NotATrace(reason))
                continue
            try:
                size, current = source.stamp()
                known = by_stamp.get((size, current))
                if known is None and size in sizes:
                    known = by_content.get(source.digest())
            except (OSError, BadTrace):
                known = None
            if known:
                self._records[source] = replace(known, source=printable(source.path))
            else:
                unread.append(source)
        return unread

    def _stage_and_commit(self, unread: list[Source], staging: Scratch) -> None:
        catalog = Catalog(self.root)
        needs_catalog = catalog.is_due()
        if needs_catalog:
            self._stage(unread, staging, also=lambda: catalog.build(staging.folder))
        else:
            self._stage(unread, staging)
        while self._records:
            with store_of(self.root).changing() as writer:
                placements = self._plan(held_in(self.root))
                if not (unread := self._lacking(placements)):
                    if needs_catalog:
                        catalog.install(staging.folder)
                    writer.initialise(staging)
                    self._commit(placements, writer, staging)
                    self._report(placements)
                    return
            # A held file is wanted in another run too. Others may commit while it is parsed.
            self._stage(unread, staging)

    def _stage(
        self, sources: list[Source], staging: Scratch, also: Callable[[], None] | None = None
    ) -> None:
        stamps = {}
        for source in sources:
            with suppress(OSError):
                stamps[source] = source.stamp()
                self._total_bytes += stamps[source][0]
        if self.elsewhere and sources:
            self._advance(0)
            if also:
                also()
            with closing(self.elsewhere(sources, staging.outbox, self.skip_debug)) as results:
                for source, result in results:
                    stamp = stamps.get(source, (0, ""))
                    self._take(source, _as_seen_here(result, *stamp))
                    self._advance(stamp[0])
            return
        files_at_once = min(len(sources) or 1, self.jobs)
        with Workers(self.jobs) as workers, ThreadPoolExecutor(files_at_once) as files:
            options = ReadOptions(workers, self.jobs // files_at_once + 1, self.skip_debug)

            def stage_one(source: Source) -> None:
                try:
                    with workers.for_a_file():
                        self._take(source, stage(source, staging.outbox, options, self._advance))
                except BadTrace as error:
                    self._take(source, error)

            tasks = [files.submit(stage_one, source) for source in sources]
            try:
                if also:
                    also()
                for task in tasks:
                    task.result()
            except BaseException:
                self._stopped = True
                files.shutdown(cancel_futures=True)
                raise

    def _take(self, source: Source, result: Staged | BadTrace) -> None:
        if isinstance(result, BadTrace):
            self._records.pop(source, None)
            self._reject(source, result)
        else:
            self._staged[source], self._records[source] = result, result.record

    def _advance(self, read_bytes: int) -> None:
        if self._stopped:
            raise KeyboardInterrupt
        with self._progress_lock:
            self._done_bytes += read_bytes
            if self.progress:
                self.progress(min(self._done_bytes, self._total_bytes), self._total_bytes)

    def _reject(self, source: Source, error: BadTrace) -> None:
        message = f"{source.label} {error}"
        if isinstance(error, NotATrace) and not source.is_named:
            self._outcomes[source] = Outcome(source.label, "skipped", notes=[message])
        else:
            self._outcomes[source] = Outcome(source.label, "refused", error=message)

    def _plan(self, held: runs.Held) -> list[cycles.Placement]:
        readable = (source for source in self._sources if source in self._records)
        candidates = [runs.Candidate(source, self._records[source]) for source in readable]
        return [
            placement
            for job in runs.assign(candidates, held, self.run)
            for placement in cycles.place(job, held, replace=self.replace)
        ]

    def _lacking(self, placements: list[cycles.Placement]) -> list[Source]:
        wanted = (placement.candidate.source for placement in placements if placement.writes)
        return [source for source in wanted if source not in self._staged]

    def _commit(self, placements: list[cycles.Placement], writer: Writer, staging: Scratch) -> None:
        writer.commit(
            {
                p.key: self._staged[p.candidate.source].ready(p.job.origin, staging.folder)
                for p in placements
                if p.writes
            }
        )
        writer.drop(sorted({p.supersedes for p in placements if p.supersedes}))

    def _report(self, placements: list[cycles.Placement]) -> None:
        for placement in placements:
            source, record = placement.candidate.source, placement.candidate.record
            outcome = Outcome(source.label, "unchanged", *placement.key, entries=record.entries)
            if placement.writes:
                outcome.status = "loaded"
                folder = source.label.removesuffix(printable(source.path.name))
                outcome.warnings = [folder + warning for warning in record.warnings]
                if placement.key.run != placement.job.name:
                    outcome.notes.append(
                        f"{source.label} is a further recording beside run {placement.job.name}, "
                        f"so it went to run {placement.key.run}."
                    )
            self._outcomes[source] = outcome
