"""Write ranks of a warehouse as one Chrome JSON trace, a range of entries at a time."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import pyarrow as pa
from isal import igzip

from tracewh.errors import TracewhError
from tracewh.output.files import writing
from tracewh.query.run import Row, Run
from tracewh.storage.layout import StrPath

ENTRIES_AT_ONCE = 120_000
_DAY_NS = 86_400 * 10**9
# Perfetto reads only numbers as flow ids, so those of merged ranks are interleaved. Ids below
# this keep their order, and others are hashed into as many more.
_PLAIN_IDS = 2**40

_TEXT, _INT = pa.string(), pa.int64()
_CHANGES = {"event_id": _INT, "ts_ns": _INT, "dur_ns": _INT, "args": _TEXT}
_ADDED = dict.fromkeys(("ph", "cat", "name", "pid", "tid", "id", "s", "bp", "args"), _TEXT)
_ADDED |= {"ts_ns": _INT, "dur_ns": _INT}

_STORED = """
WITH stored AS (
    SELECT event_id, ph, cat, name, pid, tid, ts_ns, dur_ns, id, s, args, extra
    FROM (FROM events WHERE {in_range} AND ({events}))
    LEFT JOIN (SELECT event_id, args FROM args WHERE {in_range}) USING (event_id)
    UNION ALL BY NAME
    SELECT event_id, ph, cat, name, pid, tid, ts_ns, flow_id AS id, bp, args, extra
    FROM flows WHERE {in_range} AND ({flows})
    UNION ALL BY NAME
    SELECT event_id, 'X' AS ph, 'python_function' AS cat, name, pid, tid, ts_ns, dur_ns, args, extra
    FROM frames WHERE {in_range} AND ({frames})
), entries AS (
    SELECT stored.* REPLACE (
        CASE WHEN {joins_pairs} AND ph = 'B' AND stored.dur_ns IS NOT NULL THEN 'X' ELSE ph END
            AS ph,
        {id} AS id,
        coalesce(
            coalesce(changed.ts_ns, stored.ts_ns - ({offset_ns})) - {base_ns},
            -- A time that could not be read is in `extra` as it was written.
            CASE WHEN ph != 'M' AND json_extract(extra, '$.ts') IS NULL THEN {lost} END
        ) AS ts_ns,
        CASE WHEN {joins_pairs} OR ph IS DISTINCT FROM 'B'
            THEN coalesce(changed.dur_ns, stored.dur_ns) END AS dur_ns,
        CASE WHEN changed.args IS NULL THEN stored.args
            ELSE json_merge_patch(coalesce(stored.args, '{{}}'), changed.args)::VARCHAR END AS args
    )
    FROM stored LEFT JOIN (FROM changes WHERE {in_range}) AS changed USING (event_id)
)"""

_NEW = """
WITH entries AS (
    SELECT * REPLACE (ts_ns - {base_ns} AS ts_ns), NULL::VARCHAR AS extra FROM added
)"""

_AS_TEXT = """
SELECT event_id, concat(',\n', _json_entry(
    ph, cat, name, coalesce(new_pid, pid), tid, ts_ns, dur_ns, id, s, bp, args, extra)) AS text
