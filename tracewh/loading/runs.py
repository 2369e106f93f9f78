"""Decide which run and rank each file belongs to."""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterator
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import PurePath

from tracewh.errors import log
from tracewh.loading import file_names, folders
from tracewh.loading.discovery import Source, printable
from tracewh.loading.file_info import FileInfo
from tracewh.storage import layout
from tracewh.storage.layout import RankKey

Stored = dict[RankKey, FileInfo]
# A clock that reads less than this began with its trace, and cannot be compared with another.
_OWN_CLOCK_NS = 10**9


@dataclass
class Candidate:
    source: Source
    info: FileInfo
    rank: int | None = None
    # Whether its number rests on an order alone, in a format that could have stated it.
    is_guessed: bool = False


@dataclass
class Job:
    """Files that belong to the run `name`, or to its later cycles `name.2`, `name.3` and so on."""

    name: str
    origin: str
    candidates: list[Candidate]
    # Runs that came from elsewhere, whose names its cycles must avoid.
    foreign: set[str] = field(default_factory=set)


def assign(candidates: list[Candidate], stored: Stored, run: str | None) -> list[Job]:
    """Group the files, and give each its rank."""
    origins = {key.run: info.origin for key, info in stored.items()}
    jobs = []
    groups = (
        {candidates[0].info.path.parent: candidates}
        if run and candidates
        else _by_folder(candidates, stored)
    )
    for folder, group in groups.items():
        _state_ranks(group)
        if run:
            jobs.append(Job(run, origins.get(run) or _chosen_origin(run, group[0]), group))
            continue
        for origin, members in _by_origin(folder, group, stored, origins).items():
            name = _name(origin, origins)
            layout.check_run_name(name)
            origins[name] = _text(origin)
            jobs.append(Job(name, _text(origin), members))
    for job in jobs:
        job.foreign = {name for name, origin in origins.items() if origin != job.origin}
        _number_workers(job, ranks_of_job(job, stored))
    return jobs


def _by_folder(candidates: list[Candidate], stored: Stored) -> dict[PurePath, list[Candidate]]:
    """The ranks of a job that lie in several folders go under one."""
    own = defaultdict(list)
    for candidate in candidates:
        own[candidate.info.path.parent].append(candidate)
    # What is stored under its own folder's or file's name stays there.
    settled = {i.path.parent for i in stored.values() if i.origin.startswith(_text(i.path.parent))}
    new, old = defaultdict(list), defaultdict(list)
    for folder in own.keys() - settled:
        _state_ranks(own[folder])
        for each in own[folder]:
            if (rank := _job_rank(each)) is not None:
                new[folder].append(folders.Member(rank, each.info))
    for key, info in stored.items():
        old[info.path.parent].append(folders.Member(key.rank, info))
    gathered = folders.gathered(dict(sorted(new.items())), old, _text)
    if new and (apart := {folder: old[folder] for folder in own.keys() & settled}):
        _warn_if_split(folders.gathered(dict(sorted((new | apart).items())), {}, _text), apart)
    groups = defaultdict(list)
    for candidate in candidates:
        folder = candidate.info.path.parent
        is_rank = _job_rank(candidate) is not None
        groups[gathered.get(folder, folder) if is_rank else folder].append(candidate)
    return groups


def _job_rank(candidate: Candidate) -> int | None:
    return None if file_names.is_front_end(candidate.info.path) else candidate.rank


def _warn_if_split(origins: dict[PurePath, PurePath], apart: Collection[PurePath]) -> None:
    jobs = {origin for folder, origin in origins.items() if folder not in apart}
    for folder in sorted(folder for folder in apart if origins.get(folder) in jobs):
        log.warning(
            "%s looks like part of the job in %s, but is a run of its own already. To join them, "
            "drop that run and ingest the job again.",
            *(printable(_text(path)) for path in (folder, origins[folder])),
        )


def _text(origin: PurePath) -> str:
    """Undo what PurePath does to an address. Any other origin starts with a slash."""
    return str(origin) if origin.is_absolute() else str(origin).replace("s3:/", "s3://", 1)


def _chosen_origin(run: str, first: Candidate) -> str:
    """Keep runs v1 and v1.2 apart though they came from one folder: neither is a cycle."""
    path = first.info.path
    natural = (path.parent, path.parent / file_names.stem(path))
    return next((_text(origin) for origin in natural if origin.name == run), f"--run {run}")


def cycle_names(name: str, taken: Container[str] = ()) -> Iterator[str]:
    """Yield the names of a job's runs, passing over later ones that something else has taken."""
    return chain([name], (each for n in count(2) if (each := f"{name}.{n}") not in taken))


def ranks_of_job(job: Job, stored: Stored) -> Stored:
    def belongs(run: str, info: FileInfo) -> bool:
        base, _, number = run.rpartition(".")
        is_cycle = base == job.name and number.isdecimal() and int(number) > 1
        return run == job.name or (is_cycle and info.origin == job.origin)

    return {key: info for key, info in stored.items() if belongs(key.run, info)}


def _state_ranks(group: list[Candidate]) -> None:
    from_names = file_names.ranks([candidate.info.path for candidate in group])
    for candidate, from_name in zip(group, from_names, strict=True):
        claims = [candidate.source.rank, candidate.info.stated_rank, from_name]
        if (candidate.info.parts or 1) > 1:
            # What is said of a file is not said of each process in it.
            claims = [candidate.info.stated_rank]
        candidate.rank = next((rank for rank in claims if rank is not None), None)


