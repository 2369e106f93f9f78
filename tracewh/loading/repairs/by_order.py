"""Match kernels to launch calls by order, where no other match is possible.

A stream runs its kernels in the order of their launches, none before its launch, and all before a
later device sync returns. Kernels can lack their call at the start of a recording, and calls their
kernel anywhere.
"""

from typing import NamedTuple

import numpy as np

from tracewh.formats.arrays import Ints
from tracewh.loading.nesting import NONE
from tracewh.loading.repairs.pairing import forced_pairs


class Kernels(NamedTuple):
    start: Ints
    end: Ints
    # Numbered from 0.
    stream: Ints


class Calls(NamedTuple):
    start: Ints
    # Numbered from 0. The calls of one process group go to one stream.
    group: Ints
    # When the work that the thread launched last before it was done.
    ready: Ints


class Syncs(NamedTuple):
    ends: Ints
    # Nothing else in the trace shows work from before the recording.
    began_idle: bool


def match(kernels: Kernels, calls: Calls, syncs: Syncs) -> Ints:
    """Return the place of each kernel's call, or NONE. All are in the order of time."""
    # A sync that returned while one of these ran was for another device.
    reach = np.append(np.iinfo(np.int64).min, np.maximum.accumulate(kernels.end))
    is_drained = reach[np.searchsorted(kernels.start, syncs.ends)] <= syncs.ends
    syncs = syncs._replace(ends=syncs.ends[is_drained])
    found = _between_syncs(kernels.start, kernels.stream, calls.start, syncs)
    streams, groups = kernels.stream.max() + 1, calls.group.max() + 1
    if (found != NONE).all() or streams == 1 or streams != groups:
        return found

    def as_pair(stream: int, group: int) -> Ints:
        own, theirs = kernels.stream == stream, np.flatnonzero(calls.group == group)
        places = _between_syncs(kernels.start[own], kernels.stream[own], calls.start[theirs], syncs)
        return np.append(theirs, NONE)[places]

    tried = [[as_pair(stream, group) for group in range(groups)] for stream in range(streams)]
    sizes = np.bincount(calls.group)
    fits = np.array([[(places != NONE).sum() for places in row] for row in tried]) == sizes
    # A group that fits nowhere has lost records, and may be the one behind any stream.
    pairs = forced_pairs(fits) if fits.any(axis=0).all() else {}
    if len(pairs) < streams:
        # A collective waits for the caller's stream, which is not always the one used last. So
        # this counts only if it explains every stream.
        for stream, group in np.argwhere(fits).tolist():
            places, start = tried[stream][group], kernels.start[kernels.stream == stream]
            fits[stream, group] = (start >= calls.ready[places])[places != NONE].all()
        pairs = by_waits if len(by_waits := forced_pairs(fits)) == streams else pairs
    for stream, group in pairs.items():
        found[kernels.stream == stream] = tried[stream][group]
    return found


def _between_syncs(start: Ints, stream: Ints, issued: Ints, syncs: Syncs) -> Ints:
    found = np.full(len(start), NONE)
    kernels, calls = (
        np.concatenate([[0], np.searchsorted(times, syncs.ends), [len(times)]])
        for times in (start, issued)
    )
    for stretch in np.flatnonzero((np.diff(kernels) > 0) & (np.diff(calls) > 0)).tolist():
        own, theirs = slice(*kernels[stretch : stretch + 2]), slice(*calls[stretch : stretch + 2])
        began_idle = stretch > 0 or (syncs.began_idle and start[0] >= issued[0])
        ends_idle = stretch < len(syncs.ends)
        extra = (own.stop - own.start) - (theirs.stop - theirs.start)
        if extra > 0:
            # Only the first stretch can hold earlier work, which a single stream runs first.
            if stretch > 0 or not ends_idle or (stream[own] != stream[0]).any():
                continue
            own = slice(extra, own.stop)
        if began_idle or (ends_idle and extra >= 0):
            places = _in_order(start[own], stream[own], issued[theirs])
            found[own] = np.where(places == NONE, NONE, places + theirs.start)
    return found


def _in_order(start: Ints, stream: Ints, issued: Ints) -> Ints:
    """Each of these kernels has its call among those given."""
    own = np.arange(len(start))
    if (start < issued[own]).any():
        return np.full(len(start), NONE)
    # Once such a kernel starts, no call is outstanding, so none before it has lost its kernel.
    settles = start < np.append(issued, np.iinfo(np.int64).max)[own + 1]
    block: Ints = np.cumsum(settles) - settles
    # Two streams may run their kernels in another order than they were launched in.
    mixed: Ints = block[1:][(stream[1:] != stream[:-1]) & ~settles[:-1]]
    return np.where((block < settles.sum()) & ~np.isin(block, mixed), own, NONE)
