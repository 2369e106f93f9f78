"""Decide what to do with each file of a job: skip it, add it to a cycle's run, or overwrite."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tracewh.loading import file_names, runs
from tracewh.loading.file_info import FileInfo
from tracewh.loading.replicas import compare_ends
from tracewh.loading.runs import Candidate, Job, Stored
from tracewh.storage.layout import RankKey


@dataclass
class Placement:
    candidate: Candidate
    job: Job
    key: RankKey
    writes: bool = True
    # A cut copy of the same file, stored under another rank because its own was cut off.
    supersedes: RankKey | None = None


def place(job: Job, stored: Stored, *, replace: bool) -> list[Placement]:
    placements = list(_Planner(job, stored, replace).place())
    written = {placement.key for placement in placements if placement.writes}
    for placement in placements:
        # The cut copy's place may have gone to another file, which overwrites it anyway.
        if placement.supersedes in written:
            placement.supersedes = None
    return placements


class _Planner:
    def __init__(self, job: Job, stored: Stored, replace: bool) -> None:
        self._job, self._replace = job, replace
        self._by_rank: dict[int, dict[str, FileInfo]] = defaultdict(dict)
        # One file of each run, which tells when that cycle was.
        self._samples: dict[str, dict[int, FileInfo]] = defaultdict(dict)
        self._cut: dict[RankKey, FileInfo] = {}
        for key, info in sorted(runs.ranks_of_job(job, stored).items()):
            self._note(key, info)
            if info.truncated:
                self._cut[key] = info

    def _note(self, key: RankKey, info: FileInfo) -> None:
        self._by_rank[key.rank][key.run] = info
        samples = self._samples[key.run]
        if len(samples) < 4 or key.rank in samples:
            samples[key.rank] = info

    def place(self) -> Iterator[Placement]:
        new = defaultdict(list)
        in_time = sorted(self._job.candidates, key=lambda c: (c.info.start_ns or 0, c.info.path))
        for candidate in in_time:
            new[candidate.rank or 0].append(candidate)
        # The rank with the most files sets out the cycles, and the others are matched to them.
        for rank in sorted(new, key=lambda r: (-len(new[r]) - len(self._by_rank[r]), r)):
            yield from self._place_rank(rank, new[rank])

    def _place_rank(self, rank: int, candidates: list[Candidate]) -> Iterator[Placement]:
        placed: dict[tuple[str, int], Placement] = {}
        used = set() if self._replace else set(self._by_rank[rank])
        distinct = {c.info.identity: c for c in reversed(candidates)}
        waiting = [c for c in candidates if distinct[c.info.identity] is c]

        def put(candidate: Candidate, run: str, writes: bool = True) -> None:
            used.add(run)
            placement = Placement(candidate, self._job, RankKey(run, rank), writes)
            placed[candidate.info.identity] = placement

        def unplaced() -> list[Candidate]:
            return [c for c in waiting if c.info.identity not in placed]

        for candidate in waiting:
            if own := self._stored_place(candidate, rank):
                put(candidate, *own)
        matches = [
            (score, run, candidate)
            for candidate in unplaced()
            for run, samples in self._samples.items()
            if (score := _cycle_score(candidate.info, [r for n, r in samples.items() if n != rank]))
        ]
        for _, run, candidate in sorted(matches, key=lambda match: match[0], reverse=True):
            is_free = run not in used and run not in self._by_rank[rank]
            if is_free and candidate.info.identity not in placed:
                put(candidate, run)
        for candidate in unplaced():
            names = runs.cycle_names(self._job.name, self._job.foreign)
            put(candidate, next(name for name in names if name not in used))

        for candidate in candidates:
            first = placed[candidate.info.identity]
            if first.candidate is not candidate:
                yield Placement(candidate, self._job, first.key, writes=False)
                continue
            first.supersedes = self._cut_copy(candidate, other_than=rank)
            if first.writes:
                self._note(first.key, candidate.info)
            yield first

    def _stored_place(self, candidate: Candidate, rank: int) -> tuple[str, bool] | None:
        """Return the run that holds this very file, and whether to write it again."""
        new, stored = candidate.info, self._by_rank[rank]
        for run, old in stored.items():
            if old.identity == new.identity:
                return run, self._replace or old.is_outdated(new.choices)
        for run, old in stored.items():
            if (self._replace and old.source == new.source) or _continues(candidate, old):
                return run, True
        return None

    def _cut_copy(self, candidate: Candidate, other_than: int) -> RankKey | None:
        for key, old in self._cut.items():
            is_same_file = key.rank != other_than and (old.source, old.part or 0) == (
                candidate.info.source,
                candidate.info.part or 0,
            )
            if is_same_file and _continues(candidate, old):
                return key
        return None


def _continues(candidate: Candidate, old: FileInfo) -> bool:
    """Whether the candidate is the rest of a file that was cut short."""
    if not old.truncated or candidate.info.content_bytes <= old.content_bytes:
        return False
    return candidate.source.digest(old.content_bytes) == old.content_hash


def _cycle_score(new: FileInfo, others: list[FileInfo]) -> tuple[float, ...] | None:
    """Score how surely the files are of one cycle of one replica."""
    return max(filter(None, (_likeness(new, old) for old in others)), default=None)


def _likeness(new: FileInfo, old: FileInfo) -> tuple[float, ...] | None:
    # Steps that are counted start at 0 in every cycle.
    share_steps = not (new.counted_starts or old.counted_starts) and _overlap(
        new.first_step, new.last_step, old.first_step, old.last_step
    )
    share_time = _overlap(new.start_ns, new.end_ns, old.start_ns, old.end_ns)
    if not (share_steps or share_time):
        return None
    # Only a preference: one job's ranks also differ in this, where they are numbered throughout.
    named_alike = file_names.replica(new.path) == file_names.replica(old.path)
    in_rhythm, apart_ns = compare_ends(new.collective_ends, old.collective_ends)
    start_apart_ns = abs((new.start_ns or 0) - (old.start_ns or 0))
    share_host = share_time and new.host == old.host
    return named_alike, share_steps, share_time, in_rhythm, share_host, -apart_ns, -start_apart_ns


def _overlap(*ends: int | None) -> bool:
    first, last, other_first, other_last = ends
    if first is None or last is None or other_first is None or other_last is None:
        return False
    return first <= other_last and other_first <= last
