"""Make ranks agree on the numbers of steps that are counted, where some began to record later."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from tracewh.loading.file_info import FileInfo
from tracewh.storage.layout import RankKey

# Fewer steps in common than this show no rhythm.
_FEWEST_SHARED = 4
_CLEAR_LEAD = 3


def first_steps(files: Mapping[RankKey, FileInfo]) -> dict[RankKey, int]:
    """Return the number that the first step should have, for each rank that counts its steps."""
    by_run: dict[str, dict[RankKey, FileInfo]] = defaultdict(dict)
    for key, file in sorted(files.items()):
        if file.counted_starts:
            by_run[key.run][key] = file
    firsts: dict[RankKey, int] = {}
    for ranks in by_run.values():
        guide = max(ranks.values(), key=_count)
        missed = {key: _missed(file, guide) for key, file in ranks.items()}
        earliest = min(missed.values())
        firsts |= {key: steps - earliest for key, steps in missed.items()}
    return firsts


def _missed(file: FileInfo, guide: FileInfo) -> int:
    """Return how many of the guide's steps came before this rank's first; negative if it led."""
    own, starts = np.array(file.counted_starts), np.array(guide.counted_starts)
    if own[0] >= starts[0]:
        missed = int(abs(starts - own[0]).argmin()) * (own[0] <= starts[-1])
    else:
        missed = -int(abs(own - starts[0]).argmin()) * (starts[0] <= own[-1])
    fewer = _count(guide) - _count(file)
    if missed == fewer:
        return fewer
    # A host can lag by steps, and two hosts' clocks can differ by as much. So where the counts do
    # not bear it out, the clock must be the same, and the recording end that much later too.
    is_one_clock = file.host is not None and file.host == guide.host
    later_ns = (file.end_ns or 0) - (guide.end_ns or 0)
    if is_one_clock and (not missed or later_ns / (own[0] - starts[0]) > 0.5):
        return int(missed)
    return _by_rhythm(own, starts, fewer)


def _by_rhythm(own: np.ndarray, starts: np.ndarray, most: int) -> int:
    """Ranks that wait for each other share their slow and fast steps, whatever the clocks say."""
    errors = []
    for missed in range(min(most, len(starts) - _FEWEST_SHARED) + 1):
        shared = min(len(own), len(starts) - missed)
        distances = own[:shared] - starts[missed : missed + shared]
        errors.append(abs(np.diff(distances)).mean() if shared >= _FEWEST_SHARED else np.inf)
    best = np.argsort(errors)
    is_clear = len(errors) > 1 and _CLEAR_LEAD * errors[best[0]] < errors[best[1]]
    return int(best[0]) if is_clear else 0


def _count(file: FileInfo) -> int:
    return (file.last_step or 0) - (file.first_step or 0) + 1
