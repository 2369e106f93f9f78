"""Make ranks agree on the numbers of steps that are counted, where some began to record later."""

from collections.abc import Mapping

from tracewh.loading.file_info import FileInfo
from tracewh.storage.layout import RankKey


def first_steps(files: Mapping[RankKey, FileInfo]) -> dict[RankKey, int]:
    """Return the number that the first step should have, for each rank that counts its steps."""
    counted = {key: file for key, file in files.items() if file.counted_starts}
    latest_first = sorted(counted, key=lambda key: counted[key].counted_starts or [], reverse=True)
    earliest = {key.run: counted[key] for key in latest_first}
    return {key: _missed(file, earliest[key.run]) for key, file in counted.items()}


def _missed(file: FileInfo, earliest: FileInfo) -> int:
    """Return how many of the earliest rank's steps came before this one's first."""
    starts, own = earliest.counted_starts or [], (file.counted_starts or [])[0]
    if own > starts[-1]:
        return 0
    missed = min(range(len(starts)), key=lambda step: abs(starts[step] - own))
    if _count(earliest) - _count(file) == missed:
        return missed
    # A host can lag by steps, and two hosts' clocks can differ by as much. So where the counts do
    # not bear it out, the clock must be the same, and the recording end that much later too.
    is_one_clock = file.host is not None and file.host == earliest.host
    is_shifted = 2 * ((file.end_ns or 0) - (earliest.end_ns or 0)) > own - starts[0]
    return missed if is_one_clock and is_shifted else 0


def _count(file: FileInfo) -> int:
    return (file.last_step or 0) - (file.first_step or 0) + 1
