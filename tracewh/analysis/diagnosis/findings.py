"""A run's top findings, each with the gain that a replay predicts where one applies."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tracewh.errors import TracewhError

if TYPE_CHECKING:
    from tracewh.analysis.graph.path import CriticalPath

# Past these, a replay across all ranks would hold up the answer.
MAX_REPLAYED_RANKS = 16
MAX_REPLAYED_ENTRIES = 400_000


@dataclass
class Finding:
    name: str
    # The rank on which it costs most, and how many have it.
    rank: int
    ranks: int
    cost_ns: int
    pct: float
    evidence: str
    advice: str
    what_if: str | None = None
    gain_ns: int | None = None


def top_findings(
    query: Callable[[str], pa.Table],
    critical_path: Callable[[int | str, str | None], "CriticalPath"],
    limit: int | None = None,
) -> list[Finding]:
    """`query` sees one run, and `critical_path` takes a rank of it, or "all", and an annotation."""
    rows = query(
        """SELECT *, count(*) OVER (PARTITION BY finding) AS ranks FROM findings
        QUALIFY row_number() OVER (PARTITION BY finding ORDER BY cost_ns DESC, rank) = 1
        ORDER BY cost_ns DESC, finding"""
    ).to_pylist()[:limit]

    @cache
    def typical_path() -> "CriticalPath | None":
        return _typical_path(query, critical_path)

    findings = []
    for row in rows:
        fields = ("finding", "rank", "ranks", "cost_ns", "pct", "evidence", "advice")
        finding = Finding(*(row[field] for field in fields))
        if row["pattern"] and (path := typical_path()):
            finding.gain_ns = _gain(path, row)
            finding.what_if = None if finding.gain_ns is None else row["what_if"]
        findings.append(finding)
    return findings


def _typical_path(
    query: Callable[[str], pa.Table],
    critical_path: Callable[[int | str, str | None], "CriticalPath"],
) -> "CriticalPath | None":
    """Return the path of the median step. One rank's gain alone would ignore that others wait."""
    [run] = query("SELECT count(*) AS ranks, sum(entries) AS entries FROM ranks").to_pylist()
    steps = query(
        f"""SELECT marks_step FROM events WHERE marks_step IS NOT NULL GROUP BY marks_step
        HAVING count(DISTINCT rank) = {run["ranks"]} ORDER BY max(dur_ns), marks_step"""
    )[0].to_pylist()
    if run["ranks"] > MAX_REPLAYED_RANKS or run["entries"] > MAX_REPLAYED_ENTRIES * (
        len(steps) or 1
    ):
        return None
    try:
        return critical_path("all", f"ProfilerStep#{steps[len(steps) // 2]}" if steps else None)
    except TracewhError:
        return None


def _gain(path: "CriticalPath", row: dict[str, Any]) -> int | None:
    ranks = [row["rank"]] if row["finding"] == "straggler" else None
    try:
        gain_ns = path.window_ns - path.what_if({row["pattern"]: row["factor"]}, ranks).window_ns
    except TracewhError:
        # The typical step has no such event.
        return None
    # Where the host runs far ahead, the window also holds earlier steps' queued work.
    steps_in_window = path.window_ns / (100 * row["cost_ns"] / row["pct"])
    return round(gain_ns / steps_in_window) if steps_in_window > 1.25 else gain_ns
