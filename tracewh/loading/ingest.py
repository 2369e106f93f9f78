"""Ingest files: stage several at once, then place and commit them under the lock."""

import threading
from collections import defaultdict
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Literal

from tracewh import memory
from tracewh.errors import BadTrace, NotATrace
from tracewh.formats.trace import ReadOptions
from tracewh.loading import file_names, processes, runs
from tracewh.loading.choices import Choices
from tracewh.loading.discovery import Given, Source, discover, no_traces, printable
from tracewh.loading.file_info import FileInfo, stored_ranks
from tracewh.loading.graphs.captures import Captures
from tracewh.loading.placement import Placement, place
from tracewh.loading.stage import Staged, stage
from tracewh.loading.steps.numbering import first_steps
from tracewh.loading.workers import Workers
from tracewh.query.catalog import Catalog
from tracewh.storage import commits, layout
from tracewh.storage.integrity import Checker
from tracewh.storage.layout import Root
from tracewh.storage.store import Scratch, Writer, store_of

# Under a memory cap, fewer work at once. A file takes this much if it holds some 5 GB of JSON.
_BYTES_PER_CORE, _BYTES_PER_FILE = 200_000_000, 750_000_000

# Given files with their choices, and an outbox, it stages them in other processes, in any order.
RemoteStager = Callable[
    [Mapping[Source, Choices], Root], Generator[tuple[Source, list[Staged] | BadTrace], None, None]
]


@dataclass
class Outcome:
    """What became of a file, or of a rank in it. Each message is a line that names the file."""

    source: str
    status: Literal["loaded", "unchanged", "skipped", "refused"]
    run: str | None = None
    rank: int | None = None
    entries: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass
