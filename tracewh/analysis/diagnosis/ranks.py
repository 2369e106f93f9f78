"""Choose the ranks to replay, where all of them would take too long."""

from collections.abc import Sequence

from tracewh import memory
from tracewh.query.run import Run
from tracewh.query.texts import query_text

MAX_RANKS = 16
# A report of so many stays under 2 GB.
MAX_EVENTS = 650_000
# A replay holds a fifth of this, but most of a memory cap is DuckDB's.
_BYTES_PER_EVENT = 3_500


class Room:
    """How many ranks' steps can be replayed: none, if a step is very long."""

    def __init__(self, run: Run) -> None:
        self._run, most = run, memory.at_most(MAX_EVENTS, _BYTES_PER_EVENT)
        events = run.facts["entries"] / len(run.ranks)
        if run.facts["entries"] > most * (steps := run.facts["steps"] or 1):
            # Frames, flows and allocations are entries too, and cost a replay nothing.
            events = run.rows(query_text("diagnosis/most_events"))[0]["events"]
        # About so many are in one rank's step.
        self.events = max(events / steps, 1)
        self.ranks = self._fitting(most)
        self.is_capped = self.ranks < min(self._fitting(MAX_EVENTS), len(run.ranks))

    def _fitting(self, most: int) -> int:
        """With no peer beside it, a straggler would seem to gain nothing."""
        ranks = int(most / self.events)
        return min(ranks, MAX_RANKS) if ranks >= 1 + self._run.has_many_ranks else 0

    @property
    def lack(self) -> str:
        """Why there is none."""
        what = "The step is" if self._run.typical_step else "The trace has no steps, and is"
        return f"{what} too long to replay{' within the memory allowed' * self.is_capped}"


def that_matter(run: Run, named: Sequence[int], step: int | None, most: int) -> list[int]:
    """Return the `named` ranks, their pipelines' stages, and of the rest the last to arrive."""
    rows = run.rows(query_text("diagnosis/latest_ranks"), {"step": step})
    partners = {row["rank"]: row["partners"] or [] for row in rows}
    chosen = list(dict.fromkeys(named))
    for rank in chosen:
        if len(chosen) < most:
            chosen += [other for other in partners.get(rank, ()) if other not in chosen]
    return sorted(list(dict.fromkeys([*chosen, *partners]))[:most])
