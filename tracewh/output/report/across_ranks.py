"""The sections that set steps and ranks side by side."""

from tracewh.output.labels import PARTS
from tracewh.output.report.section import Section, Subject
from tracewh.query.requirements import NEEDS
from tracewh.query.texts import query_text

MAX_RANKS = 1024
MAX_STEPS = 2_000
MAX_COLUMNS = 100
_HOST_PARTS = {
    "communication_ns": "Communication",
    "runtime_ns": "Runtime calls",
    "data_loader_ns": "Data loading",
    "cpu_exec_ns": "Host ops",
    "other_ns": "Other",
}
_DEVICE_PARTS = {part: words[1] for part, words in PARTS.items()}


def _shown(section: Section) -> str:
    """Return a further condition that thins out the ranks, if there are too many to draw."""
    every = section.run.ranks
    if len(every) <= MAX_RANKS:
        return ""
    ranks = sorted({*every[:: -(-len(every) // MAX_RANKS)], *section.subject.rank.ranks})
    section.note(f"{len(ranks):,} of the {len(every):,} ranks are shown, evenly spread.")
    return f" AND rank IN ({', '.join(map(str, ranks))})"


def steps(subject: Subject) -> Section:
    section = Section(subject, "steps", "Steps", of_rank=False)
    if section.lacks("steps"):
        return section
    section.cite(query_text("report/steps"))
    table = subject.steps
    section.note(
        "From one step's finish to the next one's, on host and device"
        + (", as the mean over ranks." if subject.run.has_many_ranks else ".")
        + f" The first {MAX_STEPS:,} are drawn." * (table.num_rows > MAX_STEPS)
    )
    rows = table.slice(0, MAX_STEPS).to_pylist()
    kinds = dict.fromkeys(row["batch_type"] for row in rows)
    series = [
        [kind or "Step time", [row["period_ns"] * (row["batch_type"] == kind) for row in rows]]
        for kind in kinds
    ]
    if len(rows) > 1:
        section.add("stack", by="step", keys=[row["step"] for row in rows], series=series)
    columns = {"step": "Step"} | ({"batch_type": "Batch"} if any(kinds) else {})
    columns |= {"period_ns": "Step time", "host_ns": "On the host"}
    if subject.has["device"]:
        columns |= {"span_ns": "Its device work spans"} | _DEVICE_PARTS
    return section.table(table, columns)


def by_rank(subject: Subject) -> Section:
    section = Section(subject, "ranks", "Ranks", of_rank=False)
    if subject.has["device"]:
        parts = _DEVICE_PARTS
        view = "steps" if subject.has["steps"] else "temporal_breakdown"
        what = "that a step launches" if subject.has["steps"] else "of a device"
        section.note(f"The work {what}, from its first event to its last, as the mean.")
    elif section.lacks("steps"):
        return section
    else:
        view, parts = "step_categories", _HOST_PARTS
        section.note("The mean step. An instant counts for the first category that is active.")
    means = ",\n    ".join(f"coalesce(avg({part}), 0)::BIGINT AS {part}" for part in parts)
    table = section.fetch(
        f"SELECT rank,\n    {means}\nFROM {view} WHERE $here{_shown(section)}\n"
        "GROUP BY rank ORDER BY rank"
    )
    series = [[label, table[part].to_pylist()] for part, label in parts.items()]
    series = [each for each in series if any(each[1])]
    return section.add("stack", by="rank", keys=table["rank"].to_pylist(), series=series)


def waits(subject: Subject) -> Section:
    section = Section(subject, "waits", "Waits between ranks", of_rank=False)
    if not subject.run.has_many_ranks:
        return section.empty(f"The run has one rank. {NEEDS['peers'].remedy}")
    cells = section.ask("waits", shown=_shown(section), columns=MAX_COLUMNS).to_pylist()
    if not cells:
        return section.empty(
            "No collective could be matched across ranks. Record the same steps on every rank, "
            "with their kernels if they communicate through NCCL."
        )
    ranks = sorted({cell["rank"] for cell in cells})
    keys = sorted({(cell["first_key"], cell["last_key"]) for cell in cells})
    waited = {(cell["rank"], cell["first_key"]): cell["wait_ns"] for cell in cells}
    section.note(
        "Time spent in collectives waiting for the last member to arrive. "
        "A row with no waits among rows with long ones is the rank that the others wait for."
    )
    return section.add(
        "heat",
        by="step" if cells[0]["by_step"] else "collective",
        ranks=ranks,
        keys=[str(first) if first == last else f"{first} to {last}" for first, last in keys],
        waits=[[waited.get((rank, first)) for first, _ in keys] for rank in ranks],
    )
