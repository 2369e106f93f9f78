"""What each tool answers. server.py describes their arguments."""

import re
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from tracewh.analysis.diagnosis.record import as_dict
from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.analysis.diff import changes
from tracewh.analysis.graph.path import SolvedPath
from tracewh.analysis.graph.search import solve
from tracewh.analysis.graph.window import step_numbers
from tracewh.errors import TracewhError
from tracewh.integrations.mcp.limits import CELL_CHARACTERS, PROSE_CHARACTERS, as_text
from tracewh.integrations.mcp.rows import first_rows
from tracewh.integrations.mcp.statement import admitted
from tracewh.query.library import Library
from tracewh.query.run import Row, find_ranks, find_run, list_runs
from tracewh.query.session import Session
from tracewh.query.views import with_real_columns

_DIFF_COLUMNS = (
    *("kind", "name", "side", "before_ns", "after_ns", "delta_ns", "significant", "is_wait"),
    *("before_calls", "after_calls", "worst_rank", "worst_delta_ns"),
)


def runs(session: Session, containing: str) -> str:
    table = list_runs(session).drop_columns("source")
    rows = [row for row in table.to_pylist() if containing in row["run"]]
    answer = _table(rows, table.column_names)
    if not table.num_rows:
        answer["notes"] = ["The warehouse is empty. Add traces with `tracewh ingest`."]
    return as_text(answer, PROSE_CHARACTERS, "Give `containing`.")


def views(session: Session, name: str | None) -> str:
    library = Library(session.root)
    if name is None:
        rows = [[e.name, e.kind, re.split(r"(?<=\.) ", e.doc)[0]] for e in library.describe()]
        listed = {"columns": ["name", "kind", "about"], "rows": rows, "notes": library.warnings}
        return as_text(listed, CELL_CHARACTERS, "Query information_schema.tables for the rest.")
    if not (entries := library.describe([name.lower()])):
        raise TracewhError(library.no_such_view(name))
    [entry] = entries
    if entry.topic == "own" and entry.kind == "view":
        entry = with_real_columns(entry, session)
    answer = {"name": entry.name, "kind": entry.kind, "about": entry.doc}
    described = {"columns": ["column", "type", "meaning"], "rows": entry.columns}
    return as_text(answer | described, 2 * PROSE_CHARACTERS, "Query DESCRIBE for the rest.")


def analyze(session: Session, run: str | None) -> str:
    answer = as_dict(Diagnosis(find_run(session, run)))
    return as_text(answer, PROSE_CHARACTERS, "Query `findings` and `trace_health` for the rest.")


def query(session: Session, sql: str, run: str | None, limit: int) -> str:
    sql = admitted(sql, Library(session.root))
    if run is not None:
        find_ranks(session, run)
    # One more of each tells whether anything was left out.
    names, rows = first_rows(session, sql, run, limit + 1, CELL_CHARACTERS + 1)
    notes = []
    if len(rows) > limit:
        notes.append(f"There are over {limit} rows. Filter, aggregate, or page with OFFSET.")
    answer = {"columns": names, "rows": rows[:limit], "notes": notes}
    return as_text(answer, CELL_CHARACTERS, "Select fewer columns, or page with OFFSET.")


def what_if(
    session: Session,
    scale: dict[str, float] | None,
    run: str | None,
    rank: int | None,
    only_ranks: list[int] | None,
    step: int | None,
) -> str:
    if only_ranks and not scale:
        raise TracewhError("`only_ranks` limits `scale`. To choose the path's rank, give `rank`.")
    whole = find_run(session, run)
    chosen = whole if rank is None else find_run(session, whole.name, rank)
    if step is None and (typical := whole.typical_step):
        # The run's own, if it can be, so that answers on its ranks can be compared.
        typical = typical if typical.step in step_numbers(chosen) else chosen.typical_step
        step = typical.step if typical else None
    path = recorded = SolvedPath(solve(chosen, steps=step))
    answer: Row = {"run": path.run, "ranks": len(path.ranks), "step": step}
    answer["window_ns"] = recorded.window_ns
    if scale:
        if recorded.doubt:
            raise TracewhError(recorded.doubt)
        path = recorded.what_if(scale, only_ranks or None)
        answer |= {"predicted_ns": path.window_ns, "gain_ns": recorded.window_ns - path.window_ns}
    answer |= {"summary": _whole(path.summary()), "ranking": _whole(path.ranking())}
    return as_text(answer | {"notes": recorded.warnings}, CELL_CHARACTERS, "")


def diff(session: Session, before: str, after: str, by: str, limit: int) -> str:
    rows = changes.diff(find_run(session, before), find_run(session, after), by).to_pylist()
    names = [row for row in rows if row["kind"] != "step"]
    # The step time leads, so that no cut can take it.
    steps = [row for row in rows if row["kind"] == "step"]
    answer = _table(steps + names[:limit], _DIFF_COLUMNS)
    if rest := names[limit:]:
        significant = sum(bool(row["significant"]) for row in rest)
        answer["notes"] = [
            f"{len(rest):,} more names are left out, {significant:,} of them significant. "
            "Raise `limit` to see them."
        ]
    return as_text(answer, CELL_CHARACTERS, "Query `kernel_breakdown` or `op_breakdown` for more.")


def _table(rows: Sequence[Row], columns: Sequence[str]) -> Row:
    return {"columns": columns, "rows": [[_rounded(row[key]) for key in columns] for row in rows]}


def _whole(table: pa.Table) -> Row:
    return _table(table.to_pylist(), table.column_names)


def _rounded(value: Any) -> Any:
    return round(value, 2) if isinstance(value, float) else value
