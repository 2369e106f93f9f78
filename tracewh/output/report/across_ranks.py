"""The sections that set ranks side by side."""

from tracewh.output.labels import PARTS
from tracewh.output.report.section import Section, Subject
from tracewh.query.requirements import NEEDS

MAX_RANKS = 1024
MAX_STEPS = 200
MAX_COLUMNS = 100
_STEP_PARTS = {
    "kernel_ns": "Compute kernels",
    "memcpy_ns": "Copies",
    "memset_ns": "Memsets",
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
    section = Section(subject, "steps", "Step breakdown", of_rank=False)
    if section.lacks("steps"):
        if not subject.has["device"]:
            return section
        view, parts, by = "temporal_breakdown", _DEVICE_PARTS, "rank"
        section.note("Instead, each rank's mean device, from its first event to its last.")
    else:
        view, parts = "step_categories", _STEP_PARTS
        by = "rank" if subject.run.has_many_ranks else "step"
        section.note(
            ("The mean step of each rank" if by == "rank" else "Each step")
            + ", until the device work that it launched is done. An instant counts for the first "
            "category that is active, so communication hidden behind compute does not show."
        )
    means = ",\n    ".join(f"avg({part})::BIGINT AS {part}" for part in parts)
    table = section.fetch(
        f"SELECT {by},\n    {means}\nFROM {view} WHERE $here{_shown(section)}\n"
        f"GROUP BY {by} ORDER BY {by}"
    )
    if by == "step" and table.num_rows > MAX_STEPS:
        section.note(f"The first {MAX_STEPS} of {table.num_rows:,} steps are shown.")
        table = table.slice(0, MAX_STEPS)
    series = [[label, table[part].to_pylist()] for part, label in parts.items()]
    series = [each for each in series if any(each[1])]
    return section.add("stack", by=by, keys=table[by].to_pylist(), series=series)


def waits(subject: Subject) -> Section:
    section = Section(subject, "waits", "Waits between ranks", of_rank=False)
    if len(subject.run.ranks) == 1:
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
        "A pale row among dark ones is the rank that the others wait for."
    )
    return section.add(
        "heat",
        by="step" if cells[0]["by_step"] else "collective",
        ranks=ranks,
        keys=[str(first) if first == last else f"{first} to {last}" for first, last in keys],
        waits=[[waited.get((rank, first)) for first, _ in keys] for rank in ranks],
    )
