"""Choose what goes into a trace for Perfetto: steps, ranks on one clock, and counters."""

from collections.abc import Sequence

import pyarrow as pa

from tracewh.errors import TracewhError, log, ranges
from tracewh.output.perfetto.trace_writer import RankPart, write_trace
from tracewh.query.requirements import NEEDS
from tracewh.query.run import Run
from tracewh.query.texts import query_text
from tracewh.storage.layout import StrPath

_STEPS = "SELECT rank, step, ts_ns AS from_ns, until_ns AS to_ns FROM _step_marks"
_NONE = pa.schema(dict.fromkeys(("event_id", "step", "from_ns", "to_ns"), pa.int64())).empty_table()


def export(
    file: StrPath, run: Run, ranks: Sequence[int], steps: set[int] | None, counters: bool
) -> None:
    """Write these ranks of the run, whole or cut to the steps."""
    if not ranks or (steps is not None and not steps):
        raise TracewhError("The choice of ranks or steps is empty. Leave it out to export all.")
    chosen = {} if steps is None else _windows(run, ranks, steps)
    shifts = _shifts(run, ranks) if len(ranks) > 1 else {}
    parts = [_part(run.of_rank(r), shifts.get(r, 0), chosen.get(r), counters) for r in ranks]
    write_trace(file, run, parts)
    if counters and not any(part.added for part in parts):
        log.warning("There are no counters: the export has no launches or copies on a device.")


def _part(rank: Run, offset_ns: int, chosen: pa.Table | None, counters: bool) -> RankPart:
    inputs, is_kept = {"chosen": _NONE, "kept": _NONE}, "true"
    if chosen is not None:
        kept = rank.query(query_text("export/kept"), inputs={"chosen": chosen})
        inputs, is_kept = {"chosen": chosen, "kept": kept}, "event_id IN (FROM kept)"
    params = {"is_cut": chosen is not None, "offset_ns": offset_ns}
    added = rank.query(query_text("export/counters"), params, inputs) if counters else None
    return RankPart(rank.ranks[0], offset_ns, is_kept, is_kept, is_kept, inputs, added=added)


def _windows(run: Run, ranks: Sequence[int], steps: set[int]) -> dict[int, pa.Table]:
    """Return when each rank ran the steps."""
    table = (run if len(ranks) > 1 else run.of_rank(ranks[0])).query(_STEPS)
    held: dict[int, list[dict[str, int]]] = {rank: [] for rank in ranks}
    for row in table.to_pylist():
        held.get(row["rank"], []).append(row)
    known = {row["step"] for rows in held.values() for row in rows}
    if not known:
        raise TracewhError(f"The trace has no steps. Leave out --step. {NEEDS['steps'].remedy}")
    if unknown := steps - known:
        raise TracewhError(f"There is no step {ranges(unknown)}. The steps are: {ranges(known)}.")
    if short := {rank for rank, rows in held.items() if steps - {row["step"] for row in rows}}:
        log.warning("Some of the steps were not recorded on rank %s.", ranges(short))
    return {
        rank: pa.Table.from_pylist([row for row in rows if row["step"] in steps], table.schema)
        for rank, rows in held.items()
    }


def _shifts(run: Run, ranks: Sequence[int]) -> dict[int, int]:
    rows = run.rows("FROM clock_offsets")
    if adrift := set(ranks) - {row["rank"] for row in rows if row["offset_ns"] is not None}:
        log.warning(
            "No collectives tie rank %s to the lowest rank, so their clocks are not aligned.",
            ranges(adrift),
        )
    return {row["rank"]: row["shift_ns"] for row in rows}
