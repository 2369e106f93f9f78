"""One parsed chunk of a trace: its rows by table, in memory or spilled to disk."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from tracewh.formats import dialects
from tracewh.formats.arrays import Mask, from_ints, to_ints
from tracewh.formats.chrome.rows import Rows


class Part:
    """`event_id` counts from the chunk's start, and `ts_ns` is as the file has it."""

    def __init__(self, rows: Rows, spill_to: Path | None) -> None:
        self.entries, tables = rows
        self.rows = {table: len(batch) for table, batch in tables.items()}
        events = tables["events"]
        # Only an event can lack a phase.
        self.has_phases = events["ph"].null_count < self.entries

        # What the whole trace must know before it can finish any row.
        self.row_names = _row_names(events, to_ints(events["kind"]) == dialects.KIND["metadata"])
        self.categories = set(events["cat"].dictionary.to_pylist())
        self.has_halves = bool({"B", "E"} & set(events["ph"].dictionary.to_pylist()))
        self.negative_durations = sum(
            int(np.count_nonzero(to_ints(batch["dur_ns"], 0) < 0))
            for batch in (events, tables["frames"])
        )
        starts = to_ints(events["ts_ns"])
        self.first_ns = int(starts[starts > 0].min(initial=np.iinfo(np.int64).max))

        self._tables: dict[str, pa.RecordBatch | Path] = dict(tables)
        if spill_to:
            for table, batch in tables.items():
                if len(batch):
                    self._tables[table] = _spill(batch, spill_to.with_suffix(f".{table}"))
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


def _row_names(events: pa.RecordBatch, is_metadata: Mask) -> dialects.RowNames:
    if not is_metadata.any():
        return {}
    rows = events.select(["name", "pid", "tid", "args"]).take(
        from_ints(np.flatnonzero(is_metadata))
    )
    names = {}
    for row in rows.to_pylist():
        if row["name"] in ("process_name", "thread_name") and row["args"]:
            args = json.loads(row["args"], parse_int=str)
            if isinstance(args, dict):
                tid = row["tid"] if row["name"] == "thread_name" else None
                names[row["pid"], tid] = str(args.get("name"))
    return names


def _spill(batch: pa.RecordBatch, path: Path) -> Path:
    """Most typed args are absent from any one chunk, and their NULLs would be half the bytes."""
    batch = batch.select(
        [
            place
            for place, column in enumerate(batch.columns)
            if column.null_count < len(column) or pa.types.is_dictionary(column.type)
        ]
    )
    with pa.OSFile(bytes(path), "wb") as file, pa.ipc.new_stream(file, batch.schema) as writer:
        writer.write_batch(batch)
    return path
