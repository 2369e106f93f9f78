"""The sections that set ranks side by side."""

from tracewh.output.report.section import Run, Section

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
_DEVICE_PARTS = {
    "compute_ns": "Compute kernels",
    "exposed_communication_ns": "Communication",
    "exposed_memory_ns": "Copies",
    "idle_ns": "Idle",
}


def _shown(section: Section) -> str:
    """Return a further condition that thins out the ranks, if there are too many to draw."""
    run = section.run
    if len(run.ranks) <= MAX_RANKS:
        return ""
    ranks = sorted({*list(run.ranks)[:: -(-len(run.ranks) // MAX_RANKS)], run.rank})
    section.note(f"{len(ranks):,} of the {len(run.ranks):,} ranks are shown, evenly spread.")
    return f" AND rank IN ({', '.join(map(str, ranks))})"


def steps(run: Run) -> Section:
    section = Section(run, "steps", "Step breakdown", of_rank=False)
    if section.lacks("steps"):
        if not run.has["device"]:
            return section
        view, parts, by = "temporal_breakdown", _DEVICE_PARTS, "rank"
        section.note("Instead, each rank's mean device, from its first event to its last.")
    else:
        view, parts = "step_categories", _STEP_PARTS
        by = "rank" if len(run.ranks) > 1 else "step"
        section.note(
            ("The mean step of each rank" if by == "rank" else "Each step")
            + ", until the device work that it launched is done. An instant counts for the first "
            "category that is active, so communication hidden behind compute does not show."
        )
    means = ",\n    ".join(f"avg({part})::BIGINT AS {part}" for part in parts)
    table = section.fetch(
        f"SELECT {by},\n    {means}\nFROM {section.source(view)}{_shown(section)}\n"
        f"GROUP BY {by} ORDER BY {by}"
    )
    if by == "step" and table.num_rows > MAX_STEPS:
        section.note(f"The first {MAX_STEPS} of {table.num_rows:,} steps are shown.")
        table = table.slice(0, MAX_STEPS)
    series = [[label, table[part].to_pylist()] for part, label in parts.items()]
    series = [each for each in series if any(each[1])]
    return section.add("stack", by=by, keys=table[by].to_pylist(), series=series)


def waits(run: Run) -> Section:
    section = Section(run, "waits", "Waits between ranks", of_rank=False)
    if len(run.ranks) == 1:
        return section.empty(
            "The run has one rank. Record the same steps on every rank, and ingest them together."
        )
    # A column is a step. With too few of those to show a pattern, it is a collective.
    cells = section.fetch(
        f"""WITH waits AS MATERIALIZED (
    SELECT rank, step, collective_id, wait_ns
    FROM {section.source("collectives")} AND wait_ns IS NOT NULL{_shown(section)}
), keyed AS (
    SELECT rank, wait_ns, by_step,
        if(by_step, step, dense_rank() OVER (ORDER BY step, collective_id)) AS key
    FROM waits, (SELECT count(DISTINCT step) >= 3 AS by_step FROM waits)
), binned AS (
    SELECT *, ntile({MAX_COLUMNS}) OVER (ORDER BY key) AS bin
    FROM (SELECT DISTINCT key FROM keyed WHERE key IS NOT NULL)
)
SELECT rank, by_step, first_key, last_key, sum(wait_ns)::BIGINT AS wait_ns
FROM keyed JOIN (
    SELECT key, min(key) OVER w AS first_key, max(key) OVER w AS last_key
    FROM binned WINDOW w AS (PARTITION BY bin)
) USING (key)
GROUP BY ALL"""
    ).to_pylist()
    if not cells:
        return section.empty(
            "No collective could be matched across ranks. Record the same steps on every rank, "
            "with ProfilerActivity.CUDA if they communicate through NCCL."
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
