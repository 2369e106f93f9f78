"""Hold a batch of rows, in memory or spilled to disk, until its trace has been read whole."""

import json
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from uuid import uuid4

import numpy as np
import pyarrow as pa

from tracewh import memory
from tracewh.formats.arrays import from_ints, to_ints
from tracewh.formats.entries import Rows
from tracewh.formats.kinds import KIND, RowNames

# The rows of this much JSON, which take half its size, stay in memory. Most traces never spill.
_UNSPILLED_BYTES = 112 << 20
# Under a cap that leaves less, all do.
_ROOM_BYTES = 1_000_000_000


class Batch:
    def __init__(self, rows: Rows, scratch: Path, read_bytes: int) -> None:
        """`read_bytes` is how much of the file's content has been read so far."""
        self.entries, tables = rows
        self.rows = {table: len(batch) for table, batch in tables.items()}
        events = tables["events"]
        # Only an event can lack a phase.
        self.has_phases = events["ph"].null_count < self.entries

        # What the whole trace must know before it can finish any row.
        self.row_names = _row_names(events)
        self.pids: list[str] = events["pid"].dictionary.to_pylist()
        self.has_begin_end = bool({"B", "E"} & set(events["ph"].dictionary.to_pylist()))
        self.negative_durations = sum(
            int(np.count_nonzero(to_ints(batch["dur_ns"], 0) < 0))
            for batch in (events, tables["frames"])
        )
        starts = to_ints(events["ts_ns"])
        self.first_ns = int(starts[starts > 0].min(initial=np.iinfo(np.int64).max))

        self._tables: dict[str, pa.RecordBatch | Path] = dict(tables)
        if read_bytes > _UNSPILLED_BYTES or not memory.has_room(_ROOM_BYTES):
            self._tables |= {
                t: _spill(b, scratch / uuid4().hex) for t, b in tables.items() if len(b)
            }
        self._schemas = {table: batch.schema for table, batch in tables.items()}

    def read(self, table: str, columns: Sequence[str] | None) -> pa.RecordBatch:
        """Return those of the columns that the table has."""
        fields = [f for f in self._schemas[table] if columns is None or f.name in columns]
        stored = self._tables[table]
        if isinstance(stored, Path):
            with pa.memory_map(bytes(stored)) as file:
                stored = pa.ipc.open_stream(file).read_next_batch()
        held = set(stored.schema.names)
        arrays = [
            stored[f.name] if f.name in held else pa.nulls(len(stored), f.type) for f in fields
        ]
        return pa.record_batch(arrays, [field.name for field in fields])


def _row_names(events: pa.RecordBatch) -> RowNames:
    metadata = from_ints(np.flatnonzero(to_ints(events["kind"]) == KIND["metadata"]))
    names = {}
    for row in events.select(["name", "pid", "tid", "args"]).take(metadata).to_pylist():
        if row["name"] in ("process_name", "thread_name") and row["args"]:
            args = json.loads(row["args"], parse_int=str)
            if isinstance(args, dict):
                tid = row["tid"] if row["name"] == "thread_name" else None
                names[row["pid"], tid] = str(args.get("name"))
    return names


def _spill(batch: pa.RecordBatch, path: Path) -> Path:
    """Most typed args are absent from any one chunk, and their NULLs would be half the bytes."""
    kept = (c.null_count < len(c) or pa.types.is_dictionary(c.type) for c in batch.columns)
    batch = batch.select(list(compress(batch.schema.names, kept)))
    with pa.OSFile(bytes(path), "wb") as file, pa.ipc.new_stream(file, batch.schema) as writer:
        writer.write_batch(batch)
    return path
