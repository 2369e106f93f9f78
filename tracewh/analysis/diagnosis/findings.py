"""A run's top findings, each with the gain that a replay predicts where one applies."""

from dataclasses import dataclass

from tracewh.analysis.graph.path import SolvedPath
from tracewh.analysis.graph.search import solve
from tracewh.errors import TracewhError
from tracewh.query.run import Row, Run
from tracewh.query.texts import query_text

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


def top_findings(run: Run, limit: int | None = None) -> list[Finding]:
    rows = run.rows(query_text("diagnosis/findings"))[:limit]
    path = _path_across_ranks(run) if any(row["pattern"] for row in rows) else None
    findings = []
    for row in rows:
        fields = ("finding", "rank", "ranks", "cost_ns", "pct", "evidence", "advice")
        findings.append(finding := Finding(*(row[field] for field in fields)))
        if path and row["pattern"] and (gain_ns := _gain(path, row)) is not None:
            finding.what_if, finding.gain_ns = row["what_if"], gain_ns
    return findings


def _path_across_ranks(run: Run) -> SolvedPath | None:
    """Return that of the typical step. One rank's gain alone would ignore that others wait."""
    step = run.typical_step
    annotation = step.annotation if step and step.is_on_all_ranks else None
    entries = run.facts["entries"] / (run.facts["steps"] if annotation else 1)
    if len(run.ranks) > MAX_REPLAYED_RANKS or entries > MAX_REPLAYED_ENTRIES:
        return None
    try:
        return SolvedPath(solve(run, annotation))
    except TracewhError:
        return None


def _gain(path: SolvedPath, row: Row) -> int | None:
    ranks = [row["rank"]] if row["finding"] == "straggler" else None
    try:
        gain_ns = path.window_ns - path.what_if({row["pattern"]: row["factor"]}, ranks).window_ns
    except TracewhError:
        # The typical step has no such event.
        return None
    # Where the host runs far ahead, the window also holds earlier steps' queued work.
    steps_in_window = path.window_ns / (100 * row["cost_ns"] / row["pct"])
    return round(gain_ns / steps_in_window) if steps_in_window > 1.25 else gain_ns
