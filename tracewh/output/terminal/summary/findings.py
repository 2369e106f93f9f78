"""What to fix first."""

from tracewh.analysis.diagnosis.findings import Finding, top_findings
from tracewh.output.terminal.summary.run import INDENT, Run
from tracewh.output.text import cut, printable, wrap
from tracewh.output.units import duration

MAX_FINDINGS = 3


def to_fix(run: Run) -> list[str]:
    if not (findings := top_findings(run.query, run.critical_path, MAX_FINDINGS)):
        return []
    period = "a step" if run.steps else "in the trace"
    lines = run.prose(f"Fix first, by cost {period}; `show findings` has all the advice")
    for number, finding in enumerate(findings, 1):
        text = _headline(finding, run)
        if number == 1:
            first_advice = finding.advice.split(". ")[0].rstrip(".")
            text += f" {cut(printable(finding.evidence), 2 * run.width)} {first_advice}."
        lines += wrap(text, run.width, first=f"{INDENT}{number}. ")
    return lines


def _headline(finding: Finding, run: Run) -> str:
    text = f"{finding.name} costs {duration(finding.cost_ns)} ({finding.pct:.0f}%)"
    text += f" on rank {finding.rank}" * run.has_many_ranks
    if finding.gain_ns is not None:
        gain = duration(finding.gain_ns) if finding.gain_ns else "nothing"
        text += f"; {finding.what_if} would gain {gain}"
    return f"{text}."
