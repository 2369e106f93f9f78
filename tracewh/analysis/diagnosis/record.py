"""A diagnosis as plain data. docs/guides/diagnosis.md promises these keys, so none may go."""

import shlex
from typing import Any

from tracewh.analysis.diagnosis.findings import Finding
from tracewh.analysis.diagnosis.result import Diagnosis


def as_dict(found: Diagnosis) -> dict[str, Any]:
    run, job = found.run, found.job
    with found.working_ahead():
        return {
            "run": run.name,
            "ranks": len(run.ranks),
            "device": " and ".join(job.devices) or None,
            "steps": run.facts["steps"],
            "workload": job.workload,
            "step_ns": found.step_ns,
            "mean_step_ns": found.mean_step_ns,
            "set_aside_ns": found.window["set_aside_ns"] or 0,
            "bound_by": found.bound_by,
            "is_healthy": found.is_healthy,
            "fixes": [_listed(found, fix.finding, fix.gain_ns, fix.what_if) for fix in found.fixes],
            "plan": [
                {"finding": finding.name, "step_ns": step_ns, "mean_step_ns": mean_step_ns}
                for finding, step_ns, mean_step_ns in found.plan
            ],
            "costs": [_listed(found, each, None, each.what_if) for each in found.costs],
            "doubt": found.doubt,
            "replayed_ranks": found.replayed_ranks,
            "mfu_pct": job.efficiency["mfu_pct"] if job.efficiency else None,
            "categories": [
                {"category": row["category"], "total_ns": round(row["total_ns"])}
                for row in job.categories
            ],
            "health": [
                {key: row[key] for key in ("problem", "severity", "message")}
                for row in found.problems
            ],
        }


def entry(finding: Finding, gain_ns: int | None, what_if: str) -> dict[str, Any]:
    return {
        "finding": finding.name,
        "rank": finding.rank,
        "cost_ns": finding.cost_ns,
        "gain_ns": gain_ns,
        "is_mean": finding.beyond_ns is not None,
        "what_if": what_if,
        "evidence": finding.evidence,
        "advice": finding.advice,
    }


def _listed(
    found: Diagnosis, finding: Finding, gain_ns: int | None, what_if: str
) -> dict[str, Any]:
    """With its command, whose path a report, being passed around, should not give away."""
    where = ["--run", found.run.name, "-w", str(found.run.session.root)]
    command = shlex.join(["tracewh", *found.evidence_words(finding), *where])
    return entry(finding, gain_ns, what_if) | {"command": command}
