"""A run's top findings, each with the gain that a replay predicts where one applies."""

from dataclasses import dataclass

from tracewh.analysis.graph.path import SolvedPath
from tracewh.errors import TracewhError
from tracewh.query.run import Row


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


def with_gains(rows: list[Row], path: SolvedPath | None) -> list[Finding]:
    findings = []
    for row in rows:
        fields = ("finding", "rank", "ranks", "cost_ns", "pct", "evidence", "advice")
        findings.append(finding := Finding(*(row[field] for field in fields)))
        if path and row["pattern"] and (gain_ns := _gain(path, row)) is not None:
            finding.what_if, finding.gain_ns = row["what_if"], gain_ns
    return findings


def _gain(path: SolvedPath, row: Row) -> int | None:
    ranks = [row["rank"]] if row["finding"] == "straggler" else None
    try:
        return path.window_ns - path.what_if({row["pattern"]: row["factor"]}, ranks).window_ns
    except TracewhError:
        # The typical step has no such event.
        return None
