"""What changed from an earlier run."""

import pyarrow as pa

from tracewh.analysis.diff.changes import diff as compare
from tracewh.analysis.diff.context import context_of
from tracewh.output import account
from tracewh.output.report.section import Section, Subject
from tracewh.output.units import duration
from tracewh.query.run import Run


def diff(subject: Subject, before: Run) -> Section:
    section = Section(subject, "diff", f"Changes from {before.name}", of_rank=False)
    rows, context = (
        compare(before, subject.run, "name").to_pylist(),
        context_of(before, subject.run),
    )
    if text := account.differences(context.differences):
        section.add("lead", text=text)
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
    if parts := account.rows(context.account):
        title = account.title(context)
        section.add("changes", title=title, rows=[[name, new - old] for name, old, new in parts])
    names = [row for row in rows if row["kind"] != "step"]
    if not names:
        return section.empty("The runs have no kernels or ops to compare.")
    section.note(
        "Times are for one step, averaged over ranks. Causes come before waits. "
        "Host rows are self time."
    )
    columns = {"name": "Name", "kind": "Kind", "before_ns": "Before", "after_ns": "After"}
    columns |= {"delta_ns": "Change", "verdict": "Verdict"}
    return section.table(pa.Table.from_pylist(names), columns).shorten()
