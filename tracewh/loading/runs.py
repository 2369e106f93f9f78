"""Decide which run and rank each file belongs to."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import PurePath

from tracewh.loading import file_names
from tracewh.loading.discovery import Source
from tracewh.loading.record import Record
from tracewh.storage import layout
from tracewh.storage.layout import RankKey

Held = dict[RankKey, Record]
# A clock that reads less than this began with its trace, and cannot be compared with another.
_OWN_CLOCK_NS = 10**9


@dataclass
class Candidate:
    source: Source
    record: Record
    rank: int | None = None


@dataclass
class Job:
    """Files that belong to the run `name`, or to its later cycles `name.2`, `name.3` and so on."""

    name: str
    origin: str
    candidates: list[Candidate]
    # Runs that came from elsewhere, whose names its cycles must avoid.
    foreign: set[str] = field(default_factory=set)


def assign(candidates: list[Candidate], held: Held, run: str | None) -> list[Job]:
    """Group the files, and give each its rank."""
    by_folder = defaultdict(list)
    for candidate in candidates:
        by_folder[None if run else candidate.record.path.parent].append(candidate)
    origins = {key.run: record.origin for key, record in held.items()}
    jobs = []
    for group in by_folder.values():
        folder = group[0].record.path.parent
        _state_ranks(group)
        if run:
            jobs.append(Job(run, origins.get(run) or _chosen_origin(run, group[0]), group))
            continue
        for origin, members in _by_origin(folder, group, held, origins).items():
            name = _name(origin, origins)
            layout.check_run_name(name)
            origins[name] = _text(origin)
            jobs.append(Job(name, _text(origin), members))
    for job in jobs:
        job.foreign = {name for name, origin in origins.items() if origin != job.origin}
        _number_workers(job, family(job, held))
    return jobs


def _text(origin: PurePath) -> str:
    """Undo what PurePath does to an address. Any other origin starts with a slash."""
    return str(origin) if origin.is_absolute() else str(origin).replace("s3:/", "s3://", 1)


def _chosen_origin(run: str, first: Candidate) -> str:
    """Keep runs v1 and v1.2 apart though they came from one folder: neither is a cycle."""
    path = first.record.path
    natural = (path.parent, path.parent / file_names.stem(path))
    return next((_text(origin) for origin in natural if origin.name == run), f"--run {run}")


def cycle_names(job: Job) -> Iterator[str]:
    """Yield the names of the job's runs, passing over those that something else has taken."""
    yield job.name
    for number in count(2):
        if f"{job.name}.{number}" not in job.foreign:
            yield f"{job.name}.{number}"


def family(job: Job, held: Held) -> Held:
    def belongs(run: str, record: Record) -> bool:
        base, _, number = run.rpartition(".")
        is_cycle = base == job.name and number.isdecimal() and int(number) > 1
        return run == job.name or (is_cycle and record.origin == job.origin)

    return {key: record for key, record in held.items() if belongs(key.run, record)}


def _state_ranks(group: list[Candidate]) -> None:
    from_names = file_names.ranks([candidate.record.path for candidate in group])
    for candidate, from_name in zip(group, from_names, strict=True):
        claims = (candidate.source.rank, candidate.record.stated_rank, from_name)
        candidate.rank = next((rank for rank in claims if rank is not None), None)


def _name(origin: PurePath, origins: dict[str, str]) -> str:
    """Name a run after its origin, with as many parents in front as make it unique."""
    parts = origin.parts[1:] or ("root",)
    names = ["/".join(parts[-length:]) for length in range(1, len(parts) + 1)]
    if own := [name for name in names if origins.get(name) == _text(origin)]:
        return own[0]
    numbered = (f"{names[0]}-{number}" for number in count(2))
    free = (
        n for group in (names, numbered) for n in group if origins.get(n) in (None, _text(origin))
    )
    return next(free)


