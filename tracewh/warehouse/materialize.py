"""Write views as Parquet for tools that cannot see DuckDB's, redoing only what changed."""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tracewh.errors import TracewhError
from tracewh.warehouse import analyses, commits, messages
from tracewh.warehouse.analyses import WHOLE, Analysis, Source
from tracewh.warehouse.layout import RankKey, Root
from tracewh.warehouse.library import Library
from tracewh.warehouse.s3.address import StoreError
from tracewh.warehouse.session import Session
from tracewh.warehouse.staging import new_id
from tracewh.warehouse.store import Writer, store_of
from tracewh.warehouse.tables import identifier

# Nearly as large as the trace, so written only when named.
PER_HOST_EVENT = ("backward_links", "op_context", "op_tree")
# Ranks share a query, which takes longer to plan than a small rank takes to read.
RANKS_AT_ONCE = 128
_EVENT_BYTES_AT_ONCE = 32 * 2**20

Snapshot = dict[RankKey, str]


class Task(NamedTuple):
    """Views to compute from some ranks, and the folder to leave their files in."""

    root: Root
    snapshot: Snapshot
    views: tuple[str, ...]
    staging: Root


class Result(NamedTuple):
    # The name in `staging` of each part's file, by view.
    files: dict[str, dict[str, str]]
    errors: dict[str, str]


def compute(task: Task) -> Result:
    """Do one task. It changes nothing outside `staging`, so it can run anywhere, and twice."""
    library, result = Library(task.root), Result({}, {})
    with (
        store_of(task.staging).filling() as folder,
        Session(task.root).pinned(task.snapshot, library) as query,
    ):
        for view in task.views:
            order = library.order_of(view)
            try:
                table = query(f"FROM {identifier(view)}" + (f" ORDER BY {order}" if order else ""))
                parts = _split(_plain(table), task.snapshot)
                if WHOLE in parts and _scope(library, view) in ("rank", "run"):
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


def materialize(
    session: Session,
    keys: Sequence[RankKey],
    views: Iterable[str] | None,
    run_tasks: Callable[[Callable[[Task], Result], list[Task]], Iterable[Result]] = map,
    ranks_at_once: int = RANKS_AT_ONCE,
) -> pa.Table:
    """Bring the views up to date for these ranks. `run_tasks` gives results in the tasks' order."""
    root, store, library = session.root, session.store, Library(session.root)
    names = _chosen(library, views)
    errors: dict[str, str] = {}
    written: Counter[str] = Counter()
    with commits.write_errors(root):
        store.clear_leftovers()
        with store.locked() as writer:
            plan = _Plan(root, library, keys)
            stale = {view: plan.stale(view) for view in names}
            removed = plan.remove_outdated(writer, stale)
        with store.staging() as scratch:
            tasks = list(plan.tasks(stale, scratch.outbox, ranks_at_once))
            for task, result in zip(tasks, run_tasks(compute, tasks), strict=True):
                errors |= result.errors
                with store.locked() as writer:
                    written += plan.publish(writer, task, result)
    if errors:
        raise TracewhError("\n".join(f"{view} is not written: {errors[view]}" for view in errors))
    shown = names + sorted(removed.keys() - set(names))
    counts = {
        "written": [written[view] for view in shown],
        "unchanged": [plan.current(view) - written[view] for view in shown],
        "removed": [removed[view] for view in shown],
    }
    columns = {name: pa.array(values, pa.int64()) for name, values in counts.items()}
    return pa.table({"view": pa.array(shown, pa.string()), **columns})


