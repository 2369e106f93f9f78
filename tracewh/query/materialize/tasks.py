"""Compute views of some ranks into files: the unit of `materialize`, here or on a cluster."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tracewh.errors import StoreError, TracewhError
from tracewh.query.library import Library
from tracewh.query.materialize import analyses
from tracewh.query.materialize.analyses import PARTIAL, WHOLE
from tracewh.query.materialize.plain_types import plain
from tracewh.query.session import Session
from tracewh.query.tables import identifier
from tracewh.storage.layout import RankKey, Root
from tracewh.storage.staging import new_id
from tracewh.storage.store import store_of

Snapshot = dict[RankKey, str]


class Task(NamedTuple):
    """Views to compute from some ranks, and the folder to leave their files in."""

    root: Root
    snapshot: Snapshot
    views: tuple[str, ...]
    staging: Root
    # Views to read from the files that earlier tasks made.
    partials: tuple[str, ...] = ()


class Result(NamedTuple):
    # The name in `staging` of each part's file, by view.
    files: dict[str, dict[str, str]]
    errors: dict[str, str]


def compute(task: Task, threads: int | None = None) -> Result:
    """Do one task. It changes nothing outside `staging`, so it can run anywhere, and twice."""
    library, session, result = Library(task.root), Session(task.root), Result({}, {})
    if threads:
        session.database.execute(f"SET threads = {threads:d}")
    stand_ins = {
        name.removeprefix(PARTIAL): analyses.paths(task.root, name, task.snapshot)
        for name in task.partials
    }
    with (
        store_of(task.staging).filling() as folder,
        session.pinned(task.snapshot, library, stand_ins) as query,
    ):
        for view in task.views:
            name = view.removeprefix(PARTIAL)
            order = library.order_of(name)
            try:
                table = query(f"FROM {identifier(name)}" + (f" ORDER BY {order}" if order else ""))
                parts = _split(plain(table) if name == view else table, task.snapshot)
                if WHOLE in parts and library.scope_of(name) in ("rank", "run"):
                    raise TracewhError("Its @scope needs a run and a rank on every row.")
            except StoreError:
                raise
            except TracewhError as error:
                result.errors[view] = str(error)
                continue
            files = result.files[view] = {}
            for part, rows in parts.items():
                files[part] = f"{new_id()}.parquet"
                pq.write_table(rows, folder / files[part], store_schema=False)
    return result


def _split(table: pa.Table, snapshot: Snapshot) -> dict[str, pa.Table]:
    """Give each rank its rows, or keep the table whole if some row belongs to none."""
    if not {"run", "rank"} < set(table.column_names):
        return {WHOLE: table}
    ordered = table.sort_by([("run", "ascending"), ("rank", "ascending")])
    counts = ordered.group_by(["run", "rank"], use_threads=False).aggregate([([], "count_all")])
    counts = counts.sort_by([("run", "ascending"), ("rank", "ascending")])
    rest, first = ordered.drop_columns(["run", "rank"]), 0
    # A rank with no rows gets a file too, so that readers always find the columns.
    parts = {key.folder: rest.slice(0, 0) for key in snapshot}
    for group in counts.to_pylist():
        key = RankKey(group["run"], group["rank"])
        if key not in snapshot or not isinstance(key.rank, int):
            return {WHOLE: table}
        parts[key.folder] = rest.slice(first, group["count_all"])
        first += group["count_all"]
    return parts
