"""A rank's steps, however they were found."""

import json
from typing import NamedTuple

import numpy as np

from tracewh.formats.arrays import Ints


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

    def described(self) -> dict[int, str]:
        """Return `events.step_info`, by event id."""
        rows = zip(
            self.names, self.start.tolist(), self.end.tolist(), self.until.tolist(), strict=True
        )
        infos = (
            {"source": self.source, "name": n, "ts_ns": s, "dur_ns": e - s, "until_ns": u}
            for n, s, e, u in rows
        )
        return dict(zip(self.anchor.tolist(), map(json.dumps, infos), strict=True))


def until_next(start: Ints, end: Ints, launches: Ints) -> Ints:
    """Give each step all up to the next, since work such as sampling follows a mark.

    The last owns the launches that come soon enough to be its own, and not a later stage's.
    """
    longest = max(np.diff(start).max(initial=0), (end - start).max())
    soon = launches[launches < start[-1] + 2 * longest]
    return np.append(start[1:], max(end[-1], soon.max(initial=end[-1] - 1) + 1))
