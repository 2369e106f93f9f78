"""A diff for people: on a terminal, or as Markdown for a pull request."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from tracewh.analysis.diff.changes import MIN_STEPS
from tracewh.analysis.diff.context import Context
from tracewh.output import account, units
from tracewh.output.labels import short_labels
from tracewh.output.terminal.exact import markdown_cell, markdown_row
from tracewh.output.terminal.grid import Column, lay_out
from tracewh.output.text import wrap
from tracewh.query.requirements import NEEDS
from tracewh.query.run import Row

DEFAULT_ROWS = 10
UNPROVEN_ROWS = 5
# The mean step is told too if its change differs from the typical step's by this much of a step.
NOTABLE_SHARE = 0.02


def diff_lines(
    changes: pa.Table,
    before: str,
    after: str,
    context: Context | None = None,
    *,
    markdown: bool = False,
    width: int | None = None,
    limit: int | None = None,
    wide: bool = False,
) -> list[str]:
    """Return the step time, then up to `limit` rows (0 for all) of each kind of change."""

    def prose(text: str, mark: str = "") -> list[str]:
        if markdown:
            return [f"{mark}{markdown_cell(text)}{mark}"]
        return wrap(text, min(width or 100, 100))

    rows = changes.to_pylist()
    headline, *remarks = _verdict(rows, before, after)
    differences = account.differences(context.differences) if context else ""
    lines = [*prose(differences), *[""] * markdown] if differences else []
    lines += prose(headline, "**")
    for remark in remarks:
        lines += ["", *prose(remark)] if markdown else prose(remark)

    def table(title: str, columns: list[Column]) -> list[str]:
        body = _markdown(columns) if markdown else lay_out(columns, None if wide else width)
        return ["", *prose(title, "**"), *body]

    if context and (parts := account.rows(context.account)):
        lines += table(account.title(context), _account(parts))
    has_host = False
    for title, section, default in _sections(rows):
        if not section:
            continue
        shown = section[: default if limit is None else limit or None]
        if len(shown) < len(section):
            title += f" ({len(shown):,} of {len(section):,}; --limit 0 shows all)"
        lines += table(title, _columns(shown, wide))
        has_host |= any(row["side"] == "host" for row in shown)
    notes = ["Host rows are self time: what runs inside them has rows of its own."] * has_host
    is_other_device = context and any(each.what == "device" for each in context.differences)
    if is_other_device and any(row["kind"] == "kernel" for row in rows):
        notes.append("Each device has its own kernels, so try --by op or --by category.")
    return lines + (["", *prose(" ".join(notes))] if notes else [])


def _verdict(rows: Sequence[Row], before: str, after: str) -> Iterator[str]:
    step = next((row for row in rows if row["kind"] == "step"), None)
    if step is None:
        yield f"{before} and {after} have no steps, so these are totals of the whole traces."
        yield f"Telling a change from noise takes steps. {NEEDS['steps'].remedy}"
        return
    mean_delta_ns = step["after_mean_ns"] - step["before_mean_ns"]
    judgement = {
        None: "too few steps to tell",
        False: "no significant change",
        True: "slower" if (step["worst_delta_ns"] or mean_delta_ns) > 0 else "faster",
    }[step["significant"]]
    if step["significant"] and step["worst_rank"] is not None:
        judgement += f" on rank {step['worst_rank']} ({_signed(step['worst_delta_ns'])})"
    of_type = f" ({step['batch_type']})" if step["batch_type"] else ""
    times = (
        f"Step time{of_type}: {units.duration(step['before_ns'])} -> "
        f"{units.duration(step['after_ns'])} ({_signed(step['delta_ns'])}, {_relative(step)})"
    )
    if abs(mean_delta_ns - step["delta_ns"]) > NOTABLE_SHARE * step["before_ns"]:
        means = (units.duration(step[f"{when}_mean_ns"]) for when in ("before", "after"))
        times += f" for the typical step, and {' -> '.join(means)} for the mean"
    yield f"{times}: {judgement}."
    if step["before_tokens"] and step["after_tokens"] not in (None, step["before_tokens"]):
        tokens = [(step[f"{when}_tokens"], step[f"{when}_ns"]) for when in ("before", "after")]
        sizes = " -> ".join(f"{count:,}" for count, _ in tokens)
        rates = " -> ".join(f"{1e9 * count / max(ns, 1):,.0f}" for count, ns in tokens)
        yield f"The batches differ: {sizes} tokens per step, and so {rates} tokens/s."
    yield (
        f"From {before} ({units.counted(step['before_steps'], 'step')}) to {after} "
        f"({units.counted(step['after_steps'], 'step')}). "
        "Times by name are means per step and rank."
    )
    if step["significant"] is None:
        yield f"Telling a change from noise takes {MIN_STEPS} steps in each run; 10 are better."
    elif not any(row["significant"] for row in rows if row is not step):
        yield f"No significant change in any of {units.counted(len(rows) - 1, 'name')}."


def _sections(rows: Sequence[Row]) -> Iterator[tuple[str, list[Row], int]]:
    at = next((i for i, row in enumerate(rows) if row["kind"] == "step"), len(rows))
    leading, rest = rows[:at], rows[at + 1 :]
    is_judged = any(row["significant"] is not None for row in rows)
    title = "Changes" if is_judged else "Differences, which may be noise"
    yield title, [row for row in leading if not row["is_wait"]], DEFAULT_ROWS
    waits = [row for row in leading if row["is_wait"]]
    yield "Communication and waits, which often follow from other changes", waits, DEFAULT_ROWS
    others = [row for row in rest if row["change"] != "changed"]
    yield "Added or removed, but small or irregular", others, UNPROVEN_ROWS
    if is_judged and at < len(rows):
        # With few or noisy steps, the reason for a slower step may be among the unproven names.
        least_ns = rows[at]["before_ns"] / 100
        unproven = [r for r in rest if r["change"] == "changed" and abs(r["delta_ns"]) > least_ns]
        yield "Large, but within the noise of these steps", unproven, UNPROVEN_ROWS


def _account(parts: list[tuple[str, int, int]]) -> list[Column]:
    parts = [*parts, ("step", sum(part[1] for part in parts), sum(part[2] for part in parts))]
    return [
        Column("part", [name for name, _, _ in parts], is_number=False),
        Column("before", [units.duration(old) for _, old, _ in parts]),
        Column("after", [units.duration(new) for _, _, new in parts]),
        Column("delta", [_signed(new - old) for _, old, new in parts]),
    ]


def _columns(rows: Sequence[Row], wide: bool) -> list[Column]:
    names = [row["name"] for row in rows]
    if not wide:
        kernels = [row["name"] for row in rows if row["kind"] == "kernel"]
        short = dict(zip(kernels, short_labels(kernels), strict=True))
        names = [short.get(name, name) for name in names]
    kinds = [row["side" if _is_grouped(row) else "kind"] for row in rows]
    columns = [
        Column("kind", kinds, is_number=False),
        Column("name", names, is_number=False),
        Column("before", [units.duration(row["before_ns"]) for row in rows]),
        Column("after", [units.duration(row["after_ns"]) for row in rows]),
        Column("delta", [_signed(row["delta_ns"]) for row in rows]),
        Column("change", [_relative(row) for row in rows]),
    ]
    optional = [
        Column("calls", [_calls(row) for row in rows]),
        Column("most on", [_worst(row) for row in rows]),
    ]
    return columns + [column for column in optional if any(column.values)]


def _is_grouped(row: Row) -> bool:
    """Whether its kind is what the diff is by, and not that of an event."""
    return row["kind"] in ("module", "shape", "category") or (row["kind"], row["side"]) == (
        "op",
        "device",
    )


def _markdown(columns: Sequence[Column]) -> list[str]:
    cells = zip(*(map(markdown_cell, column.values) for column in columns), strict=True)
    return [
        "",
        markdown_row([column.heading for column in columns]),
        markdown_row(["---:" if column.is_number else "---" for column in columns]),
        *map(markdown_row, cells),
    ]


def _signed(ns: int) -> str:
    return ("+" if ns > 0 else "") + units.duration(ns)


def _relative(row: Row) -> str:
    if row["change"] != "changed":
        return str(row["change"])
    return f"{100 * row['delta_ns'] / row['before_ns']:+,.1f}%" if row["before_ns"] else "-"


def _calls(row: Row) -> str:
    before, after = (
        f"{row[key]:,.1f}".removesuffix(".0") for key in ("before_calls", "after_calls")
    )
    return "" if before == after else f"{before} -> {after}"


def _worst(row: Row) -> str:
    if row["worst_rank"] is None:
        return ""
    return f"rank {row['worst_rank']}: {_signed(row['worst_delta_ns'])}"