def _name(origin: PurePath, origins: dict[str, str]) -> str:
    """Name a run after its origin, with as many parents in front as make it unique."""
    parts = origin.parts[1:] or ("root",)
    names = ["/".join(parts[-length:]) for length in range(1, len(parts) + 1)]
    if own := [name for name in names if origins.get(name) == _text(origin)]:
        return own[0]
    numbered = (f"{names[0]}-{number}" for number in count(2))
    return next(n for n in chain(names, numbered) if origins.get(n) in (None, _text(origin)))


def _by_origin(
    folder: PurePath, group: list[Candidate], stored: Stored, origins: dict[str, str]
) -> dict[PurePath, list[Candidate]]:
    """Split one folder's files into those of the folder's run, and runs of their own."""
    in_folder_run = [info for info in stored.values() if info.origin == _text(folder)]
    known_origins = set(origins.values())
    workers = {file_names.worker(candidate.info.path) for candidate in group}
    is_named = all(candidate.source.is_named for candidate in group)
    has_one_rank = len({candidate.rank for candidate in group} - {None}) == 1
    is_lone = is_named and len({candidate.source for candidate in group}) == 1
    # Naming before.json and after.json, both of rank 0, asks for two runs.
    is_comparison = is_named and len(workers) > 1 and has_one_rank
    is_apart = (is_lone or is_comparison) and not in_folder_run

    has_devices = any(candidate.info.device_events for candidate in group)

    def is_bystander(info: FileInfo) -> bool:
        """These profilers follow every process of a job, its launcher and loaders too."""
        is_idle = bool(info.profiler and has_devices and not info.device_events)
        return is_idle or file_names.is_front_end(info.path)

    ranked = [
        c for c in group if c.rank is not None and not (c.info.profiler and is_bystander(c.info))
    ]
    unranked = [c.info for c in group if c.rank is None and not is_bystander(c.info)]
    members = {file_names.worker(info.path) for info in in_folder_run}
    if not ranked and not any(info.stated_rank is not None for info in in_folder_run):
        members |= {worker.name for worker in _peers([*unranked, *in_folder_run])}
        if len(workers) == 1 and not in_folder_run:
            members |= workers

    result = defaultdict(list)
    for candidate in group:
        path = candidate.info.path
        worker = file_names.worker(path)
        is_rank = candidate.rank is not None and not is_bystander(candidate.info)
        if is_apart:
            origin = folder / file_names.stem(path)
        elif is_rank or (worker in members and _text(folder / worker) not in known_origins):
            origin = folder
        else:
            origin = folder / worker
        result[origin].append(candidate)
    return result


def _worker(info: FileInfo) -> PurePath:
    """With --run, files of one name can come from several hosts' folders."""
    return info.path.parent / file_names.worker(info.path)


def _peers(infos: list[FileInfo]) -> dict[PurePath, set[PurePath]]:
    """Map each worker that ran at the same time as others to all who ran together."""
    spans = sorted(
        (info.start_ns, info.end_ns, _worker(info))
        for info in infos
        if info.start_ns is not None and info.end_ns and info.start_ns > _OWN_CLOCK_NS
    )
    peers: dict[PurePath, set[PurePath]] = {}
    latest_end, latest = 0, PurePath()
    for start, end, worker in spans:
        if start < latest_end and worker != latest and worker not in peers.get(latest, ()):
            group, joining = peers.setdefault(latest, {latest}), peers.get(worker, {worker})
            group |= joining
            peers |= dict.fromkeys(joining, group)
        latest_end, latest = max((latest_end, latest), (end, worker))
    # One session of TensorBoard's layout is one capture, whatever the hosts' clocks say.
    sessions: dict[PurePath, set[PurePath]] = defaultdict(set)
    for info in infos:
        if info.path.match("plugins/profile/*/*"):
            sessions[info.path.parent].add(_worker(info))
            peers[_worker(info)] = sessions[info.path.parent]
    return peers


def _number_workers(job: Job, stored: Stored) -> None:
    """Give a worker that states no rank the one it had, or the lowest that its peers leave free."""

    def process(info: FileInfo) -> tuple[PurePath, int]:
        return _worker(info), info.part or 0

    ranks = {process(info): key.rank for key, info in stored.items()}
    ranks |= {process(c.info): c.rank for c in job.candidates if c.rank is not None}
    by_content = {info.identity: key.rank for key, info in stored.items()}
    unranked = sorted((c for c in job.candidates if c.rank is None), key=lambda c: _order(c.info))
    for candidate in unranked:
        if (content := candidate.info.identity) in by_content:
            ranks.setdefault(process(candidate.info), by_content[content])
    infos = [*(candidate.info for candidate in job.candidates), *stored.values()]
    peers, parts = _peers(infos), {_worker(info): info.parts or 1 for info in reversed(infos)}
    for candidate in unranked:
        own, content = process(candidate.info), candidate.info.identity
        together = peers.get(own[0], {own[0]})
        if own not in ranks:
            # A job that is started again has new process ids, and counts from 0 again.
            taken = {ranks.get((other, n)) for other in together for n in range(parts[other])}
            ranks[own] = by_content.get(content, next(n for n in count() if n not in taken))
        candidate.rank = by_content[content] = ranks[own]
        candidate.is_guessed = bool(candidate.info.profiler) and len(together) * parts[own[0]] > 1


def _order(info: FileInfo) -> tuple[object, ...]:
    """These profilers' files are named after hosts and pids, in which 9 comes before 10."""
    padded = re.sub("[0-9]+", lambda number: number[0].zfill(20), info.source)
    return padded if info.profiler else "", info.path, info.part or 0
