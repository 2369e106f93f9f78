"""Trace XLA's launches back to the call that asked for them.

XLA hands a program from thread to thread, so it is often launched during a later call. A flow joins
each event that hands work on to the one that takes it up.
"""

import numpy as np

from tracewh.formats.arrays import MISSING, Ints, lookup, to_ints
from tracewh.formats.kinds import HOST_WORK, is_kind
from tracewh.formats.threads import Threads
from tracewh.formats.trace import Trace
from tracewh.loading.nesting import NONE, Forest

XLA_FLOW = "xla"
_MOST_HOPS = 8


def origins(trace: Trace, launches: Ints) -> Ints:
    """Return when the work of each launch, given by its id, was asked for."""
    threads = Threads()
    handed = _handed_over(trace, threads)
    parts = []
    for batch in trace.batches("events", ["pid", "tid", "ts_ns", "dur_ns", "kind"]):
        ids, start, dur = (to_ints(batch[name]) for name in ("event_id", "ts_ns", "dur_ns"))
        is_host = is_kind(to_ints(batch["kind"]), *HOST_WORK)
        parts.append(np.stack([ids, threads.of(batch), start, dur])[:, is_host])
    ids, thread, start, dur = np.concatenate(parts, axis=1)

    # Of the events that take work up: the end, and the thread and time that it came from.
    takers: dict[int, dict[int, tuple[int, int, int]]] = {}
    maybe = np.isin(start, [at for _, at in handed]) & (dur != MISSING)
    for own, at, length in zip(*(c[maybe].tolist() for c in (thread, start, dur)), strict=True):
        if (own, at) in handed:
            taker = (at + length, *handed[own, at])
            takers.setdefault(own, {})[at] = max(taker, takers.get(own, {}).get(at, taker))
    forests = {}
    for own, taken in takers.items():
        columns = np.array(list(taken.values())).T
        forest = Forest(np.array(list(taken)), columns[0])
        forests[own] = forest, columns[1:, forest.order]

    rows = np.searchsorted(ids, launches)
    on, asked = thread[rows], start[rows]
    for _ in range(_MOST_HOPS):
        for own, (forest, source) in forests.items():
            here = np.flatnonzero((on == own) & (asked != MISSING))
            around = forest.innermost(asked[here], asked[here] + 1)
            here, around = here[around != NONE], around[around != NONE]
            on[here], asked[here] = source[:, around]
    return np.asarray(asked)


def _handed_over(trace: Trace, threads: Threads) -> dict[tuple[int, int], tuple[int, int]]:
    """Return the thread and time at which each flow starts, under those at which it ends."""
    starts: dict[str, list[tuple[int, int]]] = {}
    ends = []
    for flows in trace.batches("flows"):
        is_xla = lookup(flows["cat"], lambda cat: cat == XLA_FLOW).tolist()
        places = zip(threads.of(flows).tolist(), to_ints(flows["ts_ns"]).tolist(), strict=True)
        phases, names = flows["ph"].to_pylist(), flows["flow_id"].to_pylist()
        for is_wanted, phase, name, place in zip(is_xla, phases, names, places, strict=True):
            if is_wanted and phase == "s":
                starts.setdefault(name, []).append(place)
            elif is_wanted:
                ends.append((name, place))
    # An id that several starts share does not tell which was meant.
    sources = ((end, starts[name][0]) for name, end in ends if len(starts.get(name, ())) == 1)
    return {end: start for end, start in sources if MISSING < start[1] <= end[1]}
