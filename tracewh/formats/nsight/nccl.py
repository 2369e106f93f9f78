"""Give NCCL's kernels the sizes that its own NVTX ranges record."""

import json

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.formats.arrays import MISSING, Ints, from_ints, single, text_of
from tracewh.formats.engine import run_query
from tracewh.formats.nsight.database import Database
from tracewh.formats.process import Args

_FIELDS = {"NCCL communicator ID": "group", "Message size [bytes]": "bytes", "No. of ranks": "size"}
# A payload starts with its domain, schema, size and a reserved word, each of 8 bytes.
_SCHEMA_AT, _FIELDS_AT = 8, 32
_WIDTHS = {5: 4, 6: 4, 15: 4, 16: 4, 17: 8, 18: 8, 22: 8}
_KERNEL = r"nccl\w*Kernel"
# A call launches its kernel itself, or else in the `ncclGroupEnd` that closes its outermost group.
_SIZED = """
WITH ranges AS (
    SELECT
        *, (name = 'ncclGroupStart')::INTEGER - (name = 'ncclGroupEnd')::INTEGER AS opens,
        sum(opens) OVER (PARTITION BY thread ORDER BY start) AS height
    FROM input WHERE name IS NOT NULL
),
nested AS (
    -- A recording can begin inside a group.
    SELECT *, height - least(min(height) OVER (PARTITION BY thread ORDER BY start), 0) AS depth
    FROM ranges
),
numbered AS (
    SELECT *, sum((depth - opens <= 0)::INTEGER) OVER (PARTITION BY thread ORDER BY start) AS unit
    FROM nested
),
groups AS (SELECT "group", max(size) AS size FROM ranges WHERE size > 0 GROUP BY ALL),
units AS (
    SELECT
        thread, unit, min(start) AS start, max("end") AS "end",
        list(DISTINCT name[5:]) FILTER (bytes IS NOT NULL) AS operations,
        min("group") FILTER (bytes IS NOT NULL) AS "group",
        count(DISTINCT "group") FILTER (bytes IS NOT NULL) AS groups,
        -- The two directions do not share a link.
        greatest(sum(bytes) FILTER (name = 'ncclRecv'), sum(bytes) FILTER (name <> 'ncclRecv'))
            AS bytes
    FROM numbered GROUP BY thread, unit
),
launched AS (
    SELECT calls.correlation, units.*, count(*) OVER (PARTITION BY units.thread, unit) AS kernels
    FROM (FROM input WHERE name IS NULL) AS calls
    ASOF JOIN units ON units.thread = calls.thread AND calls.start >= units.start
    WHERE calls.start < units."end"
)
SELECT
    correlation, size, "group",
    -- Sends with receives are for the op around them to name, as they may be an all-to-all.
    if(len(operations) = 1, operations[1], '') AS operation,
    -- These record one rank's share.
    try_cast(bytes * if(regexp_matches(operation, '(?i)gather|scatter|alltoall'), size, 1)
        AS BIGINT) AS bytes
FROM launched LEFT JOIN groups USING ("group")
WHERE kernels = 1 AND groups = 1
    AND (len(operations) = 1 OR list_sort(operations) = ['Recv', 'Send'])
ORDER BY correlation
"""
# The offset and width of each field, by schema.
Schemas = dict[int, dict[str, tuple[int, int]]]


def schemas_in(database: Database) -> Schemas:
    found: Schemas = {}
    rows = database.rows("NVTX_PAYLOAD_SCHEMA_ENTRIES", "schemaId name:text type offset")
    for schema, name, type_, offset in rows:
        if name in _FIELDS and type_ in _WIDTHS and 0 <= (offset or 0) < 1 << 16:
            found.setdefault(schema, {})[_FIELDS[name]] = offset or 0, _WIDTHS[type_]
    return found


class Collectives:
    """Those of one process. Give it all ranges, then all calls, and then ask about kernels."""

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._parts: list[pa.Table] = []
        self._has_sizes = False
        self._sized: pa.Table | None = None

    def add_ranges(self, names: pa.Array, rows: pa.RecordBatch) -> None:
        """`rows` has `start`, `end`, `thread` and `payload`."""
        payload = rows["payload"].fill_null(b"")
        schema = _number(payload, _SCHEMA_AT, 8)
        fields = {field: np.full(len(rows), MISSING) for field in _FIELDS.values()}
        for known, places in self._schemas.items():
            if (own := schema == known).any():
                for field, (offset, width) in places.items():
                    fields[field][own] = _number(payload, _FIELDS_AT + offset, width)[own]
        self._has_sizes |= bool((fields["bytes"] != MISSING).any())
        columns = {field: from_ints(values, values != MISSING) for field, values in fields.items()}
        columns |= {key: rows[key] for key in ("start", "end", "thread")}
        is_nccl = pc.starts_with(names, "nccl")
        self._parts.append(pa.table(columns | {"name": names}).filter(is_nccl))

    def add_calls(self, names: pa.Array, rows: pa.RecordBatch) -> None:
        if self._has_sizes:
            is_launch = pc.match_substring(names.dictionary, "LaunchKernel").take(names.indices)
            calls = rows.select(["start", "thread", "correlation"]).filter(is_launch)
            self._parts.append(pa.table(calls))

    def args(self, names: pa.Array, correlation: pa.Array) -> Args:
        """Return the args that PyTorch's profiler would give these kernels."""
        if not self._has_sizes:
            return {}
        if self._sized is None:
            none = pa.table({"correlation": pa.array([], pa.int64())})
            rows = pa.concat_tables([none, *self._parts], promote_options="default")
            self._sized, self._parts = run_query(_SIZED, rows), []
        is_nccl = pc.match_substring_regex(names.dictionary, _KERNEL).take(names.indices)
        places = pc.index_in(pc.if_else(is_nccl, correlation, None), self._sized["correlation"])
        found = {key: single(self._sized[key]).take(places) for key in self._sized.column_names}
        return {
            "Collective name": _quoted(found["operation"]),
            "In msg nelems": found["bytes"],
            "dtype": pc.if_else(found["bytes"].is_valid(), '"Byte"', None),
            "Group size": found["size"],
            "Process Group Name": _quoted(found["group"]),
        }


def _number(payloads: pa.Array, offset: int, width: int) -> Ints:
    """Return the little-endian integer at this place in each, or MISSING if it is too short."""
    data, bounds = text_of(payloads)
    fits = np.flatnonzero(np.diff(bounds) >= offset + width)
    values = np.full(len(payloads), MISSING)
    values[fits] = data[bounds[fits, None] + offset + np.arange(width)].view(f"<i{width}")[:, 0]
    return values


def _quoted(values: pa.Array) -> pa.Array:
    """A communicator's id is spelled as in NCCL's logs."""
    coded = values.dictionary_encode()
    distinct = coded.dictionary.to_pylist()
    texts = [json.dumps(v if isinstance(v, str) else hex(v % 2**64)) for v in distinct]
    return pa.array(texts, pa.string()).take(coded.indices)
