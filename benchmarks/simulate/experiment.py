"""One run of a simulated job: the change that it is under, and what it notes on the way."""

from collections import Counter
from collections.abc import Hashable, Set
from typing import NamedTuple

# A shorter delay is lost in the usual spread of launch calls and of gaps between kernels.
_VISIBLE_NS = 5_000


class Change(NamedTuple):
    name: str  # Of a kernel, a copy or a host op.
    factor: float


class Experiment:
    def __init__(self, change: Change | None = None, only_waits: Set[Hashable] | None = None):
        """With `only_waits`, the other unrecorded waits do not exist."""
        self._change, self._only_waits = change, only_waits
        self.step = 0
        self.scalable_ns: Counter[tuple[int, str]] = Counter()  # By step and name, unchanged.
        self.shown_waits: set[Hashable] = set()

    def scaled(self, dur_ns: float, *names: str) -> int:
        for name in names:
            self.scalable_ns[self.step, name] += round(dur_ns)
        if self._change and self._change.name in names:
            dur_ns *= self._change.factor
        return round(dur_ns)

    def wait(self, unrecorded: Hashable | None, ready: int, until: int) -> int:
        """Return when a wait is over. One that no record names shows only by what it delays."""
        if unrecorded is not None:
            if self._only_waits is not None and unrecorded not in self._only_waits:
                return ready
            if until > ready + _VISIBLE_NS:
                self.shown_waits.add(unrecorded)
        return max(ready, until)
