"""Run queries on a snapshot of a warehouse, with only the views that they need."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from tracewh.errors import StoreError, TracewhError
from tracewh.query import damage, flattening, messages, tables
from tracewh.query.definition import Definition
from tracewh.query.library import Library
from tracewh.query.memory import MemoryBound
from tracewh.query.merging import Merger
from tracewh.query.parsing import Unparsable, Uses, guess_uses, open_databases, uses_of
from tracewh.query.summaries import Summary, summary_of
from tracewh.storage import layout, tags
from tracewh.storage.integrity import Damage
from tracewh.storage.schema import TABLES
from tracewh.storage.store import Store, store_of

Params = Sequence[Any] | Mapping[str, Any] | None
# Takes SQL and its parameters.
Query = Callable[..., pa.Table]

# How the names start of DuckDB's own lists of views.
_LISTINGS = ("information_schema", "duckdb_views", "duckdb_columns", "sqlite_master")
# Its time grows with the square of a plan's size: two thirds of the time of `findings`.
SLOW_OPTIMIZER = "projection_pullup"
_ATTEMPTS = 20
_MANY_DEFINITIONS = 12
# A diff asks two in turn.
_RUNS_KEPT = 2
# Kept rows cannot be spilled. These take about 100 MB.
MAX_KEPT_VALUES = 10_000_000


def connect() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(
        config={
            # Only the user may cause a download.
            "autoinstall_known_extensions": False,
            # A replaced commit has the same path, and may have the same time and size.
            "enable_external_file_cache": False,
            "python_enable_replacements": False,
            "disabled_optimizers": SLOW_OPTIMIZER,
        }
    )


class _Kept(NamedTuple):
    snapshot: dict[layout.RankKey, str]
    behind: list[Definition]
    rows: pa.Table


def _no_rows_yet(runs: frozenset[str]) -> dict[tuple[str, str | None], _Kept]:
    return {}


class Session:
    def __init__(
        self,
        root: layout.Root,
        events_where: str | None = None,
        hidden: Collection[layout.RankKey] = (),
    ) -> None:
        """Every view sees only the events that meet `events_where`, and no `hidden` rank."""
        self.root, self._hidden = root, hidden
        self._events_where = events_where
        # Until a statement that may change a setting, which could change a result.
        self._is_as_opened = True
        self._merger = Merger(self.store)
        self._kept_of = lru_cache(_RUNS_KEPT)(_no_rows_yet)

    @cached_property
    def _opened(self) -> tuple[duckdb.DuckDBPyConnection, MemoryBound]:
        open_databases.add(database := connect())
        self.store.attach(database)
        return database, MemoryBound(database)

    @property
    def database(self) -> duckdb.DuckDBPyConnection:
        return self._opened[0]

    @property
    def memory(self) -> MemoryBound:
        return self._opened[1]

    @property
    def store(self) -> Store:
        return store_of(self.root)

    def query(
        self,
        sql: str,
        params: Params = None,
        *,
        run: str | None = None,
        rank: int | Collection[int] | None = None,
        inputs: Mapping[str, pa.Table] | None = None,
        library: Library | None = None,
        is_select: bool = False,
        fetch: Callable[[duckdb.DuckDBPyConnection, str, Params], pa.Table] | None = None,
    ) -> pa.Table:
        """Run `sql` as if the warehouse held only that run and rank(s), beside the `inputs`.

        `is_select` promises one SELECT that wants all those ranks, which can be planned faster,
        and whose result is kept as a summary.
        `fetch` runs it in another way, on a cursor that has the views.
        """
        library = library or Library(self.root)
        snapshot = self._snapshot(run, rank)
        asked = library.digest, sql, params, inputs
        summary = self._summary(snapshot, *asked) if is_select else None
        if summary and (result := summary.read()) is not None:
            return result
        database, uses = self.database, _uses(sql, library, inputs or ())
        needed = library.needed_by(uses)
        if not is_select:
            # It may do what must not be done twice, or set a limit of its own.
            self.memory.lift()
            self._is_as_opened &= _only_selects(database, sql)
        damaged: list[Damage] = []
        for _ in range(_ATTEMPTS):
            # Temporary views belong to one cursor, so threads do not disturb each other.
            with database.cursor() as cursor:
                try:
                    # Other SQL may filter for one rank or run of many, which must stay cheap.
                    is_whole = is_select or run is not None or len(snapshot) == 1
                    is_one_run = len({key.run for key in snapshot}) == 1
                    keeps = ("run", "rank") if is_whole else ("run",) * is_one_run
                    keeps = () if uses.describes else keeps
                    kept = self._kept_rows(needed[1], snapshot, library, keeps)
                    for name, table in kept.items():
                        cursor.register(name, table)
                    rest = library.without(kept).needed_by(uses)
                    self._create_views(cursor, snapshot, *rest, library, keeps, damaged)
                    for name, table in (inputs or {}).items():
                        cursor.register(name, table)
                    is_deep = is_select and len(needed[1]) >= _MANY_DEFINITIONS
                    get = fetch or (_fetch_deep if is_deep else _fetch)
                    result = self.memory.within(partial(get, cursor, sql, params))
                except duckdb.Error as error:
                    # A writer may have replaced or dropped a rank whose files were listed.
                    state, snapshot = snapshot, self._snapshot(run, rank)
                    if state != snapshot:
                        damaged = []
                        continue
                    sound = {
                        k: id_ for k, id_ in state.items() if k not in {d.key for d in damaged}
                    }
                    if not (found := damage.behind(error, self.store, sound, needed[0])):
                        if damaged and isinstance(error, duckdb.FatalException):
                            raise TracewhError(damaged[0].line(self.root)) from error
                        raise _failure(cursor, error, library, uses) from error
                    damaged += found
                    continue
            state = snapshot
            if "ranks" in needed[0]:
                # A commit keeps its path when replaced, so it may be newer than the data read.
                snapshot = self._snapshot(run, rank)
            if state.items() <= snapshot.items():
                if is_select and (summary := self._summary(state, *asked)):
                    summary.write(result, needed[1])
                return result
            if len(needed[0]) == 1:
                return result
        raise TracewhError("The warehouse kept changing during the query. Try again.")

    def _snapshot(
        self, run: str | None, rank: int | Collection[int] | None
    ) -> dict[layout.RankKey, str]:
        if isinstance(rank, Collection):
            return {key: id_ for one in rank for key, id_ in self._snapshot(run, one).items()}
        stored = self.store.snapshot(run, rank)
        return {key: id_ for key, id_ in stored.items() if key not in self._hidden}

    def _summary(self, snapshot: dict[layout.RankKey, str], *asked: object) -> Summary | None:
        if not self._is_as_opened:
            return None
        return summary_of(self.root, snapshot, self._events_where, *asked)

    @contextmanager
    def pinned(
        self,
        snapshot: dict[layout.RankKey, str],
        library: Library,
        stand_ins: Mapping[str, list[str]] | None = None,
        *,
        is_select: bool = False,
    ) -> Iterator[Query]:
        """Give a function that runs queries on these very files, creating each view only once.

        The views in `stand_ins` are not computed, but read from the files given, one per rank.
        """
        library = library.without(stand_ins or ())
        created: set[str | Definition] = set()

        def query(sql: str, params: Params = None) -> pa.Table:
            summary = self._summary(snapshot, library.digest, sql, params) if is_select else None
            if summary and (result := summary.read()) is not None:
                return result
            uses = _uses(sql, library)
            table_names, behind = library.needed_by(uses)
            table_names = [name for name in table_names if name not in created]
            definitions = [each for each in behind if each not in created]
            created.update(table_names, definitions)
            try:
                self._create_views(cursor, snapshot, table_names, definitions, library)
                result = self.memory.within(partial(_fetch, cursor, sql, params))
            except duckdb.Error as error:
                if not snapshot.items() <= self.store.snapshot().items():
                    raise TracewhError("The run was replaced or dropped meanwhile.") from error
                for each in damage.behind(error, self.store, snapshot, TABLES)[:1]:
                    raise TracewhError(each.line(self.root)) from error
                raise _failure(cursor, error, library, uses) from error
            if summary:
                summary.write(result, behind)
            return result

        with self.database.cursor() as cursor:
            for view, paths in (stand_ins or {}).items():
                select = tables.over_parts(tables.listed(paths))
                cursor.execute(tables.lazy_view(view, select, temporary=True))
            yield query

    def _create_views(
        self,
        cursor: duckdb.DuckDBPyConnection,
        snapshot: dict[layout.RankKey, str],
        table_names: list[str],
        definitions: list[Definition],
        library: Library,
        keeps: Collection[str] = ("run", "rank"),
        damaged: Collection[Damage] = (),
    ) -> None:
        """`keeps` has the scopes of the views to keep."""
        for table in table_names:
            if table == tables.TAGS_TABLE:
                cursor.register(table, tags.as_table(self.store, {key.run for key in snapshot}))
                continue
            # Without its commit, none of a rank's files can be trusted.
            lost = {each.key: each for each in damaged if each.table in (table, "ranks")}
            paths = [
                f"{self.root}/{key.commit if table == 'ranks' else key.data_file(table, ingest_id)}"
                for key, ingest_id in snapshot.items()
                if key not in lost
            ]
            select = tables.over_files(table, self.root, tables.listed(paths) if paths else None)
            if "rank" in keeps:
                scans = sum(table in each.uses.relations for each in definitions)
                select = self._merger.quickest(cursor, select, snapshot, max(scans, 1))
            select = " UNION ALL ".join(
                [select, *damage.in_place_of(table, lost.values(), self.root)]
            )
            if table == "events" and self._events_where:
                select = f"FROM ({select}) WHERE {self._events_where}"
            cursor.execute(tables.lazy_view(table, select, temporary=True))
        one = _one_of(snapshot)
        # The others are there already, as rows that were kept.
        due = library.without(library.definitions.keys() - {each.name for each in definitions})
        for each in definitions:
            try:
                flat = "rank" not in keeps and flattening.create(
                    each, due, self.root, temporary=True
                )
                cursor.execute(flat or each.create(temporary=True, one=one))
                if self.memory.is_tight and "large" in each.tags and each.scope in keeps:
                    self._set_down(cursor, each.name)
                elif _is_kept(each, keeps):
                    self._keep(cursor, each, snapshot, library)
            except duckdb.Error as error:
                if each.is_builtin or isinstance(error, duckdb.IOException):
                    raise
                raise _blame(each, error, library) from error

    def _set_down(self, cursor: duckdb.DuckDBPyConnection, view: str) -> int:
        """Make it a table, which can be spilled, and whose sorts end before the next begin.

        Return its number of rows.
        """
        create = partial(cursor.execute, f"CREATE TEMP TABLE {_table_of(view)} AS FROM {view}")
        [(rows,)] = self.memory.within(create).fetchall()
        cursor.execute(f"CREATE OR REPLACE TEMP VIEW {view} AS FROM {_table_of(view)}")
        return int(rows)

    def _kept(self, snapshot: Iterable[layout.RankKey]) -> dict[tuple[str, str | None], _Kept]:
        return self._kept_of(frozenset(key.run for key in snapshot))

    def _kept_rows(
        self,
        views: Iterable[Definition],
        snapshot: dict[layout.RankKey, str],
        library: Library,
        keeps: Collection[str] = ("run", "rank"),
    ) -> dict[str, pa.Table]:
        """Return the rows of those that were kept, if data and SQL have stayed the same."""
        found, one, all_kept = {}, _one_of(snapshot), self._kept(snapshot)
        for view in views:
            if not _is_kept(view, keeps):
                continue
            behind = library.behind(view.name)[1]
            kept, of_run = all_kept.get((view.name, one)), all_kept.get((view.name, "run"))
            if kept and (kept.snapshot, kept.behind) == (snapshot, behind):
                found[view.name] = kept.rows
            elif (
                one == view.scope == "rank"
                and of_run
                and of_run.behind == behind
                and snapshot.items() <= of_run.snapshot.items()
            ):
                [key] = snapshot
                with self.database.cursor() as cursor:
                    rows = cursor.from_arrow(of_run.rows).filter(f"rank = {key.rank}")
                    found[view.name] = rows.to_arrow_table()
        return found

    def _keep(
        self,
        cursor: duckdb.DuckDBPyConnection,
        view: Definition,
        snapshot: dict[layout.RankKey, str],
        library: Library,
    ) -> None:
        """Stand a costly view's rows in for it. If they are many, do so only for this query."""
        if (rows := self._kept_rows([view], snapshot, library).get(view.name)) is None:
            count, table = self._set_down(cursor, view.name), cursor.table(_table_of(view.name))
            if count * len(table.columns) > MAX_KEPT_VALUES:
                return
            rows, behind = table.to_arrow_table(), library.behind(view.name)[1]
            self._kept(snapshot)[view.name, _one_of(snapshot)] = _Kept(snapshot, behind, rows)
        cursor.execute(f"DROP VIEW {view.name}; DROP TABLE IF EXISTS {_table_of(view.name)}")
        cursor.register(view.name, rows)


