"""Ingest files: stage several at once, then place and commit them under the lock."""

import os
import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from tracewh.errors import BadTrace, NotATrace
from tracewh.loading import cycles, file_names, runs
from tracewh.loading.discovery import Source, discover, no_traces, printable
from tracewh.loading.outcome import Outcome
from tracewh.loading.record import Record, held_in, stamp
from tracewh.loading.stage import Staged, stage
from tracewh.readers.chrome_json import ReadOptions
from tracewh.readers.content import digest_of
from tracewh.warehouse import commits, layout
from tracewh.warehouse.catalog import Catalog
from tracewh.warehouse.staging import Staging

Progress = Callable[[int, int], None]


def ingest(
    paths: Sequence[str | os.PathLike[str]],
    root: Path,
    *,
    run: str | None,
    skip_debug: bool,
    replace: bool,
    jobs: int,
    progress: Progress | None,
    ranks: Sequence[int] | None = None,
) -> list[Outcome]:
    """With `ranks`, each path is one file, and gets the rank at its place."""
    sources = discover(paths)
    if ranks is not None:
        sources = [discover([p])[0]._replace(rank=r) for p, r in zip(paths, ranks, strict=True)]
    # This refuses a newer format before anything is touched.
    layout.is_warehouse(root)
    if run is not None:
        layout.check_run_name(run)
    with commits.write_errors(root):
        if os.access(root, os.W_OK):
            # Before anything is written, since what filled the disk may be among them.
            commits.clear_leftovers(root)
        outcomes = _Ingest(sources, root, run, skip_debug, replace, jobs, progress).run()
    if all(outcome.status == "skipped" for outcome in outcomes):
        raise no_traces(paths) if len(outcomes) > 1 else BadTrace(outcomes[0].notes[0])
    return outcomes


class _Ingest:
    def __init__(
        self,
        sources: list[Source],
        root: Path,
        run: str | None,
        skip_debug: bool,
        replace: bool,
        jobs: int,
        progress: Progress | None,
    ) -> None:
        self._sources, self._root, self._run = sources, root, run
        self._skip_debug, self._replace, self._jobs = skip_debug, replace, jobs
        self._progress = progress
        self._progress_lock = threading.Lock()
        self._done_bytes = self._total_bytes = 0
        self._stopped = False
        self._outcomes: dict[Source, Outcome] = {}
        self._records: dict[Source, Record] = {}
        self._staged: dict[Source, Staged] = {}

    def run(self) -> list[Outcome]:
        held = held_in(self._root)
        unread = self._sort_out(held)
        placements = [] if unread else self._plan(held)
        if unread or any(placement.writes or placement.supersedes for placement in placements):
            with Staging(self._root) as staging:
                self._load(unread or self._lacking(placements), staging)
        else:
            self._report(placements)
        return [self._outcomes[source] for source in self._sources]

    def _sort_out(self, held: runs.Held) -> list[Source]:
        """Return the files that must be parsed. Those held before need only their record."""
        usable = [] if self._replace else held.values()
        usable = [record for record in usable if not record.is_outdone(self._skip_debug)]
        by_stamp = {(record.source_bytes, record.source_stamp): record for record in usable}
        by_content = {record.content_hash: record for record in usable}
        sizes = {record.source_bytes for record in usable}
        in_folder = defaultdict(set)
        for source in self._sources:
            in_folder[source.path.parent].add(source.path.name)
        unread = []
        for source in self._sources:
            reason = file_names.reason_to_skip(source.path, in_folder[source.path.parent])
            if reason and not source.is_named:
                self._reject(source, NotATrace(f"{reason}."))
                continue
            try:
                size, current = stamp(source.path)
                known = by_stamp.get((size, current))
                if known is None and size in sizes:
                    known = by_content.get(digest_of(source.path))
            except (OSError, BadTrace):
                known = None
            if known:
                self._records[source] = replace(known, source=printable(source.path))
            else:
                unread.append(source)
        return unread

    def _load(self, unread: list[Source], staging: Staging) -> None:
        catalog = Catalog(self._root)
        needs_catalog = not catalog.is_current()
        if needs_catalog:
            self._stage(unread, staging, also=lambda: catalog.build(staging.folder))
        else:
            self._stage(unread, staging)
        while self._records:
            with commits.changing(self._root):
                placements = self._plan(held_in(self._root))
                if not (unread := self._lacking(placements)):
                    if needs_catalog:
                        catalog.install(staging.folder)
                    commits.initialise(staging)
                    for placement in placements:
                        self._commit(placement)
                    self._report(placements)
                    return
            # A held file is wanted in another run too. Others may commit while it is parsed.
            self._stage(unread, staging)

    def _stage(
        self, sources: list[Source], staging: Staging, also: Callable[[], None] | None = None
    ) -> None:
        self._total_bytes += sum(s.path.stat().st_size for s in sources if s.path.exists())
        files_at_once = min(len(sources) or 1, self._jobs)
        with (
            ThreadPoolExecutor(self._jobs) as workers,
            ThreadPoolExecutor(files_at_once) as files,
        ):
            options = ReadOptions(
                workers,
                chunks_ahead=self._jobs // files_at_once + 1,
                skip_debug=self._skip_debug,
                progress=self._advance,
            )
            tasks = [files.submit(self._stage_one, source, staging, options) for source in sources]
            try:
                if also:
                    also()
                for task in tasks:
                    task.result()
            except BaseException:
                self._stopped = True
                files.shutdown(cancel_futures=True)
                raise

    def _stage_one(self, source: Source, staging: Staging, options: ReadOptions) -> None:
        try:
            self._staged[source] = stage(source, staging.folder, options)
            self._records[source] = self._staged[source].record
        except BadTrace as error:
            self._records.pop(source, None)
            self._reject(source, error)

    def _advance(self, read_bytes: int) -> None:
        if self._stopped:
            raise KeyboardInterrupt
        with self._progress_lock:
            self._done_bytes += read_bytes
            if self._progress:
                self._progress(min(self._done_bytes, self._total_bytes), self._total_bytes)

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
            for job in runs.assign(candidates, held, self._run)
            for placement in cycles.place(job, held, replace=self._replace)
        ]

    def _lacking(self, placements: list[cycles.Placement]) -> list[Source]:
        wanted = (placement.candidate.source for placement in placements if placement.writes)
        return [source for source in wanted if source not in self._staged]

    def _commit(self, placement: cycles.Placement) -> None:
        if placement.writes:
            staged = self._staged[placement.candidate.source]
            staged.write_commit(placement.job.origin)
            commits.commit(self._root, placement.key, staged.folder)
        if placement.supersedes:
            commits.drop(self._root, placement.supersedes)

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
