"""A run of a warehouse: what every analysis and every output works from."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from tracewh.errors import StoreError, TracewhError, listing, log, suggestion
from tracewh.query.library import Library
from tracewh.query.session import Params, Session
from tracewh.query.texts import query_text
from tracewh.storage.integrity import damaged_commits
from tracewh.storage.layout import RankKey, Root
from tracewh.storage.store import store_of

Row = dict[str, Any]


class TypicalStep(NamedTuple):
    """The recorded step with the median period. sql/steps/ defines it."""

    step: int
    rank: int
    step_ns: int
    # Its period on that rank.
    start_ns: int
    finish_ns: int
    # Its time on the host alone.
    host_ns: int
    source: str
    batch_type: str | None
    requests: int | None
    tokens: int | None
    # It is the median of so many steps.
    samples: int
    mean_ns: int


class Run:
    """A whole run, or one rank of it. Its queries see nothing else of the warehouse."""

    def __init__(self, session: Session, name: str, ranks: Sequence[int]) -> None:
        self.session, self.name, self.ranks = session, name, list(ranks)
        self.has_many_ranks = len(ranks) > 1
        self.only_rank = None if self.has_many_ranks else ranks[0]

    def of_rank(self, rank: int) -> "Run":
        return Run(self.session, self.name, [rank])

    def query(
        self,
        sql: str,
        params: Params = None,
        inputs: Mapping[str, pa.Table] | None = None,
        library: Library | None = None,
        ranks: Sequence[int] | None = None,
    ) -> pa.Table:
        return self.session.query(
            sql,
            params,
            run=self.name,
            rank=ranks or self.only_rank,
            inputs=inputs,
            library=library,
            is_select=True,
        )

    def rows(self, sql: str, params: Params = None) -> list[Row]:
        return list(self.query(sql, params).to_pylist())

    @cached_property
    def facts(self) -> Row:
        """Its row of `Warehouse.runs()`."""
        return dict(list_runs(self.session, self.name, self.only_rank).to_pylist()[0])

    @cached_property
    def profilers(self) -> set[str | None]:
        """Its values of `ranks.profiler`."""
        return {row["profiler"] for row in self.rows("SELECT DISTINCT profiler FROM ranks")}

    @cached_property
    def steps(self) -> list[Row]:
        """A row per step, with the mean over ranks."""
        return self.rows(query_text("run/steps")) if self.typical_step else []

    @cached_property
    def typical_steps(self) -> list[TypicalStep]:
        """One for each batch type, that which takes the most time first."""
        rows = self.rows(query_text("run/typical_steps")) if self.facts["steps"] else []
        return [TypicalStep(**row) for row in rows]

    @property
    def typical_step(self) -> TypicalStep | None:
        return next(iter(self.typical_steps), None)


def list_runs(session: Session, run: str | None = None, rank: int | None = None) -> pa.Table:
    # Without the warehouse's own SQL, whose macros could replace any function.
    return session.query(
        query_text("run/facts"), run=run, rank=rank, library=Library(), is_select=True
    )


def list_every_run(session: Session) -> pa.Table:
    """A run with a damaged file is listed too, with what its folders tell."""
    try:
        return list_runs(session)
    except StoreError:
        raise
    except TracewhError:
        pass
    schema = list_runs(Session(session.root, hidden=set(session.store.committed()))).schema
    rows = []
    for run in find_runs(session):
        try:
            rows.append(run.facts)
        except StoreError:
            raise
        except TracewhError as error:
            log.warning("%s", error)
            rows.append({"run": run.name, "ranks": len(run.ranks)})
    return pa.Table.from_pylist(rows, schema)


def sound_commits(root: Root, columns: Sequence[str]) -> list[Row]:
    """Return `run`, `rank` and these columns of `ranks`, less the ranks whose commit is damaged."""
    store = store_of(root)
    if not (keys := store.committed()):
        return []
    session = Session(root, hidden=damaged_commits(store, keys))
    text = f"SELECT run, rank, {', '.join(columns)} FROM ranks"
    return list(session.query(text, library=Library()).to_pylist())


def find_ranks(session: Session, run: object = None, rank: object = None) -> list[RankKey]:
    """Return the ranks that match. Asking for some that do not exist is an error."""
    name = None if run is None else str(run)
    if rank is not None and not str(rank).isdecimal():
        raise TracewhError(f"There is no rank {rank!r}: ranks are numbers from 0.")
    keys = session.store.committed(name, None if rank is None else int(str(rank)))
    if keys or (name is None and rank is None):
        return keys
    everything = session.store.committed()
    runs = sorted({key.run for key in everything})
    if name is not None and name not in runs:
        held = f"The runs are: {listing(runs)}." if runs else "The warehouse is empty."
        raise TracewhError(f"There is no run {name}.{suggestion(name, runs)} {held}")
    ranks = sorted({key.rank for key in everything if name in (None, key.run)})
    raise TracewhError(f"There is no rank {rank}. The ranks are: {listing(ranks)}.")


def find_runs(session: Session, run: object = None, rank: object = None) -> list[Run]:
    ranks: dict[str, list[int]] = {}
    for key in sorted(find_ranks(session, run, rank)):
        ranks.setdefault(key.run, []).append(key.rank)
    return [Run(session, name, own) for name, own in ranks.items()]


def find_run(session: Session, run: object = None, rank: object = None) -> Run:
    """Return the run, or that rank of it. Its name may be left out if there is only one."""
    runs = find_runs(session, run, rank)
    if not runs:
        raise TracewhError("The warehouse is empty. Add traces with `tracewh ingest`.")
    if len(runs) > 1:
        raise TracewhError(f"Choose a run (--run). The runs are: {listing(r.name for r in runs)}.")
    return runs[0]