def _table_of(view: str) -> str:
    return f"_rows_of{view}"


def _is_kept(view: Definition, scopes: Collection[str]) -> bool:
    return view.is_builtin and "keep" in view.tags and view.scope in scopes


def _one_of(snapshot: Collection[layout.RankKey]) -> str | None:
    """Say whether these are one `rank` or one `run`."""
    runs = {key.run for key in snapshot}
    return "rank" if len(snapshot) == 1 else "run" if len(runs) == 1 else None


def _fetch(cursor: duckdb.DuckDBPyConnection, sql: str, params: Params) -> pa.Table:
    relation = cursor.sql(sql, params=params)
    return pa.table({}) if relation is None else relation.to_arrow_table()


def _fetch_deep(cursor: duckdb.DuckDBPyConnection, select: str, params: Params) -> pa.Table:
    """A relation binds its query twice. Over many views, that costs more than copying its rows."""
    cursor.execute(f"CREATE OR REPLACE TEMP TABLE _fetched AS\n{select}", params)
    return _fetch(cursor, "FROM _fetched", None)


def _only_selects(database: duckdb.DuckDBPyConnection, sql: str) -> bool:
    with suppress(duckdb.Error), database.cursor() as cursor:
        kinds = {statement.type for statement in cursor.extract_statements(sql)}
        return kinds <= {duckdb.StatementType.SELECT}
    return False


