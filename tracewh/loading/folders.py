"""Find the folders that each hold some ranks of one job, as when each host writes its own."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath
from typing import NamedTuple

from tracewh.loading.file_info import FileInfo

# The folder that names the rank or host lies at most so far above the file.
_DEEPEST = 4


class Member(NamedTuple):
    rank: int
    info: FileInfo


Folders = Mapping[PurePath, list[Member]]


def gathered(
    new: Folders, stored: Folders, text: Callable[[PurePath], str]
) -> dict[PurePath, PurePath]:
    """Return the origin for each new folder that is part of a job. `text` spells an origin."""
    found: dict[PurePath, PurePath] = {}
    for depth in range(1, _DEEPEST + 1):
        alike: dict[tuple[tuple[str, ...], tuple[str, ...]], list[PurePath]] = defaultdict(list)
        for folder in {**stored, **new}:
            if len(folder.parts) > depth and folder not in found:
                above, below = folder.parts[:-depth], folder.parts[len(folder.parts) - depth + 1 :]
                alike[above, below].append(folder)
        for (above, below), folders in alike.items():
            names = {folder: folder.parts[-depth] for folder in folders}
            for prefix, some in _candidates(names):
                origin = PurePath(*above, prefix, *below)
                members = {
                    f: [m for m in stored.get(f, ()) if m.info.origin == text(origin)] for f in some
                }
                members = {f: own + new.get(f, []) for f, own in members.items() if f not in found}
                members = {folder: own for folder, own in members.items() if own}
                for job in _at_one_time(members):
                    if _are_one_job({f: members[f] for f in job}, {names[f] for f in job}):
                        found |= {folder: origin for folder in job if folder in new}
    return found


def _candidates(names: dict[PurePath, str]) -> Iterator[tuple[str, list[PurePath]]]:
    """Try all folders together; and then those named alike, as `a_rank0` and `a_rank1` are."""
    yield "", list(names)
    alike = defaultdict(list)
    for folder, name in names.items():
        alike[re.sub("[0-9]+", "", name)].append(folder)
    for name, folders in alike.items() if len(alike) > 1 else ():
        yield re.sub(r"(?i)[-_.]*(?:rank|node|host|worker)?[-_.]*$", "", name) or name, folders


def _at_one_time(members: Folders) -> list[list[PurePath]]:
    """Group the folders whose recordings overlap, and leave out those that are alone."""
    infos = {folder: [member.info for member in own] for folder, own in members.items()}
    # Its times count from each host's boot.
    if all(info.profiler == "rocprof" for own in infos.values() for info in own):
        return [list(members)] * (len(members) > 1)
    spans = sorted(
        (info.start_ns, info.end_ns, folder)
        for folder, own in infos.items()
        for info in own
        if info.start_ns is not None and info.end_ns is not None
    )
    groups = {folder: {folder} for folder in members}
    reach, latest = None, PurePath()
    for start, end, folder in spans:
        if reach is not None and start <= reach and folder not in groups[latest]:
            groups[latest] |= (joining := groups[folder])
            groups |= dict.fromkeys(joining, groups[latest])
        if reach is None or end > reach:
            reach, latest = end, folder
    return [
        sorted(group) for group in {id(g): g for g in groups.values()}.values() if len(group) > 1
    ]


def _are_one_job(members: Folders, names: set[str]) -> bool:
    ranks = [{member.rank for member in own} for own in members.values()]
    infos = [member.info for own in members.values() for member in own]
    if sum(map(len, ranks)) > len(set().union(*ranks)):
        return False
    if len({info.world_size for info in infos}) > 1:
        return False
    # A name alone is weak evidence, unless the folders are numbered too, or named after hosts.
    are_numbered = len({re.sub("[0-9]+", "", name) for name in names}) == 1
    # Nor do rocprofv3's times tell whether they ran together.
    if any(info.profiler == "rocprof" for info in infos):
        return are_numbered
    return are_numbered or all(info.stated_rank is not None or info.profiler for info in infos)
