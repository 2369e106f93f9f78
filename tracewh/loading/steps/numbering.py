"""Make ranks agree on the numbers of steps that are counted, where some began to record later."""

from collections.abc import Sequence

from tracewh.loading.file_info import FileInfo


def first_steps(files: Sequence[FileInfo]) -> list[int | None]:
    """Return the number that each file's first step should have; None if it counts no steps."""
    counted = [file for file in files if file.counted_starts]
    if not counted:
        return [None] * len(files)
    earliest = min(counted, key=lambda file: file.counted_starts or [])
    return [_missed(file, earliest) if file.counted_starts else None for file in files]


def _missed(file: FileInfo, earliest: FileInfo) -> int:
    """Return how many of the earliest rank's steps came before this one's first."""
    starts, own = earliest.counted_starts or [], (file.counted_starts or [])[0]
    if own > starts[-1]:
        return 0
    missed = min(range(len(starts)), key=lambda step: abs(starts[step] - own))
    # Two hosts' clocks can differ by steps, so there the counts must tell the same.
    is_one_clock = file.host is not None and file.host == earliest.host
    return missed if is_one_clock or _count(earliest) - _count(file) == missed else 0


def _count(file: FileInfo) -> int:
    return (file.last_step or 0) - (file.first_step or 0) + 1
