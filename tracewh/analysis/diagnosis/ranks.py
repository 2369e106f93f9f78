"""Choose the ranks to replay, where all of them would take too long."""

from collections.abc import Sequence

from tracewh.query.run import Run
from tracewh.query.texts import query_text

MAX_RANKS = 16
MAX_ENTRIES = 1_500_000


def room(run: Run) -> int:
    """Return how many ranks' windows can be replayed. It is 0 for a very long one."""
    entries = run.facts["entries"] / len(run.ranks) / (run.facts["steps"] or 1)
    return min(MAX_RANKS, int(MAX_ENTRIES / max(entries, 1)))


def that_matter(run: Run, named: Sequence[int], step: int | None) -> list[int]:
    """Return the `named` ranks, their pipelines' stages, and of the rest the last to arrive."""
    rows = run.rows(query_text("diagnosis/latest_ranks"), {"step": step})
    partners = {row["rank"]: row["partners"] or [] for row in rows}
    chosen = list(dict.fromkeys(named))
    for rank in chosen:
        if len(chosen) < room(run):
            chosen += [other for other in partners.get(rank, ()) if other not in chosen]
    return sorted(list(dict.fromkeys([*chosen, *partners]))[: room(run)])
