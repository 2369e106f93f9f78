"""Write ranks of a warehouse as one Chrome JSON trace, a range of entries at a time."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

from tracewh.errors import TracewhError
from tracewh.formats.lanes import LANE
from tracewh.output.files import writing
from tracewh.output.perfetto.lanes import moved
from tracewh.query.run import Row, Run
from tracewh.query.texts import query_text
from tracewh.storage.layout import StrPath

ENTRIES_AT_ONCE = 120_000
_DAY_NS = 86_400 * 10**9
# See stored.sql.
_PLAIN_IDS = 2**40
# Viewers read times as doubles, which from here on blur their nanoseconds.
_EXACT_NS = 2**53

_TEXT, _INT = pa.string(), pa.int64()
_CHANGES = {"rank": _INT, "event_id": _INT, "ts_ns": _INT, "dur_ns": _INT, "args": _TEXT}
_ADDED = dict.fromkeys(("ph", "cat", "name", "pid", "tid", "id", "s", "bp", "args"), _TEXT)
_ADDED |= dict.fromkeys(("rank", "slice_id", "ts_ns", "dur_ns"), _INT)
_NEW_PIDS = {"rank": _INT, "pid": _TEXT, "new_pid": _TEXT}
# Python's frames may begin before any event.
_FACTS = """
SELECT rank, stated_rank, entries, least(start_ns, first_ns) AS start_ns, base_time_ns, header
FROM ranks LEFT JOIN (SELECT rank, min(ts_ns) AS first_ns FROM frames GROUP BY rank) USING (rank)
"""
_NEW = """WITH entries AS (
    SELECT * REPLACE (ts_ns - {base_ns} AS ts_ns), NULL::VARCHAR AS extra FROM added
)"""


@dataclass(frozen=True)
class Content:
    """What to write. Times in `changes` and `added` are on the aligned clock.

    In a trace of one rank, those two need no `rank`.
    """

    # The ranks in order, each with what is subtracted from its stored times.
    offsets_ns: Mapping[int, int]
    # SQL conditions on the tables so named. They can read `changes`, `clocks` and the `inputs`.
    events: str = "true"
    flows: str = "true"
    frames: str = "true"
    inputs: Mapping[str, pa.Table] = field(default_factory=dict)
    # One row per `rank` and `event_id`, with any of `ts_ns`, `dur_ns` and `args`, a JSON object to
    # merge into the entry's own. NULL changes nothing.
    changes: pa.Table | None = None
    # More entries, with a `rank` and any of `ph`, `cat`, `name`, `pid`, `tid`, `ts_ns`, `dur_ns`,
    # `id`, `s`, `bp` and `args`. A `pid` is one of the rank's own. An `id` is written as it is, so
    # that a flow can cross ranks: see `first_free_id`. A flow's end names its event as `slice_id`.
    added: pa.Table | None = None


def write_trace(file: StrPath, run: Run, content: Content) -> None:
    """Write the ranks in turn, each in the order of its file. A name in `.gz` is gzipped."""
    facts = _facts(run, list(content.offsets_ns))
    base_ns = _base_ns(content.offsets_ns, facts)
    # On a clock that starts with the trace, 0 is a time like any other.
    zero_is_lost = base_ns > 0 or all((rank["start_ns"] or 0) > _DAY_NS for rank in facts)
    pids = count(1)
    with ExitStack() as stack:
        out = stack.enter_context(writing(file, run))
        if os.fspath(file).endswith(".gz"):
            out = stack.enter_context(igzip.IGzipFile("", "wb", 1, out, mtime=0))  # type: ignore
        write = out.write
        write(_opening(facts, base_ns))
        # Each entry comes with the comma before it, which the first must lose.
        skip = 1
        for group in _groups(facts):
            writer = _Writer(run, content, group, base_ns, zero_is_lost)
            if len(facts) > 1:
                writer.set_apart(pids)
            for text in writer.texts():
                write(text[skip:])
                skip = 0
        write(b"\n]}\n")


def clocks(offsets_ns: Mapping[int, int]) -> pa.Table:
    """Return each `rank` with its `offset_ns`, and its `place` among those that are written."""
    columns = {"rank": list(offsets_ns), "offset_ns": list(offsets_ns.values())}
    return pa.table(columns | {"place": list(range(len(offsets_ns)))})


def first_free_id(run: Run, ranks: Sequence[int]) -> int:
    """Return the first of the ids that no flow has in a trace of these ranks."""
    if len(ranks) > 1:
        return 2 * _PLAIN_IDS * len(ranks)
    # Above the limit, a viewer that holds ids in doubles would confuse neighbours.
    ids = f"SELECT coalesce(try_cast(flow_id AS BIGINT), {2 * _PLAIN_IDS}) AS id FROM flows"
    highest = run.of_rank(ranks[0]).query(f"SELECT max(id) FROM ({ids}) WHERE id <= {2**52}")
    return max(int(highest[0][0].as_py() or 0), 0) + 1


def _groups(facts: list[Row]) -> Iterator[list[Row]]:
    """Small ranks share their queries, which take longer to plan than to run."""
    group: list[Row] = []
    for rank in facts:
        if group and sum(each["entries"] for each in (*group, rank)) > ENTRIES_AT_ONCE:
            yield group
            group = []
        group.append(rank)
    yield group


class _Writer:
    def __init__(
        self, run: Run, content: Content, facts: list[Row], base_ns: int, zero_is_lost: bool
    ) -> None:
        self._run, self._facts = run, facts
        self._ranks = [rank["rank"] for rank in facts]
        is_own = pc.field("rank").isin(self._ranks)
        changes = self._with_rank(content.changes, _CHANGES)
        self._inputs = {
            **{name: table.filter(is_own) for name, table in content.inputs.items()},
            "clocks": clocks(content.offsets_ns).filter(is_own),
            "changes": changes.filter(is_own),
            "added": self._with_rank(content.added, _ADDED).filter(is_own),
            "new_pids": _with_columns(None, _NEW_PIDS),
        }
        self._add([label for rank in facts for label in _thread_names(rank)])
        # A cut could part a `B` from its `E`, and a new time would move only one of them.
        is_retimed = any(changes[time].null_count < len(changes) for time in ("ts_ns", "dur_ns"))
        joins_pairs = is_retimed or content.events != "true"
        self._terms: dict[str, object] = {
            "events": f"({content.events})" + " AND ph IS DISTINCT FROM 'E'" * joins_pairs,
            "flows": content.flows,
            "frames": content.frames,
            "joins_pairs": joins_pairs,
            "places": len(content.offsets_ns),
            "plain_ids": _PLAIN_IDS,
            "base_ns": base_ns,
            "lost": "0" if zero_is_lost else "NULL",
        }

    def _with_rank(self, table: pa.Table | None, types: Mapping[str, pa.DataType]) -> pa.Table:
        if table is not None and "rank" not in table.column_names:
            [only] = self._ranks
            table = table.append_column("rank", pa.repeat(only, len(table)))
        return _with_columns(table, types)

    def _add(self, entries: list[Row]) -> None:
        known = self._inputs["added"]
        self._inputs["added"] = pa.concat_tables(
            [pa.Table.from_pylist(entries, known.schema), known]
        )

    def set_apart(self, pids: Iterator[int]) -> None:
        """Give each rank pids that no other has, and name its processes after it."""
        text = query_text("export/processes").format_map(self._terms)
        processes, labels = self._fetch(text).to_pylist(), []
        for process in processes:
            process["new_pid"] = str(pid := next(pids))
            name = f"rank {process['rank']}: {process['name'] or 'process'} ({process['pid']})"
            for key, value in (("name", name), ("sort_index", pid)):
                label = {"ph": "M", "name": f"process_{key}", "args": json.dumps({key: value})}
                labels.append(process | label | {"tid": "0"})
        self._add(labels)
        self._inputs["new_pids"] = pa.Table.from_pylist(processes, pa.schema(_NEW_PIDS))
        self._terms["events"] = (
            f"{self._terms['events']} AND (kind != 'metadata' "
            "OR coalesce(name, '') NOT IN ('process_name', 'process_sort_index'))"
        )

    def texts(self) -> Iterator[memoryview]:
        stored = partial(query_text("export/stored").format, **self._terms)
        self._inputs["turns"] = self._fetch(query_text("export/turns"))
        slices = self._fetch(stored(in_range="true") + query_text("export/tracks"))
        self._inputs["moved"] = moved(slices)
        del slices
        for first in range(0, max(rank["entries"] for rank in self._facts), ENTRIES_AT_ONCE):
            in_range = f"event_id BETWEEN {first} AND {first + ENTRIES_AT_ONCE - 1}"
            yield from self._as_text(stored(in_range=in_range))
        added = self._inputs["added"]
        for first in range(0, len(added), ENTRIES_AT_ONCE):
            some = added.slice(first, ENTRIES_AT_ONCE)
            # Below 0, so that none is taken for a stored entry.
            some = some.append_column("event_id", pa.array(np.arange(-len(some), 0)))
            yield from self._as_text(_NEW.format_map(self._terms), added=some)

    def _as_text(self, entries: str, **inputs: pa.Table) -> Iterator[memoryview]:
        table = self._fetch(f"{entries}\n{query_text('export/texts').format(lane=LANE)}", **inputs)
        for chunk in table["text"].cast(pa.large_string()).chunks:
            if len(chunk):
                # Arrow keeps strings end to end, so their buffer is the file's text already.
                _, offsets, data = chunk.buffers()
                bounds = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset)
                yield memoryview(data)[bounds[0] : bounds[-1]]

    def _fetch(self, sql: str, **inputs: pa.Table) -> pa.Table:
        return self._run.query(sql, inputs=self._inputs | inputs, ranks=self._ranks)


def _thread_names(rank: Row) -> Iterator[Row]:
    """An XSpace names its lines in the header, and has no entries for that."""
    match json.loads(rank["header"] or "{}"):
        case {"xspace": {"planes": [*planes]}}:
            yield from (row | {"rank": rank["rank"]} for plane in planes for row in _lines(plane))


def _lines(plane: object) -> Iterator[Row]:
    match plane:
        case {"name": str(pid), "lines": dict(lines)}:
            for tid, name in lines.items():
                args = json.dumps({"name": name})
                yield {"ph": "M", "name": "thread_name", "pid": pid, "tid": tid, "args": args}


def _with_columns(table: pa.Table | None, types: Mapping[str, pa.DataType]) -> pa.Table:
    table = pa.table({}) if table is None else table
    return pa.table(
        {
            name: table[name].cast(kind)
            if name in table.column_names
            else pa.nulls(len(table), kind)
            for name, kind in types.items()
        }
    )


def _facts(run: Run, ranks: Sequence[int]) -> list[Row]:
    by_rank = {row["rank"]: row for row in run.query(_FACTS, ranks=ranks).to_pylist()}
    for rank in set(ranks) - by_rank.keys():
        raise TracewhError(f"The warehouse has no rank {rank} of {run.name}. Ingest it again.")
    return [by_rank[rank] for rank in ranks]


def _base_ns(offsets_ns: Mapping[int, int], facts: list[Row]) -> int:
    base_ns = min(rank["base_time_ns"] or 0 for rank in facts)
    timed = [rank for rank in facts if rank["start_ns"] is not None]
    # No time may come to the base or below it, where viewers drop the entry.
    latest_ns = min((r["start_ns"] - offsets_ns[r["rank"]] - 1000 for r in timed), default=base_ns)
    if latest_ns - base_ns > _EXACT_NS:
        return int(latest_ns // 10**9 * 10**9)
    return int(min(base_ns, max(latest_ns, 0)))


def _opening(facts: list[Row], base_ns: int) -> bytes:
    header = json.loads(facts[0]["header"] or "{}")
    if len(facts) > 1:
        # The rest describes one rank, and would be wrong for the others.
        header = {key: header[key] for key in ("schemaVersion", "displayTimeUnit") if key in header}
    elif facts[0]["rank"] != (facts[0]["stated_rank"] or 0):
        # The rank came from the name of a file, which the new one need not share.
        info = header.get("distributedInfo")
        info = info if isinstance(info, dict) else {}
        header["distributedInfo"] = info | {"rank": facts[0]["rank"]}
    if base_ns or facts[0]["base_time_ns"]:
        header["baseTimeNanoseconds"] = base_ns
    header.pop("traceEvents", None)
    return json.dumps(header | {"traceEvents": []}).removesuffix("]}").encode()
