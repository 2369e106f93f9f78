"""Say what an ingest did."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from tracewh.output.units import counted

if TYPE_CHECKING:
    from tracewh.loading.ingest import Outcome


def remarks(outcomes: Sequence["Outcome"], limit: int | None = None) -> Iterator[str]:
    """Yield up to `limit` notes, as many warnings, and every error."""
    notes = [note for outcome in outcomes for note in outcome.notes]
    warnings = _warnings(outcomes)
    for label, messages in (("note", notes), ("warning", warnings)):
        yield from (f"{label}: {message}" for message in messages[:limit])
        if limit is not None and len(messages) > limit:
            yield f"{label}: and {len(messages) - limit:,} more."
    yield from (f"error: {outcome.error}" for outcome in outcomes if outcome.error)


def _warnings(outcomes: Sequence["Outcome"]) -> list[str]:
    """Say once what is equally wrong with several files of a run."""
    files: dict[tuple[str | None, str], dict[str, None]] = defaultdict(dict)
    for outcome in outcomes:
        for warning in outcome.warnings:
            files[outcome.run, warning.removeprefix(outcome.source)][outcome.source] = None
    return [
        first + (f" (like {counted(len(others), 'other file')})" if others else "") + problem
        for (_, problem), (first, *others) in files.items()
    ]


def totals(outcomes: Sequence["Outcome"]) -> Iterator[str]:
    """Yield a line for each run that the files belong to."""
    runs: defaultdict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.run is not None and outcome.status in ("loaded", "unchanged"):
            runs[outcome.run].append(outcome)
    for run, files in sorted(runs.items()):
        loaded = [file for file in files if file.status == "loaded"]
        parts = []
        if loaded:
            entries = counted(sum(file.entries for file in loaded), "entry", "entries")
            parts.append(f"loaded {counted(len(loaded), 'rank')}, {entries}")
        if unchanged := {file.source for file in files} - {file.source for file in loaded}:
            parts.append(f"{counted(len(unchanged), 'file')} already loaded")
        yield f"{run}: {'; '.join(parts)}"
