"""One parsed chunk of a trace: its rows by table, in memory or spilled to disk."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from tracewh.arrays import Mask, from_ints, is_valid, lookup, to_ints
from tracewh.readers import dialects, grammar
from tracewh.readers.parse import leftovers, parse
from tracewh.readers.typed_args import typed_args, without_call_stacks

_COMMON = {"name": "name", "pid": "pid", "tid": "tid", "ts": "ts_ns", "args": "args"}
# The keys of an entry that each table stores, and the columns that they go to.
_COLUMNS = {
    "events": _COMMON | {"ph": "ph", "cat": "cat", "dur": "dur_ns", "s": "s", "id": "id"},
    "flows": _COMMON | {"ph": "ph", "cat": "cat", "id": "flow_id", "bp": "bp"},
    "frames": _COMMON | {"dur": "dur_ns"},
}
_IMPLIED = {"frames": ("ph", "cat")}
_REPETITIVE = ("ph", "cat", "name", "pid", "tid", "s", "bp")


class Part:
    """`event_id` counts from the chunk's start, and `ts_ns` is as the file has it."""

    def __init__(self, text: bytes, *, skip_debug: bool, spill_to: Path | None) -> None:
        columns = parse(text)
        encoded = {name: columns[name].dictionary_encode() for name in _REPETITIVE}
        rows = _rows_by_table(encoded)
        extra = leftovers(text, columns, _stored_keys(columns, rows))
        columns |= encoded | {"extra": extra}
        self.entries = len(extra)
        self.has_phases = columns["ph"].null_count < self.entries
        if skip_debug:
            rows["frames"][:] = False
            columns["args"] = without_call_stacks(columns["args"])

        tables = {table: _select(columns, table, mask) for table, mask in rows.items()}
        self.rows = {table: len(batch) for table, batch in tables.items()}
        events = tables["events"]
        kinds = dialects.classify(events["ph"], events["cat"], events["name"])
        typed = typed_args(events, kinds == dialects.KIND["memory"]) | {"kind": from_ints(kinds)}
        tables["events"] = pa.record_batch(
            [*events.columns, *typed.values()], [*events.schema.names, *typed]
        )

        # What the whole trace must know before it can finish any row.
        self.row_names = _row_names(events, kinds == dialects.KIND["metadata"])
        self.categories = set(encoded["cat"].dictionary.to_pylist())
        self.has_halves = bool({"B", "E"} & set(encoded["ph"].dictionary.to_pylist()))
        self.negative_durations = int(np.count_nonzero(to_ints(columns["dur"], 0) < 0))
        starts = to_ints(events["ts_ns"])
        self.first_ns = int(starts[starts > 0].min(initial=np.iinfo(np.int64).max))

        self._tables: dict[str, pa.RecordBatch | Path] = dict(tables)
        if spill_to:
            for table, batch in tables.items():
                if len(batch):
                    self._tables[table] = _spill(batch, spill_to.with_suffix(f".{table}"))
        self._names = {table: batch.schema.names for table, batch in tables.items()}

    def read(self, table: str, columns: Sequence[str] | None) -> pa.RecordBatch:
        """Return those of the columns that the table has."""
        names = self._names[table]
        fields = [i for i, name in enumerate(names) if columns is None or name in columns]
        stored = self._tables[table]
        if not isinstance(stored, Path):
            return stored.select(fields)
        options = pa.ipc.IpcReadOptions(included_fields=fields, use_threads=False)
        with pa.memory_map(bytes(stored)) as file:
            return pa.ipc.open_file(file, options=options).get_batch(0)


def _rows_by_table(encoded: dict[str, pa.Array]) -> dict[str, Mask]:
    is_flow = lookup(encoded["ph"], lambda ph: ph in ("s", "t", "f")) == 1
    is_span = lookup(encoded["ph"], lambda ph: ph == "X") == 1
    is_frame = is_span & (lookup(encoded["cat"], lambda cat: cat == "python_function") == 1)
    if encoded["cat"].null_count:
        # JAX marks its frames by name.
        is_marked = lookup(encoded["name"], lambda name: bool(name) and name[0] == "$") == 1
        is_frame |= is_span & is_marked & ~is_valid(encoded["cat"])
    return {"events": ~(is_flow | is_frame), "flows": is_flow, "frames": is_frame}


def _stored_keys(columns: dict[str, pa.Array], rows: dict[str, Mask]) -> dict[str, Mask]:
    stored = {}
    for key in grammar.STORED_KEYS:
        stored[key] = is_valid(columns[key])
        for table, mask in rows.items():
            if key not in _COLUMNS[table] and key not in _IMPLIED.get(table, ()):
                stored[key] = stored[key] & ~mask
    return stored


def _select(columns: dict[str, pa.Array], table: str, mask: Mask) -> pa.RecordBatch:
    names = _COLUMNS[table] | {"extra": "extra"}
    batch = pa.record_batch([columns[key] for key in names], list(names.values()))
    places = from_ints(np.flatnonzero(mask))
    return batch.take(places).append_column("event_id", places)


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
    with pa.OSFile(bytes(path), "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write_batch(batch)
    return path