FROM entries LEFT JOIN new_pids USING (pid)
"""

_PROCESSES = """
WITH pids AS (
    SELECT pid FROM events WHERE ({events}) UNION SELECT pid FROM flows WHERE ({flows})
    UNION SELECT pid FROM frames WHERE ({frames}) UNION SELECT pid FROM added
), names AS (
    SELECT pid, arg_max(json_extract_string(args, '$.name'), event_id) AS name
    FROM events JOIN args USING (event_id)
    WHERE kind = 'metadata' AND name = 'process_name' GROUP BY pid
)
SELECT pid, name FROM pids LEFT JOIN names USING (pid)
WHERE pid IS NOT NULL ORDER BY try_cast(pid AS BIGINT), pid
"""


@dataclass(frozen=True)
class RankPart:
    """What to write of one rank. Times in `changes` and `added` are on the aligned clock."""

    rank: int
    # Subtracted from the stored times.
    offset_ns: int = 0
    # SQL conditions on the tables of these names. They can read `changes` and the `inputs`.
    events: str = "true"
    flows: str = "true"
    frames: str = "true"
    inputs: Mapping[str, pa.Table] = field(default_factory=dict)
    # One row per `event_id`, with any of `ts_ns`, `dur_ns` and `args`, a JSON object to merge into
    # the entry's own. NULL changes nothing.
    changes: pa.Table | None = None
    # More entries, with any of `ph`, `cat`, `name`, `pid`, `tid`, `ts_ns`, `dur_ns`, `id`, `s`,
    # `bp` and `args`. A `pid` is one of the rank's own. An `id` is written as it is, so that a flow
    # can cross ranks: see `first_free_id`.
    added: pa.Table | None = None


def write_trace(file: StrPath, run: Run, parts: Sequence[RankPart]) -> None:
    """Write the ranks in turn, each in the order of its file. A name in `.gz` is gzipped."""
    facts = _facts(run, parts)
    base_ns = _base_ns(parts, facts)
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
        for place, part in enumerate(parts):
            writer = _RankWriter(run, part, base_ns, zero_is_lost)
            if len(parts) > 1:
                writer.set_apart(place, len(parts), pids)
            for text in writer.texts(facts[place]["entries"]):
                write(text[skip:])
                skip = 0
        write(b"\n]}\n")


def first_free_id(run: Run, ranks: Sequence[int]) -> int:
    """Return the first of the ids that no flow has in a trace of these ranks."""
    if len(ranks) > 1:
        return 2 * _PLAIN_IDS * len(ranks)
    # Above the limit, a viewer that holds ids in doubles would confuse neighbours.
    ids = "SELECT try_cast(flow_id AS BIGINT) AS id FROM flows"
    highest = run.of_rank(ranks[0]).query(f"SELECT max(id) FROM ({ids}) WHERE id <= {2**52}")
    return max(int(highest[0][0].as_py() or 0), 0) + 1


class _RankWriter:
    def __init__(self, run: Run, part: RankPart, base_ns: int, zero_is_lost: bool) -> None:
        self._run, self._rank = run.of_rank(part.rank), part.rank
        changes = _with_columns(part.changes, _CHANGES)
        self._inputs = {
            **part.inputs,
            "changes": changes,
            "added": _with_columns(part.added, _ADDED),
            "new_pids": _with_columns(None, {"pid": _TEXT, "new_pid": _TEXT}),
        }
        # A cut could part a `B` from its `E`, and a new time would move only one of them.
        is_retimed = any(changes[time].null_count < len(changes) for time in ("ts_ns", "dur_ns"))
        joins_pairs = is_retimed or part.events != "true"
        self._terms: dict[str, object] = {
            "events": f"({part.events})" + " AND ph IS DISTINCT FROM 'E'" * joins_pairs,
            "flows": part.flows,
            "frames": part.frames,
            "joins_pairs": joins_pairs,
            "id": "id",
            "offset_ns": part.offset_ns,
            "base_ns": base_ns,
            "lost": "0" if zero_is_lost else "NULL",
        }

    def set_apart(self, place: int, places: int, pids: Iterator[int]) -> None:
        """Give the rank pids and ids that no other has, and name its processes after it."""
        processes = self._fetch(_PROCESSES.format_map(self._terms)).to_pylist()
        labels = []
        for process in processes:
            process["new_pid"] = str(pid := next(pids))
            name = f"rank {self._rank}: {process['name'] or 'process'} ({process['pid']})"
            for key, value in (("name", name), ("sort_index", pid)):
                label = {"ph": "M", "name": f"process_{key}", "args": json.dumps({key: value})}
                labels.append(label | {"pid": process["pid"], "tid": "0"})
        for name, rows in (("new_pids", processes), ("added", labels)):
            known = self._inputs[name]
            self._inputs[name] = pa.concat_tables([pa.Table.from_pylist(rows, known.schema), known])
        self._terms["events"] = (
            f"{self._terms['events']} AND (kind != 'metadata' "
            "OR coalesce(name, '') NOT IN ('process_name', 'process_sort_index'))"
        )
        self._terms["id"] = f"""(
            CASE WHEN try_cast(id AS BIGINT) BETWEEN 0 AND {_PLAIN_IDS - 1} THEN id::BIGINT
                WHEN id IS NOT NULL THEN {_PLAIN_IDS} + (hash(id) % {_PLAIN_IDS})::BIGINT
            END * {places} + {place})::VARCHAR"""

    def texts(self, entries: int) -> Iterator[memoryview]:
        for first in range(0, entries, ENTRIES_AT_ONCE):
            in_range = f"event_id BETWEEN {first} AND {first + ENTRIES_AT_ONCE - 1}"
            yield from self._as_text(_STORED.format(in_range=in_range, **self._terms))
        added = self._inputs["added"]
        for first in range(0, len(added), ENTRIES_AT_ONCE):
            some = added.slice(first, ENTRIES_AT_ONCE)
            some = some.append_column("event_id", pa.array(np.arange(len(some))))
            yield from self._as_text(_NEW.format_map(self._terms), added=some)

    def _as_text(self, entries: str, **inputs: pa.Table) -> Iterator[memoryview]:
        table = self._fetch(f"{entries}{_AS_TEXT} ORDER BY event_id", **inputs)
        for chunk in table["text"].cast(pa.large_string()).chunks:
            if len(chunk):
                # Arrow keeps strings end to end, so their buffer is the file's text already.
                _, offsets, data = chunk.buffers()
                bounds = np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset)
                yield memoryview(data)[bounds[0] : bounds[-1]]

    def _fetch(self, sql: str, **inputs: pa.Table) -> pa.Table:
        return self._run.query(sql, inputs=self._inputs | inputs)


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


def _facts(run: Run, parts: Sequence[RankPart]) -> list[Row]:
    rows = run.rows("SELECT rank, stated_rank, entries, start_ns, base_time_ns, header FROM ranks")
    by_rank = {row["rank"]: row for row in rows}
    for rank in {part.rank for part in parts} - by_rank.keys():
        raise TracewhError(f"The warehouse has no rank {rank} of {run.name}. Ingest it again.")
    return [by_rank[part.rank] for part in parts]


def _base_ns(parts: Sequence[RankPart], facts: list[Row]) -> int:
    bases = [rank["base_time_ns"] or 0 for rank in facts]
    # An offset must not take a time to the base or below it, where viewers drop the entry.
    bases += [
        max(0, rank["start_ns"] - part.offset_ns - 1000)
        for part, rank in zip(parts, facts, strict=True)
        if part.offset_ns and rank["start_ns"] is not None
    ]
    return int(min(bases))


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
