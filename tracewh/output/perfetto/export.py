"""Choose what goes into a trace for Perfetto: steps, ranks on one clock, and counters."""

from collections.abc import Sequence

import pyarrow as pa

from tracewh.errors import TracewhError, log, ranges
from tracewh.output.perfetto.trace_writer import Content, clocks, write_trace
from tracewh.query.requirements import NEEDS
from tracewh.query.run import Run
from tracewh.query.texts import query_text
from tracewh.storage.layout import StrPath

_STEPS = "SELECT rank, step, ts_ns AS from_ns, until_ns AS to_ns FROM _step_marks"
_NONE = pa.schema(
    dict.fromkeys(("rank", "event_id", "step", "from_ns", "to_ns"), pa.int64())
).empty_table()


def export(
    file: StrPath, run: Run, ranks: Sequence[int], steps: set[int] | None, counters: bool
) -> None:
    """Write these ranks of the run, whole or cut to the steps."""
    if not ranks or (steps is not None and not steps):
        raise TracewhError("The choice of ranks or steps is empty. Leave it out to export all.")
    shifts = _shifts(run, ranks) if len(ranks) > 1 else {}
    offsets_ns = {rank: shifts.get(rank, 0) for rank in ranks}
    inputs, is_kept = {"chosen": _NONE, "kept": _NONE}, "true"
    if steps is not None:
        inputs["chosen"] = _windows(run, ranks, steps)
        inputs["kept"] = run.query(query_text("export/kept"), inputs=inputs, ranks=ranks)
        is_kept = "(rank, event_id) IN (SELECT rank, event_id FROM kept)"
    added = None
    if counters:
        params, every = {"is_cut": steps is not None}, inputs | {"clocks": clocks(offsets_ns)}
        added = run.query(query_text("export/counters"), params, every, ranks=ranks)
    write_trace(file, run, Content(offsets_ns, is_kept, is_kept, is_kept, inputs, added=added))
    if counters and not added:
        log.warning("There are no counters: the export has no launches or copies on a device.")


def _windows(run: Run, ranks: Sequence[int], steps: set[int]) -> pa.Table:
    """Return when each rank ran the steps."""
    table = run.query(_STEPS, ranks=ranks)
    held: dict[int, list[dict[str, int]]] = {rank: [] for rank in ranks}
    for row in table.to_pylist():
        held[row["rank"]].append(row)
    known = {row["step"] for rows in held.values() for row in rows}
    if not known:
        raise TracewhError(f"The trace has no steps. Leave out --step. {NEEDS['steps'].remedy}")
    if unknown := steps - known:
        raise TracewhError(f"There is no step {ranges(unknown)}. The steps are: {ranges(known)}.")
    if short := {rank for rank, rows in held.items() if steps - {row["step"] for row in rows}}:
        log.warning("Some of the steps were not recorded on rank %s.", ranges(short))
    chosen = [row for rows in held.values() for row in rows if row["step"] in steps]
    return pa.Table.from_pylist(chosen, table.schema)


def _shifts(run: Run, ranks: Sequence[int]) -> dict[int, int]:
    rows = run.rows("FROM clock_offsets")
    if adrift := set(ranks) - {row["rank"] for row in rows if row["offset_ns"] is not None}:
        log.warning(
            "No collectives tie rank %s to the lowest rank, so their clocks are not aligned.",
            ranges(adrift),
        )
    return {row["rank"]: row["shift_ns"] for row in rows}