def _uses(sql: str, library: Library, inputs: Collection[str] = ()) -> Uses:
    try:
        uses = uses_of(sql)
    except Unparsable:
        uses = guess_uses(sql)
        # A guess is no reason to refuse the statement.
        inputs = [*inputs, *(name for kind, name in library.refused if kind == "view")]
    if any(name.startswith(_LISTINGS) for name in uses.relations | uses.functions):
        everything = {*TABLES, *library.definitions}
        return Uses(everything.difference(inputs), everything, describes=True)
    return replace(uses, relations=uses.relations.difference(inputs))


def _failure(
    cursor: duckdb.DuckDBPyConnection, error: duckdb.Error, library: Library, uses: Uses
) -> TracewhError:
    if line := damage.raised(error):
        return TracewhError(line)
    # DuckDB keeps only the text of what a file system raises.
    if raised := re.search(r"\b(?:StoreError|Denied|Conflict|FileNotFoundError): (.*)", str(error)):
        return StoreError(raised[1])
    # Views are bound only inside the query, whose error does not say which one is at fault.
    for each in library.needed_by(uses)[1]:
        if each.kind == "view" and not each.is_builtin:
            try:
                cursor.sql(f"FROM {tables.identifier(each.name)}")
            except duckdb.Error as own_error:
                if str(own_error).split("\n")[0] == str(error).split("\n")[0]:
                    return _blame(each, error, library)
    return TracewhError(messages.explain(error, library, uses.relations))


def _blame(own: Definition, error: duckdb.Error, library: Library) -> TracewhError:
    return TracewhError(f"{own.path}: {messages.explain(error, library, own.uses.relations)}")