class Ingest:
    """One call's options and state."""

    root: Root
    run: str | None
    jobs: int
    remote: RemoteStager | None
    skip_debug: bool = False
    steps: str | None = None
    graph_capture: Given | None = None
    replace: bool = False
    progress: Callable[[int, int], None] | None = None
    # With these, each path is one file, and gets the rank at its place.
    ranks: Sequence[int] | None = None
    # With this, it may start processes, which call it first. A library must not, as each would run
    # its caller's script again.
    prepare_process: Callable[[], None] | None = None

    def __post_init__(self) -> None:
        asked = self._asked = Choices(self.skip_debug, self.steps)
        self._choices: dict[Source, Choices] = defaultdict(lambda: asked)
        self._progress_lock = threading.Lock()
        self._done_bytes = self._total_bytes = 0
        self._stopped = False
        self._is_damaged: dict[str, bool] = {}
        # Each has an item for each rank of a file.
        self._outcomes: dict[Source, list[Outcome]] = defaultdict(list)
        self._infos: dict[Source, list[FileInfo]] = {}
        self._staged: dict[Source, list[Staged]] = {}

    def load(self, paths: Sequence[Given]) -> list[Outcome]:
        if self.ranks is None:
            self._sources = discover(paths)
        else:
            pairs = zip(paths, self.ranks, strict=True)
            self._sources = [discover([path])[0]._replace(rank=rank) for path, rank in pairs]
        if not self._sources:
            raise no_traces(paths, [])
        captures = Captures(self._sources, self.graph_capture)
        self._sources = captures.traces
        for source in self._sources:
            self._choices[source] = replace(self._asked, capture=captures.of(source))
        # This refuses a newer format before anything is touched.
        layout.is_warehouse(self.root)
        if self.run is not None:
            layout.check_run_name(self.run)
        with commits.write_errors(self.root):
            # Before anything is written, since what filled the disk may be among them.
            store_of(self.root).clear_leftovers()
            stored = stored_ranks(self.root)
            unread = self._find_unread(stored)
            placements = [] if unread else self._plan(stored)
            if unread or any(placement.writes or placement.supersedes for placement in placements):
                with store_of(self.root).staging() as staging:
                    self._stage_and_commit(unread or self._unstaged(placements), staging)
            else:
                self._report(placements)
        outcomes = [outcome for source in self._sources for outcome in self._outcomes[source]]
        for source, note in captures.notes.items():
            self._outcomes[source][0].notes.append(note)
        if all(outcome.status == "skipped" for outcome in outcomes):
            notes = [outcome.notes[0] for outcome in outcomes]
            raise no_traces(paths, notes) if len(notes) > 1 else BadTrace(notes[0])
        return outcomes

    def _find_unread(self, stored: runs.Stored) -> list[Source]:
        """Return the files that must be parsed. Those stored before need only their info."""
        usable = [] if self.replace else list(stored.values())
        # Of several copies, one that is up to date comes last, and wins.
        usable.sort(key=lambda info: not info.is_outdated(self._asked))
        by_stamp = _whole_files(usable, lambda info: (info.source_bytes, info.source_stamp))
        by_content = _whole_files(usable, lambda info: info.content_hash)
        sizes = {info.source_bytes for info in usable}
        in_folder = defaultdict(set)
        for source in self._sources:
            in_folder[source.path.parent].add(source.path.name)
        unread = []
        for source in self._sources:
            name = PurePath(source.path.name)
            reason = file_names.reason_to_skip(name, in_folder[source.path.parent])
            if (reason := reason or source.why_skipped) and not source.is_named:
                self._take(source, NotATrace(reason))
                continue
            try:
                size, current = source.stamp()
                known = by_stamp.get((size, current))
                if known is None and size in sizes:
                    known = by_content.get(source.digest())
            except (OSError, BadTrace):
                known = None
            asked = self._choices[source]
            if known:
                self._choices[source] = known[0].completing(asked)
            if known and not any(info.is_outdated(asked) for info in known):
                self._infos[source] = [replace(i, source=printable(source.path)) for i in known]
            else:
                unread.append(source)
        return unread

    def _stage_and_commit(self, unread: list[Source], staging: Scratch) -> None:
        catalog = _due_catalog(self.root)
        self._stage(unread, staging, catalog)
        while self._infos:
            with store_of(self.root).changing() as writer:
                placements = self._plan(stored := stored_ranks(self.root))
                unread = self._unstaged(placements) or self._misnumbered(placements, stored)
                if not unread:
                    if catalog:
                        catalog.install(staging.folder)
                    writer.initialise(staging)
                    self._commit(placements, writer, staging)
                    self._report(placements)
                    return
            # A stored file is wanted in another run too, or a rank's steps need other numbers.
            # Others may commit while it is parsed.
            self._stage(unread, staging, None)

    def _stage(self, sources: list[Source], staging: Scratch, catalog: Catalog | None) -> None:
        """Parse and write the files, and meanwhile build the catalog."""
        stamps = {}
        for source in sources:
            with suppress(OSError):
                stamps[source] = source.stamp()
                self._total_bytes += stamps[source][0]
        self.jobs = memory.at_most(self.jobs, _BYTES_PER_CORE)
        remote, sizes = self.remote, {source: stamp[0] for source, stamp in stamps.items()}
        if (
            not remote
            and self.prepare_process
            and processes.are_worth_it(sizes, self.root, self.jobs)
        ):
            count = memory.at_most(self.jobs, memory.OWN_BYTES + _BYTES_PER_CORE)
            remote = partial(processes.stage, count, self.prepare_process)
        if remote and sources:
            self._advance(0)
            if catalog:
                catalog.build(staging.folder)
            files_with_choices = {source: self._choices[source] for source in sources}
            with closing(remote(files_with_choices, staging.outbox)) as results:
                for source, result in results:
                    size, stamp = stamps.get(source, (0, ""))
                    # Another mount gives another stamp, and the next ingest compares it with ours.
                    if isinstance(result, list) and result[0].info.source_bytes == size:
                        result = [
                            r._replace(info=replace(r.info, source_stamp=stamp)) for r in result
                        ]
                    self._take(source, result)
                    self._advance(size)
            return
        files_at_once = memory.at_most(min(len(sources) or 1, self.jobs), _BYTES_PER_FILE)
        with Workers(self.jobs) as workers, ThreadPoolExecutor(files_at_once) as files:
            options = ReadOptions(workers, self.jobs // files_at_once + 1)

            def stage_one(source: Source) -> None:
                choices = self._choices[source]
                try:
                    with workers.for_a_file():
                        staged = stage(source, choices, staging.outbox, options, self._advance)
                        self._take(source, staged)
                except BadTrace as error:
                    self._take(source, error)

            tasks = [files.submit(stage_one, source) for source in sources]
            try:
                if catalog:
                    catalog.build(staging.folder)
                for task in tasks:
                    task.result()
            except BaseException:
                self._stopped = True
                files.shutdown(cancel_futures=True)
                raise

    def _take(self, source: Source, result: list[Staged] | BadTrace) -> None:
        if isinstance(result, list):
            self._staged[source], self._infos[source] = result, [rank.info for rank in result]
            return
        self._infos.pop(source, None)
        message = f"{source.label} {result}"
        if isinstance(result, NotATrace) and not source.is_named:
            self._outcomes[source] = [Outcome(source.label, "skipped", notes=[message])]
        else:
            self._outcomes[source] = [Outcome(source.label, "refused", error=message)]

    def _advance(self, read_bytes: int) -> None:
        if self._stopped:
            raise KeyboardInterrupt
        with self._progress_lock:
            self._done_bytes += read_bytes
            if self.progress:
                self.progress(min(self._done_bytes, self._total_bytes), self._total_bytes)

    def _plan(self, stored: runs.Stored) -> list[Placement]:
        files = [runs.Candidate(s, info) for s in self._sources for info in self._infos.get(s, ())]
        stored = self._checked(stored, {file.info.content_hash for file in files})
        jobs = runs.assign(files, stored, self.run)
        return [placement for job in jobs for placement in place(job, stored, replace=self.replace)]

    def _checked(self, stored: runs.Stored, contents: set[str]) -> runs.Stored:
        """Mark the ranks of these contents whose files are damaged, to be written again."""
        same = [key for key, info in stored.items() if info.content_hash in contents]
        if due := [key for key in same if stored[key].ingest_id not in self._is_damaged]:
            checker = Checker(store := store_of(self.root), due, trusts_listing=True)
            found = store.each(
                lambda k: checker.files(k, stored[k].ingest_id, stored[k].files), due
            )
            self._is_damaged |= {
                stored[k].ingest_id: bool(f) for k, f in zip(due, found, strict=True)
            }
        damaged = (key for key in same if self._is_damaged[stored[key].ingest_id])
        return stored | {key: replace(stored[key], is_damaged=True) for key in damaged}

    def _unstaged(self, placements: list[Placement]) -> list[Source]:
        wanted = (placement.candidate.source for placement in placements if placement.writes)
        return [source for source in dict.fromkeys(wanted) if source not in self._staged]

    def _misnumbered(self, placements: list[Placement], stored: runs.Stored) -> list[Source]:
        """Return the files whose counted steps must start at another number, and ask for that."""
        firsts = first_steps({**stored, **{p.key: p.candidate.info for p in placements}})
        wrong: dict[Source, list[int | None]] = {}
        for placement in placements:
            source, info = placement.candidate.source, placement.candidate.info
            first, asked = firsts.get(placement.key, info.first_step), self._choices[source]
            if first not in (None, info.first_step) and asked.first_steps is None:
                numbers = wrong.setdefault(source, [i.first_step for i in self._infos[source]])
                numbers[info.part or 0] = first
        for source, numbers in wrong.items():
            self._choices[source] = replace(self._choices[source], first_steps=tuple(numbers))
        return list(wrong)

    def _commit(self, placements: list[Placement], writer: Writer, staging: Scratch) -> None:
        written = (p for p in placements if p.writes)
        staged = (
            (p, self._staged[p.candidate.source][p.candidate.info.part or 0]) for p in written
        )
        writer.commit({p.key: file.ready(p.job.origin, staging.folder) for p, file in staged})
        writer.drop(sorted({p.supersedes for p in placements if p.supersedes}))

    def _report(self, placements: list[Placement]) -> None:
        for placement in sorted(placements, key=lambda each: each.candidate.info.part or 0):
            source, info = placement.candidate.source, placement.candidate.info
            outcome = Outcome(source.label, "unchanged", *placement.key, entries=info.entries)
            if placement.writes:
                outcome.status = "loaded"
                folder = source.label.removesuffix(printable(source.path.name))
                outcome.warnings = [folder + warning for warning in info.warnings]
                if placement.candidate.is_guessed:
                    outcome.warnings.append(
                        f"{source.label} states no rank, so its run's processes were numbered in "
                        "order of file name and GPU."
                    )
                if placement.key.run != placement.job.name and not info.part:
                    outcome.notes.append(
                        f"{source.label} is a further recording beside run {placement.job.name}, "
                        f"so it went to run {placement.key.run}."
                    )
            self._outcomes[source].append(outcome)


def _whole_files(
    infos: list[FileInfo], key: Callable[[FileInfo], object]
) -> dict[object, list[FileInfo]]:
    """Return the ranks of each file of which all are stored. Of several copies, the last wins."""
    files: dict[object, dict[int, FileInfo]] = defaultdict(dict)
    for info in infos:
        files[key(info)][info.part or 0] = info
    ranks = {file: [parts[n] for n in sorted(parts)] for file, parts in files.items()}
    return {file: own for file, own in ranks.items() if len(own) == (own[0].parts or 1)}


def _due_catalog(root: Root) -> Catalog | None:
    """Ingest runs none of a warehouse's own SQL, so a catalog that holds any waits for a reader."""
    if not isinstance(root, Path) or (root / layout.USER_SQL).exists():
        return None
    return catalog if (catalog := Catalog(root)).is_due() else None