def _by_origin(
    folder: PurePath, group: list[Candidate], held: Held, origins: dict[str, str]
) -> dict[PurePath, list[Candidate]]:
    """Split one folder's files into those of the folder's run, and runs of their own."""
    in_folder_run = [record for record in held.values() if record.origin == _text(folder)]
    known_origins = set(origins.values())
    workers = {file_names.worker(candidate.record.path) for candidate in group}
    is_named = all(candidate.source.is_named for candidate in group)
    has_one_rank = len({candidate.rank for candidate in group} - {None}) == 1
    is_lone = is_named and len(group) == 1
    # Naming before.json and after.json, both of rank 0, asks for two runs.
    is_comparison = is_named and len(workers) > 1 and has_one_rank
    is_apart = (is_lone or is_comparison) and not in_folder_run

    ranked = [candidate for candidate in group if candidate.rank is not None]
    unranked = [
        c.record for c in group if c.rank is None and not file_names.is_front_end(c.record.path)
    ]
    members = {file_names.worker(record.path) for record in in_folder_run}
    if not ranked and not any(record.stated_rank is not None for record in in_folder_run):
        members |= {worker.name for worker in _teams([*unranked, *in_folder_run])}
        if len(workers) == 1 and not in_folder_run:
            members |= workers

    result = defaultdict(list)
    for candidate in group:
        path = candidate.record.path
        worker = file_names.worker(path)
        is_rank = candidate.rank is not None and not file_names.is_front_end(path)
        if is_apart:
            origin = folder / file_names.stem(path)
        elif is_rank or (worker in members and _text(folder / worker) not in known_origins):
            origin = folder
        else:
            origin = folder / worker
        result[origin].append(candidate)
    return result


def _worker(record: Record) -> PurePath:
    """With --run, files of one name can come from several hosts' folders."""
    return record.path.parent / file_names.worker(record.path)


def _teams(records: list[Record]) -> dict[PurePath, set[PurePath]]:
    """Map each worker that ran at the same time as others to all who ran together."""
    spans = sorted(
        (record.start_ns, record.end_ns, _worker(record))
        for record in records
        if record.start_ns is not None and record.end_ns and record.start_ns > _OWN_CLOCK_NS
    )
    teams: dict[PurePath, set[PurePath]] = {}
    latest_end, latest = 0, PurePath()
    for start, end, worker in spans:
        if start < latest_end and worker != latest and worker not in teams.get(latest, ()):
            team, joining = teams.setdefault(latest, {latest}), teams.get(worker, {worker})
            team |= joining
            teams |= dict.fromkeys(joining, team)
        latest_end, latest = max((latest_end, latest), (end, worker))
    # One session of TensorBoard's layout is one capture, whatever the hosts' clocks say.
    sessions: dict[PurePath, set[PurePath]] = defaultdict(set)
    for record in records:
        if record.path.match("plugins/profile/*/*"):
            sessions[record.path.parent].add(_worker(record))
            teams[_worker(record)] = sessions[record.path.parent]
    return teams


def _number_workers(job: Job, held: Held) -> None:
    """Give each worker that states no rank the one it had, or else its team's lowest free one."""
    ranks = {_worker(record): key.rank for key, record in held.items()}
    ranks |= {_worker(c.record): c.rank for c in job.candidates if c.rank is not None}
    by_content = {record.content_hash: key.rank for key, record in held.items()}
    unranked = sorted((c for c in job.candidates if c.rank is None), key=lambda c: c.record.path)
    for candidate in unranked:
        if (content := candidate.record.content_hash) in by_content:
            ranks.setdefault(_worker(candidate.record), by_content[content])
    teams = _teams([*(candidate.record for candidate in job.candidates), *held.values()])
    for candidate in unranked:
        worker, content = _worker(candidate.record), candidate.record.content_hash
        if worker not in ranks:
            # A job that is started again has new process ids, and counts from 0 again.
            taken = {ranks.get(other) for other in teams.get(worker, ())}
            ranks[worker] = by_content.get(content, next(n for n in count() if n not in taken))
        candidate.rank = by_content[content] = ranks[worker]
