"""Say what a trace lacks that a view needs, as its `@needs` header line declares."""

from typing import NamedTuple

from tracewh.query.library import Library
from tracewh.query.run import Run
from tracewh.query.session import Session
from tracewh.query.texts import query_text

_NOTABLE_PCT = 5
_PYTORCH_GRAPHS = (
    "symbols JOIN ranks USING (run, rank) WHERE _is_graph_launch(name) AND profiler IS NULL"
)


class _Need(NamedTuple):
    evidence: str
    lack: str
    remedy: str
    # Without some things a view has no rows, so one that has rows need not be checked.
    empties: bool


def _unless_pytorch(condition: str) -> str:
    others = f"SELECT 1 FROM events WHERE {condition}"
    return f"(SELECT 1 FROM ranks WHERE profiler IS NULL UNION ALL {others})"


NEEDS = {
    "device": _Need(
        "events WHERE kind IN ('kernel', 'memcpy', 'memset')",
        "device events",
        "Add ProfilerActivity.CUDA to the profiler's activities.",
        empties=True,
    ),
    "steps": _Need(
        "_step_marks",
        "steps",
        "Ingest with --steps REGEX to name the events that mark them, or record three or more.",
        empties=True,
    ),
    "peers": _Need(
        "ranks WHERE rank > (SELECT min(rank) FROM ranks)",
        "other ranks",
        "Record the same steps on every rank, and ingest them together.",
        empties=True,
    ),
    "collectives": _Need(
        "(SELECT 1 FROM _device_events WHERE class = 'communication' "
        "UNION ALL SELECT 1 FROM symbols WHERE name ^@ 'gloo:')",
        "collectives",
        "Record a job of several ranks.",
        empties=True,
    ),
    "stacks": _Need(
        "(SELECT 1 FROM frames UNION ALL "
        "SELECT 1 FROM events WHERE op_info IS NOT NULL AND (op_info ->> 'module') IS NOT NULL)",
        "Python frames",
        "Record with with_stack=True.",
        empties=False,
    ),
    "shapes": _Need(
        "events WHERE coalesce(input_dims, op_info ->> 'input_dims') IS NOT NULL",
        "input shapes",
        "Record with record_shapes=True.",
        empties=False,
    ),
    # PyTorch's profiler records these three with the rest, but others may not.
    "launches": _Need(_unless_pytorch("launch_id IS NOT NULL"), "launch calls", "", empties=False),
    "ops": _Need(_unless_pytorch("kind = 'op'"), "ops", "", empties=False),
    "types": _Need(_unless_pytorch("input_types IS NOT NULL"), "input types", "", empties=False),
    "counters": _Need(
        "events WHERE cat = 'cuda_profiler_range'",
        "hardware counters",
        "Record with experimental_config=_ExperimentalConfig(profiler_metrics=[...], "
        "profiler_measure_per_kernel=True).",
        empties=True,
    ),
    "memory": _Need(
        "events WHERE kind = 'memory'",
        "memory events",
        "Record with profile_memory=True.",
        empties=True,
    ),
}


def remedy_for(run: Run, need: str, otherwise: str | None = None) -> str:
    """Say how to record it with the run's own profiler."""
    return (
        _own_remedy(run.session, run.name, run.only_rank, need) or otherwise or NEEDS[need].remedy
    )


def _own_remedy(session: Session, run: str | None, rank: int | None, need: str) -> str | None:
    text = f"SELECT min(_remedy(profiler, '{need}')) FROM ranks"
    found: str | None = session.query(text, run=run, rank=rank, is_select=True)[0][0].as_py()
    return found


def lacking(
    session: Session, view: str, run: str | None, rank: int | None, *, is_empty: bool
) -> list[str]:
    """Return a sentence or two for each thing that the view needs and no chosen rank has."""
    definition = Library(session.root).definitions.get(view := view.lower())
    declared = definition.needs if definition else ["stacks"] * (view == "frames")

    def exists(source: str) -> bool:
        first = f"SELECT 1 FROM {source} LIMIT 1"
        return bool(session.query(first, run=run, rank=rank, is_select=True).num_rows)

    notes = []
    for name in declared:
        need = NEEDS.get(name)
        if need and (is_empty or not need.empties) and not exists(need.evidence):
            remedy = _own_remedy(session, run, rank, name) or need.remedy
            if name == "stacks" and exists("ranks WHERE skip_debug"):
                remedy = (
                    "They were left out by --skip-debug: ingest again without it "
                    "(they need a recording with with_stack=True)."
                )
            notes.append(f"{view} needs {need.lack}, and there are none. {remedy}")
    if {"stacks", "shapes"} & set(declared) and exists(_PYTORCH_GRAPHS):
        text = query_text("run/graph_ops")
        [graphs] = session.query(text, run=run, rank=rank, is_select=True).to_pylist()
        if (graphs["unknown_pct"] or 0) >= _NOTABLE_PCT:
            notes.append(
                f"{graphs['unknown_pct']:.0f}% of the device time is in graphs whose kernels have "
                "no op. Ingest again with --graph-capture and the trace of their capture."
            )
    return notes
