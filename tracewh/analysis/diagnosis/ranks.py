"""Choose the ranks to replay, where all of them would take too long."""

from collections.abc import Sequence

from tracewh import memory
from tracewh.query.run import Run
from tracewh.query.texts import query_text

MAX_RANKS = 16
MAX_EVENTS = 800_000
# A replay holds a fifth of this, but most of a memory cap is DuckDB's.
_BYTES_PER_EVENT = 3_500


class Room:
    """How many ranks' steps can be replayed: none, if a step is very long."""

    def __init__(self, run: Run) -> None:
        self._run, most = run, memory.at_most(MAX_EVENTS, _BYTES_PER_EVENT)
        events = run.facts["entries"] / len(run.ranks) / (run.facts["steps"] or 1)
        if events * min(len(run.ranks), MAX_RANKS) > most:
            # Frames, flows and allocations are entries too, and cost a replay nothing.
            events *= run.of_rank(run.ranks[0]).rows(query_text("diagnosis/timed_share"))[0]["part"]
        # In a step of one rank; at most that, if all ranks fit.
        self.events = max(events, 1)
        self.ranks = min(MAX_RANKS, int(most / self.events))

    @property
    def lack(self) -> str:
        """Why there is none."""
        what = "The step is" if self._run.typical_step else "The trace has no steps, and is"
        within = " within the memory allowed" * (self.events <= MAX_EVENTS)
        return f"{what} too long to replay{within}"


def that_matter(run: Run, named: Sequence[int], step: int | None, most: int) -> list[int]:
    """Return the `named` ranks, their pipelines' stages, and of the rest the last to arrive."""
    rows = run.rows(query_text("diagnosis/latest_ranks"), {"step": step})
    partners = {row["rank"]: row["partners"] or [] for row in rows}
    chosen = list(dict.fromkeys(named))
    for rank in chosen:
        if len(chosen) < most:
            chosen += [other for other in partners.get(rank, ()) if other not in chosen]
    return sorted(list(dict.fromkeys([*chosen, *partners]))[:most])
