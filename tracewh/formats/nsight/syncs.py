"""Say what each sync record waited for. Its own type and device are often wrong."""

import pyarrow as pa
import pyarrow.compute as pc

from tracewh.formats.engine import run_query

# The calls that leave a record.
_SYNC_CALLS = r"Synchronize|WaitEvent|EventQuery"
# `input` holds the rows of four tables, which `part` tells apart.
_DESCRIBED = """
WITH syncs AS (
    SELECT * REPLACE (nullif(stream, 4294967295) AS stream, nullif(event, 4294967295) AS event)
    FROM input WHERE part = 'sync'
),
calls AS (SELECT correlation, min(name) AS name FROM input WHERE part = 'call' GROUP BY ALL),
contexts AS (SELECT context, min(device) AS device FROM input WHERE part = 'context' GROUP BY ALL),
marks AS (FROM input WHERE part = 'mark')
SELECT
    syncs.start, syncs."end", syncs.correlation,
    coalesce(contexts.device, syncs.device, 0) AS device, coalesce(syncs.stream, -1) AS stream,
    CASE
        WHEN calls.name LIKE '%WaitEvent%' THEN 'Stream Wait Event'
        WHEN calls.name LIKE '%Event%' THEN 'Event Sync'
        WHEN calls.name LIKE '%Stream%' THEN 'Stream Sync'
        WHEN calls.name IS NOT NULL THEN 'Context Sync'
        ELSE 'Sync'
    END AS name,
    -- The latest record of an event is not the one meant if that one was lost.
    CASE WHEN coalesce(nullif(syncs.serial, 0) = nullif(marks.serial, 0), true)
        THEN marks.correlation END AS recorded_by,
    CASE WHEN recorded_by IS NOT NULL THEN marks.stream END AS source_stream
FROM syncs
LEFT JOIN calls ON calls.correlation = syncs.correlation
LEFT JOIN contexts ON contexts.context = syncs.context
ASOF LEFT JOIN marks ON marks.event = syncs.event AND syncs.correlation > marks.correlation
ORDER BY syncs.start, syncs.correlation
"""
_INTEGERS = ("start", "end", "correlation", "device", "stream", "context", "event", "serial")
_NO_ROWS = pa.schema(dict.fromkeys(_INTEGERS, pa.int64()) | {"name": pa.string()}).empty_table()


class Syncs:
    """Those of one process."""

    def __init__(self) -> None:
        self._parts: list[pa.Table] = []

    def _keep(self, part: str, rows: pa.RecordBatch | pa.Table) -> None:
        self._parts.append(pa.table(rows).append_column("part", pa.repeat(part, len(rows))))

    def add_calls(self, names: pa.Array, correlation: pa.Array) -> None:
        is_sync = pc.match_substring_regex(names.dictionary, _SYNC_CALLS).take(names.indices)
        calls = {"name": names.filter(is_sync).dictionary_decode()}
        self._keep("call", pa.table(calls | {"correlation": correlation.filter(is_sync)}))

    def add_work(self, rows: pa.RecordBatch) -> None:
        keys = ["context", "device"]
        self._keep("context", pa.table(rows).group_by(keys, use_threads=False).aggregate([]))

    def add_marks(self, rows: pa.RecordBatch) -> None:
        """A mark is where an event was recorded on a stream."""
        self._keep("mark", rows)

    def add_syncs(self, rows: pa.RecordBatch) -> None:
        self._keep("sync", rows)

    def described(self) -> list[pa.RecordBatch]:
        if not self._parts:
            return []
        rows = pa.concat_tables([_NO_ROWS, *self._parts], promote_options="default")
        self._parts = []
        return list(run_query(_DESCRIBED, rows).to_batches())
