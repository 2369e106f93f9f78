"""What to fix first."""

from tracewh.analysis.diagnosis.findings import Finding
from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.terminal.grid import INDENT
from tracewh.output.terminal.summary.screen import Screen
from tracewh.output.text import cut, printable, wrap
from tracewh.output.units import duration

MAX_FINDINGS = 3


def to_fix(found: Diagnosis, screen: Screen) -> list[str]:
    if not (findings := found.findings[:MAX_FINDINGS]):
        return []
    period = "per step" if found.run.steps else "in the trace"
    lines = screen.prose(f"Fix first, by cost {period}; `show findings` has all the advice")
    for number, finding in enumerate(findings, 1):
        text = _headline(finding, found)
        if number == 1:
            first_advice = finding.advice.split(". ")[0].rstrip(".")
            text += f" {cut(printable(finding.evidence), 2 * screen.width)} {first_advice}."
        lines += wrap(text, screen.width, first=f"{INDENT}{number}. ")
    return lines


def _headline(finding: Finding, found: Diagnosis) -> str:
    text = f"{finding.name} costs {duration(finding.cost_ns)} ({finding.pct:.0f}%)"
    text += f" on rank {finding.rank}" * found.run.has_many_ranks
    if finding.gain_ns is not None:
        gain = duration(finding.gain_ns) if finding.gain_ns else "nothing"
        text += f"; {finding.what_if} would gain {gain}"
    return f"{text}."
