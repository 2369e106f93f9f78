"""What the page leads with: the run in a line, its findings, its health and what changed."""

import pyarrow as pa

from tracewh.analysis.diagnosis.findings import Finding
from tracewh.analysis.diagnosis.record import entry
from tracewh.output import verdict
from tracewh.output.report.section import Section, Subject
from tracewh.output.units import duration
from tracewh.query.texts import query_text


def facts(subject: Subject) -> list[tuple[str, str]]:
    own = subject.recorded
    listed = [("Ranks", f"{len(subject.run.ranks):,}")]
    if own["gpu"] and subject.has["device"]:
        listed.append(("GPU", own["gpu"]))
    if span_ns := subject.rank.facts["dur_ns"]:
        listed.append(("Recorded", duration(span_ns)))
    listed.append(("Entries", f"{subject.run.facts['entries']:,}"))
    if subject.run.has_many_ranks:
        listed.append(("In detail", f"rank {own['rank']}, {subject.why}"))
    return listed


def findings(subject: Subject) -> Section:
    found, section = subject.found, Section(subject, "findings", "Diagnosis", of_rank=False)
    section.cite("FROM findings WHERE $here\nORDER BY cost_ns DESC")
    section.add("lead", text=verdict.what_it_is(found))
    for text in filter(
        None, (verdict.set_aside(found), verdict.no_fix(found), verdict.plan(found))
    ):
        section.add("lead", text=text)
    entries: list[tuple[Finding, int | None, str]]
    entries = [(fix.finding, fix.gain_ns, fix.what_if) for fix in found.fixes]
    entries += [(finding, None, finding.what_if) for finding in found.costs]
    if entries:
        section.add(
            "findings",
            findings=[entry(*each) | {"ranks": each[0].ranks} for each in entries],
            step_ns=found.step_ns,
            mean_step_ns=found.mean_step_ns,
            period="step" if subject.has["steps"] else "trace",
            ranks=len(subject.run.ranks),
        )
    for text in verdict.remarks(found):
        section.note(text)
    return section


def health(subject: Subject) -> Section:
    section = Section(subject, "health", "Trace health", of_rank=False)
    section.cite(query_text("diagnosis/problems"))
    if not (problems := subject.found.problems):
        return section.note("No problem was found in the trace.")
    return section.add("health", problems=problems, ranks=len(subject.run.ranks))


def diff(subject: Subject, before: str, changes: pa.Table) -> Section:
    section = Section(subject, "diff", f"Changes from {before}", of_rank=False)
    rows = changes.to_pylist()
    verdicts = {True: "significant", False: "within noise", None: "too few steps to tell"}
    for row in rows:
        row["verdict"] = verdicts[row["significant"]]
        if row["change"] in ("added", "removed"):
            row["verdict"] = f"{row['change']}, {row['verdict']}"
        # A mean over ranks understates what happened to one of them.
        if row["worst_rank"] is not None and row["significant"]:
            row["verdict"] += f"; {duration(row['worst_delta_ns'])} on rank {row['worst_rank']}"
        if row["kind"] == "step" and None not in (row["before_ns"], row["after_ns"]):
            change = f"{row['after_ns'] / row['before_ns'] - 1:+.1%}, " if row["before_ns"] else ""
            section.add(
                "lead",
                text=f"Step time went from {duration(row['before_ns'])} to "
                f"{duration(row['after_ns'])} ({change}{row['verdict']}).",
            )
    names = [row for row in rows if row["kind"] != "step"]
    if not names:
        return section.empty("The runs have no kernels or ops to compare.")
    if significant := [row for row in names if row["significant"]][:12]:
        section.add("changes", rows=[[r["name"], r["delta_ns"]] for r in significant])
    section.note("Times are for one step, averaged over ranks. Causes come before waits.")
    columns = {"name": "Name", "kind": "Kind", "before_ns": "Before", "after_ns": "After"}
    columns |= {"delta_ns": "Change", "verdict": "Verdict"}
    return section.table(pa.Table.from_pylist(names), columns).shorten()
