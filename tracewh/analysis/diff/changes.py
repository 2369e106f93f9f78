"""Judge which differences between two runs are changes, and put causes first."""

from itertools import product
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tracewh.analysis.diff.spelling import counterparts
from tracewh.analysis.diff.welch import Sample, p_value
from tracewh.errors import TracewhError, listing, log
from tracewh.query.requirements import NEEDS, remedy_for
from tracewh.query.run import Row, Run, TypicalStep
from tracewh.query.texts import query_text

MIN_STEPS = 3
# The chance that noise makes any name at all significant.
FALSE_ALARM = 0.05
# Steps understate how much two runs of one program differ, so a change must also be large:
# in itself, beside a step, and beside what the name took before.
FLOOR_NS = 1_000
FLOOR_OF_STEP = 0.002
FLOOR_OF_OWN = 0.03
FLOOR_FOR_STEP_TIME = 0.01
# A rank is named if it moved this many times as far as the mean over ranks.
STANDS_OUT = 1.5

# A trace with no steps counts as one step, with no step time.
_WHOLE_TRACE = "SELECT rank, 0 AS step, 1 AS repeats, NULL::BIGINT AS ns FROM ranks"

SCHEMA = pa.schema(
    dict.fromkeys(("kind", "name"), pa.string())
    | dict.fromkeys(("before_ns", "after_ns", "delta_ns"), pa.int64())
    | {"significant": pa.bool_(), "change": pa.string(), "side": pa.string(), "is_wait": pa.bool_()}
    | {"worst_rank": pa.int32(), "worst_delta_ns": pa.int64()}
    | dict.fromkeys(("before_calls", "after_calls"), pa.float64())
    | dict.fromkeys(("before_steps", "after_steps"), pa.int64())
    | dict.fromkeys(("before_mean_ns", "after_mean_ns"), pa.int64())
    | {"batch_type": pa.string(), "before_tokens": pa.int64(), "after_tokens": pa.int64()}
)


def diff(before: Run, after: Run, by: str) -> pa.Table:
    """Return a row per name: changed causes, changed waits, the step time, and then the rest."""
    if by not in ("name", "op", "category", "module", "shape"):
        raise TracewhError(f"A diff is by name, op, category, module or shape, not by {by!r}.")
    runs = {"before": before, "after": after}
    stepless = [run.name for run in runs.values() if not run.typical_step]
    if len(stepless) == 1:
        raise TracewhError(
            f"Run {stepless[0]} has no steps, so it cannot be compared with one that has. "
            f"{NEEDS['steps'].remedy}"
        )
    typical = {} if stepless else dict(zip(runs, like_steps(before, after), strict=True))
    inputs = {}
    for when, run in runs.items():
        if stepless:
            kept = run.query(_WHOLE_TRACE)
        else:
            kept = run.query(query_text("diff/steps"), {"batch_type": typical[when].batch_type})
        inputs[f"{when}_kept"] = kept
        inputs[f"{when}_spreads"] = _spreads(run, by, kept, not stepless)
    if before.profilers != after.profilers:
        log.warning(
            "Different profilers recorded these runs. They see and slow the host differently, so "
            "only the device's work and the step time are compared."
        )
        inputs |= _across_profilers(inputs["before_spreads"], inputs["after_spreads"])
    step_ns = typical["before"].step_ns if typical else 0
    floors = {
        "floor_ns": max(FLOOR_NS, FLOOR_OF_STEP * step_ns),
        "own_part": FLOOR_OF_OWN,
        "step_part": FLOOR_FOR_STEP_TIME,
    }
    pairs = after.query(query_text("diff/pairs"), floors, inputs).to_pylist()
    # Names too small ever to pass the floor cannot raise a false alarm, so they take no share.
    level = FALSE_ALARM / max(sum(pair["can_matter"] for pair in pairs), 1)
    judged = [_judge(pair, FALSE_ALARM if pair["kind"] == "step" else level) for pair in pairs]
    for row in judged:
        if row["kind"] == "step":
            row |= {f"{when}_ns": step.step_ns for when, step in typical.items()}
            row |= {f"{when}_tokens": step.tokens for when, step in typical.items()}
            row["delta_ns"] = row["after_ns"] - row["before_ns"]
        row["batch_type"] = typical["before"].batch_type if typical else None
    return pa.Table.from_pylist(sorted(judged, key=_place), SCHEMA)


