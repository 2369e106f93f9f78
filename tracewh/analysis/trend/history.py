"""The runs in the order recorded, with each change of level and its cause."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from statistics import median

import pyarrow as pa
import pyarrow.compute as pc

from tracewh.analysis.trend.levels import changes
from tracewh.errors import TracewhError, listing
from tracewh.loading.names import short_name
from tracewh.query.library import Library
from tracewh.query.parsing import uses_of
from tracewh.query.run import Row
from tracewh.query.session import Session
from tracewh.query.summaries import summary_of
from tracewh.query.texts import query_text
from tracewh.storage import tags as stored_tags
from tracewh.storage.layout import RankKey

SCHEMA = pa.schema(
    {"run": pa.string(), "start_ns": pa.int64(), "ranks": pa.int64(), "device": pa.string()}
    | {"steps": pa.int64(), "step_ns": pa.int64(), "changed": pa.bool_()}
    | {"change_pct": pa.float64(), "cause": pa.string()}
)
# So many runs on each side of a change tell its cause, which must explain this much of it.
_COMPARED, _EXPLAINS = 3, 0.4
# Time by category and name, in which a host's op has no category.
_Work = dict[tuple[str | None, str | None], float]


def trend(session: Session, tags: Mapping[str, str]) -> pa.Table:
    snapshot = session.store.snapshot()
    runs = _tagged(session, {key.run for key in snapshot}, tags)
    rows = _summaries(session, snapshot, runs)
    rows.sort(key=lambda row: (row["start_ns"] or 0, row["run"]))
    timed = [row for row in rows if row["step_ns"]]
    bounds = [0, *changes([row["step_ns"] for row in timed]), len(timed)]
    pairs = list(pairwise(timed[start:end] for start, end in pairwise(bounds)))
    compared = [row for old, new in pairs for row in (*old[-_COMPARED:], *new[:_COMPARED])]
    work = _work(_only(session, snapshot, {row["run"] for row in compared}), compared)
    for old, new in pairs:
        before, after = (median(row["step_ns"] for row in level) for level in (old, new))
        cause = _cause(old[-_COMPARED:], new[:_COMPARED], after - before, work)
        new[0] |= {"changed": True, "change_pct": 100 * (after / before - 1), "cause": cause}
    return pa.Table.from_pylist([{"changed": False} | row for row in rows], SCHEMA)


def _tagged(session: Session, runs: set[str], wanted: Mapping[str, str]) -> set[str]:
    if not wanted:
        return runs
    rows = stored_tags.as_table(session.store, runs).to_pylist()
    held = {(row["run"], row["key"]): row["value"] for row in rows}
    found = {run for run in runs if all(held.get((run, k), "") == v for k, v in wanted.items())}
    if not found:
        known = sorted({f"{row['key']}={row['value']}" for row in rows if row["key"] in wanted})
        asked = " and ".join(map("=".join, wanted.items()))
        hint = f"There are: {listing(known)}." if known else "`tracewh show run_tags` lists them."
        raise TracewhError(f"No run has the tag {asked}. {hint}")
    return found


def _only(session: Session, snapshot: Collection[RankKey], runs: Collection[str]) -> Session:
    return Session(session.root, hidden={key for key in snapshot if key.run not in runs})


def _summaries(session: Session, snapshot: dict[RankKey, str], runs: set[str]) -> list[Row]:
    """Each run's is kept, so that a new run costs only itself. The others share one query."""
    library, text = Library(session.root).with_builtin("run_summary"), query_text("trend/runs")
    ranks: dict[str, dict[RankKey, str]] = defaultdict(dict)
    for key, ingest_id in snapshot.items():
        ranks[key.run][key] = ingest_id
    digest = library.digest
    places = {run: summary_of(session.root, ranks[run], digest, text) for run in runs}
    tables = {run: place.read() if place else None for run, place in places.items()}
    if due := {run for run, table in tables.items() if table is None}:
        found = _only(session, snapshot, due).query(text, library=library, is_select=True)
        now, behind = session.store.snapshot(), library.needed_by(uses_of(text))[1]
        for run in due:
            tables[run] = found.filter(pc.field("run") == run)
            if (place := places[run]) and ranks[run].items() <= now.items():
                place.write(tables[run], behind)
    return [row for table in tables.values() if table for row in table.to_pylist()]


def _work(session: Session, rows: Sequence[Row]) -> dict[str, _Work]:
    work: dict[str, _Work] = defaultdict(dict)
    if rows:
        typical = pa.Table.from_pylist([{k: r[k] for k in ("run", "rank", "step")} for r in rows])
        found = session.query(query_text("trend/work"), inputs={"typical": typical}, is_select=True)
        for row in found.to_pylist():
            work[row["run"]][row["category"], row["name"]] = row["ns"]
            if row["category"]:
                total = work[row["run"]].get((row["category"], None), 0)
                work[row["run"]][row["category"], None] = total + row["ns"]
    return work


def _cause(old: list[Row], new: list[Row], change_ns: float, work: dict[str, _Work]) -> str | None:
    for key in ("device", "ranks"):
        if old[-1][key] != new[0][key]:
            return f"{key}: {old[-1][key] or 'none'} -> {new[0][key] or 'none'}"

    def part(key: tuple[str | None, str | None]) -> float:
        """How much of the change is this one's."""
        before, after = (median(work[r["run"]].get(key, 0) for r in runs) for runs in (old, new))
        return (after - before) / change_ns if change_ns else 0

    def largest(keys: list[tuple[str | None, str | None]], least: float) -> str | None:
        key = max(sorted(keys, key=str), key=part, default=None)
        return key[1] or key[0] if key and part(key) >= least else None

    keys = {key for row in (*old, *new) for key in work[row["run"]]}
    if category := largest([key for key in keys if key[0] and not key[1]], _EXPLAINS):
        kernels = [key for key in keys if key[0] == category and key[1]]
        kernel = largest(kernels, part((category, None)) / 2)
        return f"{category}: {short_name(kernel)}" if kernel else category
    op = largest([key for key in keys if not key[0]], _EXPLAINS)
    return f"host: {op}" if op else None
