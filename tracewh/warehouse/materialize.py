"""Write views as Parquet for tools that cannot see DuckDB's, redoing only what changed.

A view across ranks reads events only through views tagged `@partial`, which have few rows a rank.
Those are written first, with the other views of each rank, and the run's task reads their files.
"""

import hashlib
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from tracewh.errors import TracewhError
from tracewh.warehouse import analyses, commits, messages
from tracewh.warehouse.analyses import PARTIAL, WHOLE, Analysis, Source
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
# Publishing rewrites each view's whole record, so doing it for every rank would be quadratic.
_MOST_ROUNDS = 32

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


Done = tuple[Task, Result]
RunTasks = Callable[[Callable[[Task], Result], list[Task]], Iterable[Result]]


def compute(task: Task, threads: int | None = None) -> Result:
    """Do one task. It changes nothing outside `staging`, so it can run anywhere, and twice."""
    library, session, result = Library(task.root), Session(task.root), Result({}, {})
    if threads:
        session.limit_threads(threads)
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
                parts = _split(_plain(table) if name == view else table, task.snapshot)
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
    run_tasks: RunTasks = map,
    ranks_at_once: int = RANKS_AT_ONCE,
) -> pa.Table:
    """Bring the views up to date for these ranks' runs. `run_tasks` keeps the tasks' order."""
    root, store, library = session.root, session.store, Library(session.root)
    names = _chosen(library, views)
    errors: dict[str, str] = {}
    written: Counter[str] = Counter()
    with commits.write_errors(root):
        store.clear_leftovers()
        with store.locked() as writer:
            plan = _Plan(root, library, keys)
            stale = {view: plan.stale(view) for view in names}
            stale |= plan.stale_partials(stale)
            removed = plan.remove_outdated(writer, stale)
        across = {view: keys for view, keys in stale.items() if _scope(library, view) == "run"}
        others = {view: keys for view, keys in stale.items() if view not in across}
        with store.staging() as scratch, ExitStack() as running:
            for due in (others, across):
                tasks, blocked = plan.tasks(due, scratch.outbox, ranks_at_once)
                results = run_tasks(compute, tasks) if tasks else ()
                if isinstance(results, Generator):
                    # Tasks that run elsewhere must stop before their outbox goes.
                    running.enter_context(closing(results))
                for done in plan.rounds(chain(blocked, zip(tasks, results, strict=True))):
                    for _, result in done:
                        errors |= result.errors
                    with store.locked() as writer:
                        written += plan.publish(writer, done)
    # A partial view's error is also that of the views that need it.
    if failed := [view for view in errors if view in names]:
        raise TracewhError("\n".join(f"{view} is not written: {errors[view]}" for view in failed))
    others_removed = (view for view in removed if view not in names)
    shown = names + sorted(view for view in others_removed if not view.startswith(PARTIAL))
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
        runs = {key.run for key in keys}
        self._asked = {key.folder: key for key in self._all if key.run in runs}
        # The error of each partial view that failed, by view and run.
        self._failed: dict[tuple[str, str], str] = {}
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
        view = view.removeprefix(PARTIAL)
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

    def stale_partials(self, stale: dict[str, list[RankKey]]) -> dict[str, list[RankKey]]:
        """Say what must be written first, for the stale views across ranks to read."""
        runs: dict[str, set[str]] = defaultdict(set)
        for view, keys in stale.items():
            for name in self._partials(view) if keys else ():
                runs[name].update(key.run for key in keys)
        return {name: [key for key in self.stale(name) if key.run in runs[name]] for name in runs}

    @cached_property
    def _all_partials(self) -> list[str]:
        # A user's SQL under one of them may make it depend on more than its rank.
        tagged = (n for n, f in self._library.files.items() if f.is_builtin and "partial" in f.tags)
        return sorted(name for name in tagged if _scope(self._library, name) == "rank")

    def _partials(self, view: str) -> list[str]:
        """Return the partial views that a view across ranks reads, but not those under them."""
        if _scope(self._library, view) != "run":
            return []
        files = self._library.without(self._all_partials).needed_by([view])[1]
        used = {word for file in files for word in file.uses}
        return [PARTIAL + name for name in self._all_partials if name in used]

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

    def tasks(
        self, stale: dict[str, list[RankKey]], staging: Root, most: int
    ) -> tuple[list[Task], list[Done]]:
        """Return the tasks to run, and those that have failed already, with a partial view."""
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
        partials = {view: self._partials(view) for view in stale}
        tasks, blocked = [], []
        for ranks, views in views_of.items():
            task = Task(self._root, {key: self._all[key] for key in ranks}, (), staging)
            errors = {
                view: self._failed[name, ranks[0].run]
                for view in views
                for name in partials[view]
                if (name, ranks[0].run) in self._failed
            }
            if errors:
                blocked.append((task._replace(views=tuple(errors)), Result({}, errors)))
            if sound := tuple(view for view in views if view not in errors):
                read = sorted({name for view in sound for name in partials[view]})
                tasks.append(task._replace(views=sound, partials=tuple(read)))
        return tasks, blocked

    def rounds(self, done: Iterable[Done]) -> Iterator[list[Done]]:
        """Gather finished tasks, to be published together."""
        gathered: list[Done] = []
        ranks = 0
        for task, result in done:
            gathered.append((task, result))
            ranks += len(task.snapshot)
            if ranks * _MOST_ROUNDS >= len(self._asked):
                yield gathered
                gathered, ranks = [], 0
        if gathered:
            yield gathered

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

    def publish(self, writer: Writer, done: list[Done]) -> Counter[str]:
        self._check_inputs([task for task, _ in done])
        staged: dict[str, dict[str, Root]] = defaultdict(dict)
        covered: dict[str, set[str]] = defaultdict(lambda: {WHOLE})
        for task, result in done:
            parts = [key.folder for key in task.snapshot]
            for view in task.views:
                covered[view].update(parts)
                for part, name in result.files.get(view, {}).items():
                    staged[view][part] = task.staging / name
            for view, error in result.errors.items():
                self._failed |= {(view, key.run): error for key in task.snapshot}
        written: Counter[str] = Counter()
        for view in covered:
            analysis, sources, files = Analysis(self._root, view), self._sources(view), staged[view]
            # A view that failed, or changed its layout, must not leave old figures behind.
            analysis.remove(writer, set(analysis.parts()) & covered[view] - files.keys())
            due = {
                part: (file, sources[part])
                for part, file in files.items()
                if (part == WHOLE or part in self._asked)
                and not analysis.holds(part, sources[part])
            }
            analysis.publish(writer, due)
            analysis.save(writer)
            written[view] += len(due)
        return written

    def _check_inputs(self, tasks: list[Task]) -> None:
        """Refuse results whose inputs another writer has changed."""
        read = {key: ingest_id for task in tasks for key, ingest_id in task.snapshot.items()}
        for key in read.keys() - self._store.event_bytes(read).keys():
            raise TracewhError(f"{key.run} was replaced or dropped meanwhile. Try again.")
        for name in {name for task in tasks for name in task.partials}:
            analysis, sources = Analysis(self._root, name), self._sources(name)
            for key in (key for task in tasks if name in task.partials for key in task.snapshot):
                if not analysis.holds(key.folder, sources[key.folder]):
                    raise TracewhError(f"The analyses of {key.run} changed meanwhile. Try again.")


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
    tables, files = library.needed_by([view.removeprefix(PARTIAL)])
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
