"""A rank's steps, however they were found."""

import json
from typing import NamedTuple

import numpy as np

from tracewh.formats.arrays import Ints
from tracewh.loading.steps.cpu_runs import Deferred


class Steps(NamedTuple):
    """The arrays have an item per step, in the order of time."""

    source: str
    # The event that stands for the step: its mark, or else one of its calls.
    anchor: Ints
    names: list[str | None]
    start: Ints
    end: Ints
    # A step owns what starts from `start` until this.
    until: Ints
    # None where the marks have no numbers of their own.
    numbers: Ints | None = None
    # Host events that belong to the step that asked for them, and not to that in which they run.
    deferred: Deferred | None = None

    def described(self) -> dict[int, str]:
        """Return `events.step_info`, by event id."""
        done = self.end.copy()
        if self.deferred:
            step = np.searchsorted(self.start, self.deferred.asked, "right") - 1
            is_owned = (step >= 0) & (self.deferred.asked < self.until[step])
            np.maximum.at(done, step[is_owned], self.deferred.end[is_owned])
        times = np.stack([self.start, self.end - self.start, self.until, done], axis=1).tolist()
        keys = "ts_ns", "dur_ns", "until_ns", "done_ns"
        infos = (
            {"source": self.source, "name": name, **dict(zip(keys, row, strict=True))}
            for name, row in zip(self.names, times, strict=True)
        )
        return dict(zip(self.anchor.tolist(), map(json.dumps, infos), strict=True))


def until_next(start: Ints, end: Ints, launches: Ints) -> Ints:
    """Give each step all up to the next, since work such as sampling follows a mark.

    The last owns the launches that come soon enough to be its own, and not a later stage's.
    """
    longest = max(np.diff(start).max(initial=0), (end - start).max())
    soon = launches[launches < start[-1] + 2 * longest]
    return np.append(start[1:], max(end[-1], soon.max(initial=end[-1] - 1) + 1))
