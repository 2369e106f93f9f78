"""Select a window's events, and the edges that are joins, in SQL."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from tracewh.analysis.graph.window import Query
from tracewh.formats.arrays import Ints, Mask, lookup, single, to_ints
from tracewh.loading.nesting import NONE


class Rows:
    """A query's result as integer arrays, in which MISSING stands for NULL."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self.name = single(table["name"]).dictionary_encode()

    def __len__(self) -> int:
        return int(self._table.num_rows)

    def __getitem__(self, column: str) -> Ints:
        return to_ints(self._table[column])

    def text(self, column: str) -> pa.Array:
        return single(self._table[column]).dictionary_encode()

    def named(self, test: Callable[[str], Any]) -> Mask:
        return np.asarray(lookup(self.name, lambda name: bool(test(name or ""))) == 1)


def _overlapping(span: tuple[int, int] | None) -> str:
    return f"ts_ns <= {span[1]} AND ts_ns + dur_ns >= {span[0]}" if span else "true"


def host_events(query: Query, span: tuple[int, int] | None) -> pa.Table:
    return query(
        f"""SELECT event_id, name, pid, tid, ts_ns, dur_ns, (kind = 'runtime')::TINYINT AS is_call,
            (marks_step IS NOT NULL)::TINYINT AS is_step
        FROM events WHERE {_overlapping(span)} AND tree_index IS NOT NULL"""
    )


def device_events(query: Query, span: tuple[int, int] | None) -> Rows:
    """Earlier work that is still queued at the span's start overlaps it, so it is included."""
    return Rows(
        query(
            f"""WITH work AS MATERIALIZED (FROM gpu_events WHERE {_overlapping(span)}),
            calls AS (
                SELECT event_id AS launch_id, ts_ns AS launch_ns FROM events
                WHERE event_id IN (SELECT launch_id FROM work)
            )
            SELECT event_id, name, device, stream, ts_ns, dur_ns, launch_id, launch_ns,
                (class = 'communication')::TINYINT AS communicates,
                (kind = 'memcpy')::TINYINT AS is_copy
            FROM work LEFT JOIN calls USING (launch_id)
            ORDER BY device, stream, ts_ns, dur_ns, event_id"""
        )
    )


def sync_records(query: Query, since_ns: int, until_ns: int) -> Rows | None:
    """Return each record with its call's start, and that of the call that recorded its event."""
    records = f"FROM events WHERE kind = 'sync' AND ts_ns BETWEEN {since_ns} AND {until_ns}"
    if not query(f"SELECT 1 {records} LIMIT 1").num_rows:
        return None
    return Rows(
        query(
            f"""WITH records AS MATERIALIZED (
                SELECT launch_id, device, stream,
                    try_cast(args->>'wait_on_stream' AS BIGINT) AS source_stream,
                    try_cast(args->>'wait_on_cuda_event_record_corr_id' AS BIGINT) AS recorded_by
                FROM ({records}) LEFT JOIN args USING (event_id)
            ),
            recordings AS (
                SELECT correlation AS recorded_by, min(ts_ns) AS recorded_ns FROM events
                WHERE kind = 'runtime' AND correlation IN (SELECT recorded_by FROM records)
                GROUP BY correlation
            )
            SELECT records.launch_id, name, ts_ns AS call_ns, records.device, records.stream,
                source_stream, recorded_ns
            FROM records
            JOIN events ON events.event_id = records.launch_id AND events.ts_ns IS NOT NULL
            LEFT JOIN recordings USING (recorded_by)"""
        )
    )


def places(ids: Ints, wanted: Ints) -> Ints:
    """Return where each wanted id stands among `ids`, or NONE."""
    if not len(ids):
        return np.full(len(wanted), NONE)
    order = np.argsort(ids)
    found = order.take(np.searchsorted(ids, wanted, sorter=order), mode="clip")
    return np.where(ids.take(found) == wanted, found, NONE)