class _Plan:
    """What each file should be made from, given the warehouse as it is now."""

    def __init__(self, root: Root, library: Library, keys: Sequence[RankKey]) -> None:
        self._root, self._library = root, library
        self._store = store_of(root)
        self._all = self._store.snapshot()
        self._asked = {key.folder: key for key in keys if key in self._all}
        self._runs: dict[str, Snapshot] = defaultdict(dict)
        for key, ingest_id in self._all.items():
            self._runs[key.run][key] = ingest_id
        of_run = {run: _digest(ranks.values()) for run, ranks in self._runs.items()}
        by_rank = {key.folder: ingest_id for key, ingest_id in self._all.items()}
        self._data = {
            "rank": by_rank,
            "run": {key.folder: of_run[key.run] for key in self._all},
            "warehouse": dict.fromkeys([WHOLE, *by_rank], _digest(self._all.values())),
            "constant": dict.fromkeys([WHOLE, *by_rank], ""),
        }

    def _sources(self, view: str) -> dict[str, Source]:
        if view not in self._library.view_names():
            return {}
        sql = _digest(file.text for file in self._library.needed_by([view])[1])
        data = self._data[_scope(self._library, view)]
        return {part: Source(sql, data[part]) for part in data}

    def current(self, view: str) -> int:
        return sum(
            part in self._asked or part == WHOLE for part in Analysis(self._root, view).parts()
        )

    def stale(self, view: str) -> list[RankKey]:
        analysis, sources = Analysis(self._root, view), self._sources(view)
        if WHOLE in sources and analysis.holds(WHOLE, sources[WHOLE]):
            return []
        return [key for part, key in self._asked.items() if not analysis.holds(part, sources[part])]

    def remove_outdated(self, writer: Writer, stale: dict[str, list[RankKey]]) -> Counter[str]:
        """Remove what is out of date and will not be replaced.

        New SQL outdates only the views asked for, where it could mix files of different columns.
        """
        removed: Counter[str] = Counter()
        for view in analyses.recorded(self._root):
            analysis, sources = Analysis(self._root, view), self._sources(view)
            due = {key.folder for key in stale.get(view, ())}
            outdated = []
            for part in analysis.parts():
                old, new = analysis.source(part), sources.get(part)
                if new and (part in due or (due and part == WHOLE)):
                    continue
                if not (old and new and (old == new if view in stale else old.data == new.data)):
                    outdated.append(part)
                    removed.update([view] if old else [])
            analysis.remove(writer, outdated)
            analysis.save(writer)
        return removed

    def tasks(self, stale: dict[str, list[RankKey]], staging: Root, most: int) -> Iterator[Task]:
        views_of: dict[tuple[RankKey, ...], list[str]] = defaultdict(list)
        for view, keys in stale.items():
            scope = _scope(self._library, view)
            groups: Iterable[Iterable[RankKey]] = [self._all] if keys else []
            if scope == "rank":
                groups = self._batches(keys, most)
            elif scope == "run":
                groups = [self._runs[run] for run in sorted({key.run for key in keys})]
            for group in groups:
                views_of[tuple(group)].append(view)
        for ranks, views in views_of.items():
            yield Task(self._root, {key: self._all[key] for key in ranks}, tuple(views), staging)

    @cached_property
    def _event_bytes(self) -> dict[RankKey, int]:
        return self._store.event_bytes({key: self._all[key] for key in self._asked.values()})

    def _batches(self, keys: list[RankKey], most: int) -> Iterator[list[RankKey]]:
        batch: list[RankKey] = []
        total = 0
        for key in keys:
            size = self._event_bytes.get(key, 0)
            if batch and (len(batch) >= most or total + size > _EVENT_BYTES_AT_ONCE):
                yield batch
                batch, total = [], 0
            batch.append(key)
            total += size
        if batch:
            yield batch

    def publish(self, writer: Writer, task: Task, result: Result) -> Counter[str]:
        for key in task.snapshot.keys() - self._store.event_bytes(task.snapshot).keys():
            raise TracewhError(f"{key.run} was replaced or dropped meanwhile. Try again.")
        written: Counter[str] = Counter()
        for view in task.views:
            analysis, sources = Analysis(self._root, view), self._sources(view)
            files = result.files.get(view, {})
            held = set(analysis.parts())
            # A view that failed, or changed its layout, must not leave old figures behind.
            covered = {WHOLE, *(key.folder for key in task.snapshot)}
            analysis.remove(writer, held & covered - files.keys())
            due = {
                part: (task.staging / name, sources[part])
                for part, name in files.items()
                if (part == WHOLE or part in self._asked)
                and not analysis.holds(part, sources[part])
            }
            analysis.publish(writer, due)
            analysis.save(writer)
            written[view] += len(due)
        return written


def _chosen(library: Library, views: Iterable[str] | None) -> list[str]:
    known = library.view_names()
    if views is None:
        return sorted(name for name in known if name[0] != "_" and name not in PER_HOST_EVENT)
    names = list(dict.fromkeys(name.lower() for name in views))
    for name in names:
        if library.needed_by([name]) == ([name], []):
            raise TracewhError(f"{name} is a table, and is Parquet already: see {name}/.")
        if name not in known:
            raise TracewhError(messages.no_such_view(name, known))
    return names


def _scope(library: Library, view: str) -> str:
    """Say what a row depends on. A user's view may compare runs, unless its header says not."""
    tables, files = library.needed_by([view])
    if not tables:
        return "constant"
    scopes = {
        file.tags.get("scope", "rank" if file.is_builtin else "warehouse")
        for file in files
        if library.needed_by(file.defines)[0]
    }
    return "warehouse" if scopes - {"rank", "run"} else "run" if "run" in scopes else "rank"


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:32]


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


def _plain(table: pa.Table) -> pa.Table:
    columns = [_plain_column(name, table[name]) for name in table.column_names]
    return pa.table(columns, names=table.column_names)


def _plain_column(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray | pa.Array:
    kind, types = column.type, pa.types
    if (types.is_decimal(kind) and kind.scale == 0) or types.is_unsigned_integer(kind):
        try:
            return column.cast(pa.int64())
        except pa.ArrowInvalid as error:
            raise TracewhError(f"{name} overflows BIGINT. Cast it to DOUBLE or VARCHAR.") from error
    if types.is_decimal(kind):
        return column.cast(pa.string()).cast(pa.float64())
    if types.is_dictionary(kind) or types.is_null(kind) or types.is_large_string(kind):
        return column.cast(pa.string())
    if types.is_string(kind) or (types.is_primitive(kind) and not types.is_interval(kind)):
        return column
    texts = [
        value if value is None or isinstance(value, str) else json.dumps(value, default=str)
        for value in column.to_pylist()
    ]
    return pa.array(texts, pa.string())
