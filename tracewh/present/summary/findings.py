"""What to fix first."""

from tracewh.present.findings import Finding, top_findings
from tracewh.present.summary.run import INDENT, Run
from tracewh.present.text import cut, printable, wrap
from tracewh.present.units import counted, duration, percent

MAX_FINDINGS = 3


def to_fix(run: Run) -> list[str]:
    if not (findings := top_findings(run.query, run.critical_path, MAX_FINDINGS)):
        return []
    period = "a step" if run.steps else "in the trace"
    lines = ["Fix first (costs may overlap; `show findings` has all the advice)"]
    for number, finding in enumerate(findings, 1):
        text = (
            f"{_headline(finding, period, run)} {cut(printable(finding.evidence), 2 * run.width)}"
        )
        if number == 1:
            text += f" {finding.advice}"
        lines += wrap(text, run.width, first=f"{INDENT}{number}. ")
    return lines


def _headline(finding: Finding, period: str, run: Run) -> str:
    text = f"{finding.name} costs {duration(finding.cost_ns)} {period} ({percent(finding.pct)})"
    if run.has_many_ranks:
        text += f" on rank {finding.rank}"
        text += f", the worst of {counted(finding.ranks, 'rank')}" * (finding.ranks > 1)
    if finding.gain_ns is not None:
        gain = duration(finding.gain_ns) if finding.gain_ns else "nothing"
        text += f"; {printable(finding.what_if or '')}, a replay gains {gain}"
    return f"{text}."
