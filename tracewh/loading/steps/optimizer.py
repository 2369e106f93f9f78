"""Steps of a PyTorch loop with no schedule: each ends with its last `Optimizer.step`."""

import numpy as np

from tracewh.formats.arrays import Ints
from tracewh.loading.steps.found import Steps
from tracewh.loading.steps.host import LOADER, Host, Spans

# A GAN's critic is commonly updated up to five times for each update of its generator.
_MOST_UPDATES = 8


def by_optimizer(host: Host) -> Steps | None:
    marks = host.named(r"^Optimizer\.step#").outermost()
    # An optimizer that runs in a gradient's hook is called once per parameter.
    if not (marks := marks.at(~host.backward.covers(marks.start))).size:
        return None
    lasts = marks.at(_last_of_each_step(host, marks))
    start = np.append(0, lasts.end[:-1])
    if (first := _first_start(host, marks, lasts)) is None:
        lasts, start = lasts.at(slice(1, None)), start[1:]
    else:
        start[0] = first
    return Steps("optimizer", lasts.id, host.names(lasts), start, lasts.end, lasts.end)


def _last_of_each_step(host: Host, marks: Spans) -> Ints:
    if not host.backward.size:
        return np.flatnonzero(marks.name == marks.name[-1])
    # Optimizers with no backward pass between them make one update.
    passed = np.searchsorted(host.backward.start, marks.start)
    lasts = np.flatnonzero(np.append(np.diff(passed) > 0, True))
    # Two models' updates that take turns make one step. Their optimizers differ in name or in size;
    # or, in strict alternation, their backward passes do. The first update also makes the state.
    starts = np.sort(host.events.start[host.events.thread == marks.thread[-1]])
    sizes = np.searchsorted(starts, marks.end) - np.searchsorted(starts, marks.start)
    for turn in range(1, min(_MOST_UPDATES, len(lasts) // 2) + 1):
        kinds = np.stack(
            [marks.name[lasts], sizes[lasts], np.diff(passed[lasts], prepend=0)], axis=1
        )
        kinds = kinds[:, : 3 if turn <= 2 else 2]
        names_repeat = (kinds[turn:, 0] == kinds[:-turn, 0]).all()
        # Sizes settle once each optimizer has made its state.
        settled = kinds[turn:]
        repeats = len(settled) >= 2 * turn and (settled[turn:] == settled[:-turn]).all()
        if names_repeat and len(np.unique(kinds[:turn, 0])) > 1:
            return lasts[::-turn][::-1]
        if repeats and (turn == 1 or len(np.unique(settled[:turn], axis=0)) > 1):
            return lasts[::-turn][::-1]
    return lasts


def _first_start(host: Host, marks: Spans, lasts: Spans) -> int | None:
    """Return when the first step began, after any set-up; None if the recording began within it."""
    calls = host.calls_on(lasts.thread[0])
    # An optimizer makes its state in its first step, so its own calls differ.
    calls = calls.at(~marks.covers(calls.start))
    ends = np.searchsorted(calls.start, lasts.end[:2]).tolist()
    earliest = int(min(marks.start[0], calls.start.min(initial=marks.start[0])))
    if len(ends) == 1 or ends[1] == ends[0]:
        return earliest
    first, second = ends[0], ends[1] - ends[0]
    if 4 * first < 3 * second:
        return None
    if first > second and calls.name[first - second] == calls.name[first]:
        # What a step does before its first op, such as loading a batch, is as long as in the next.
        lead_ns = calls.start[first] - lasts.end[0]
        return int(max(calls.start[first - second] - lead_ns, calls.end[first - second - 1]))
    loaders = host.named(LOADER).start
    return int(loaders.min(initial=earliest))