def _across_profilers(before: pa.Table, after: pa.Table) -> dict[str, pa.Table]:
    before, after = (spreads.filter(pc.field("side") != "host") for spreads in (before, after))
    same = counterparts(*(spreads["name"].unique().to_pylist() for spreads in (after, before)))
    names = pa.array([same.get(name, name) for name in after["name"].to_pylist()], pa.string())
    after = after.set_column(after.schema.get_field_index("name"), "name", names)
    return {"before_spreads": before, "after_spreads": after}


def like_steps(before: Run, after: Run) -> tuple[TypicalStep, TypicalStep]:
    """Return the typical steps of the weightiest batch type that both runs have."""
    for old, new in product(before.typical_steps, after.typical_steps):
        if old.batch_type == new.batch_type:
            return old, new
    first, second = (
        listing(step.batch_type or "unlabelled" for step in run.typical_steps)
        for run in (before, after)
    )
    raise TracewhError(
        f"Run {before.name} has {first} steps and {after.name} has {second} steps, which do other "
        "work. Record both under the same load."
    )


def _spreads(run: Run, by: str, kept: pa.Table, has_steps: bool) -> pa.Table:
    inputs = {"kept": kept, "labels": run.query(query_text(f"diff/by_{by}"))}
    spreads = run.query(query_text("diff/spreads"), {"by": by, "has_steps": has_steps}, inputs)
    names = spreads.filter(pc.field("kind") == by)["name"].unique().to_pylist()
    if by == "category" and not names:
        raise TracewhError(f"Run {run.name} has no device events. {remedy_for(run, 'device')}")
    if by == "op" and not set(names) - {"(no op)"}:
        remedy = remedy_for(run, "ops", "Record it with ProfilerActivity.CPU.")
        raise TracewhError(f"No op is known behind the work of run {run.name}. {remedy}")
    if by in ("module", "shape") and not set(names) - {"(no module)"}:
        option = "with_stack" if by == "module" else "record_shapes"
        hint = ", and ingest it without --skip-debug" if by == "module" else ""
        need = "stacks" if by == "module" else "shapes"
        remedy = remedy_for(run, need, f"Record it with {option}=True{hint}.")
        raise TracewhError(f"Run {run.name} has no {by}s. {remedy}")
    return spreads


def _judge(pair: Row, level: float) -> Row:
    overall = pair["overall"]
    before_ns, after_ns = round(overall["before_ns"]), round(overall["after_ns"])
    can_tell = _has_enough_steps(overall)
    ranks = [pair[which] for which in ("largest", "clearest") if pair[which]]
    if pair["ranks"] > 1:
        # Half of the level goes to the mean over ranks, and the ranks share the other half.
        level /= 2
    if can_tell:
        ranks = [rank for rank in ranks if _has_changed(rank, level / pair["ranks"])]
    worst = next((rank for rank in ranks if rank["moved"] > STANDS_OUT * overall["moved"]), None)
    change = "changed" if overall["after_calls"] else "removed"
    return {
        **overall,
        "before_ns": before_ns,
        "after_ns": after_ns,
        "before_mean_ns": before_ns,
        "after_mean_ns": after_ns,
        "delta_ns": after_ns - before_ns,
        "significant": (bool(ranks) or _has_changed(overall, level)) if can_tell else None,
        "change": change if overall["before_calls"] else "added",
        "side": pair["side"] or None,
        "worst_rank": worst and worst["rank"],
        "worst_delta_ns": worst and round(worst["after_ns"] - worst["before_ns"]),
        "is_large": overall["is_large"] or bool(ranks),
    }


def _has_enough_steps(cell: Row) -> bool:
    return bool(min(cell["before_steps"], cell["after_steps"]) >= MIN_STEPS)


def _has_changed(cell: Row, level: float) -> bool:
    if not (cell["is_large"] and _has_enough_steps(cell)):
        return False
    if cell["is_steady"] and not (cell["before_calls"] and cell["after_calls"]):
        # In every step of one run and in none of the other: its duration's spread is no matter.
        return True
    before, after = (
        Sample(cell[f"{when}_steps"], cell[f"{when}_ns"], cell[f"{when}_variance"])
        for when in ("before", "after")
    )
    return p_value(before, after) < level


def _place(row: Row) -> tuple[Any, ...]:
    leads = row["is_large"] if row["significant"] is None else row["significant"]
    group = 1 if row["kind"] == "step" else 0 if leads else 2
    # One slow rank holds up all the others, so it counts in full.
    size = abs(row["worst_delta_ns"] or row["delta_ns"])
    return group, row["is_wait"], -size, row["kind"], row["name"], row["side"]
