"""What a format yields for each rank: a header, and its rows as Arrow batches in file order."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tracewh.formats import containers
from tracewh.formats.arrays import MISSING, Ints, from_ints, is_valid, lookup, to_ints
from tracewh.formats.batch import Batch
from tracewh.formats.kinds import (
    DEVICE_WORK,
    KIND,
    classify_by_row,
    device_number,
    is_kind,
    number_in,
    step_number,
)
from tracewh.formats.threads import pair_begin_end

_DAY_NS = 86_400 * 10**9
# Times beyond this (the year 2116) are garbage, and sums with them would overflow.
MAX_NS = 2**62
_FOR_KIND = ("kind", "cat", "name", "pid", "tid", "correlation", "step_num", "hlo_op")
_NO_STREAM = (-1, 2**32 - 1)


class ReadOptions(NamedTuple):
    workers: Executor
    # How many chunks may be waiting or being parsed, which bounds memory.
    chunks_ahead: int = 3
    skip_debug: bool = False
    chunk_bytes: int = 16 << 20


@dataclass
class Header:
    """What a file says of a rank. Each field goes to a column of `ranks`."""

    # Everything beside the entries, as JSON.
    text: str
    rank: int | None = None
    world_size: int | None = None
    host: str | None = None
    devices: str | None = None
    base_time_ns: int = 0
    truncated: bool = False
    repaired: int = 0
    # Set where advice on how to record differs from PyTorch's.
    profiler: str | None = None
    # Each continues a sentence that starts with the file's name.
    warnings: list[str] = field(default_factory=list)


class Trace:
    """One rank. It finishes each row with what is only known once all have been read."""

    def __init__(self, header: Header, batches: list[Batch]) -> None:
        self.header, self._batches = header, batches
        self.entries = sum(batch.entries for batch in batches)
        if negative := sum(batch.negative_durations for batch in batches):
            header.warnings.append(
                f"has {negative:,} negative duration(s), which were stored as 0."
            )
        self._row_names = {row: name for batch in batches for row, name in batch.row_names.items()}
        # On a clock that starts with the trace, 0 is a time like any other.
        first_ns = min(batch.first_ns for batch in batches)
        is_later = header.base_time_ns > 0 or _DAY_NS < first_ns < MAX_NS
        self._zero_is_lost = is_later and header.profiler is None
        self._pairs: tuple[Ints, Ints] | None = None
        if any(batch.has_begin_end for batch in batches):
            self._pairs = pair_begin_end(
                self.batches("events", ["ph", "name", "pid", "tid", "ts_ns"])
            )
        self._containers: Ints | None = None
        rows = [*self._row_names.values(), *(pid for batch in batches for pid in batch.pids)]
        # An XSpace's planes have such names, which are ids there and row names in JSON.
        self.is_from_xla = any("/device:" in row or "/host:" in row for row in rows)
        if any("/device:TPU" in row for row in rows):
            self._containers = containers.find_containers(
                self.batches("events", containers.COLUMNS)
            )

    def batches(self, table: str, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """Yield `events`, `flows` or `frames`: at least those columns, or all that need no linking.

        `kind` is an index into KINDS, repetitive text is dictionary-encoded, and `events`
        includes `args`.
        """
        if columns is not None:
            columns = ["event_id", *columns, *(_FOR_KIND if "kind" in columns else ())]
        first_id = 0
        for batch in self._batches:
            if batch.rows[table]:
                yield self._finish(batch.read(table, columns), first_id)
            first_id += batch.entries

    def _finish(self, batch: pa.RecordBatch, first_id: int) -> pa.RecordBatch:
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        event_ids = to_ints(batch["event_id"]) + first_id
        columns["event_id"] = from_ints(event_ids)
        if "ts_ns" in columns:
            columns["ts_ns"] = self._starts(to_ints(batch["ts_ns"]))
        if "dur_ns" in columns:
            columns["dur_ns"] = self._durations(to_ints(batch["dur_ns"]), event_ids)
        if "kind" in columns:
            columns |= self._by_kind(batch, event_ids)
        return pa.record_batch(list(columns.values()), list(columns))

    def _starts(self, ts: Ints) -> pa.Array:
        known = (ts > -MAX_NS // 2) & (ts < MAX_NS - self.header.base_time_ns)
        if self._zero_is_lost:
            known &= ts != 0
        return from_ints(ts + self.header.base_time_ns, known)

    def _durations(self, dur: Ints, event_ids: Ints) -> pa.Array:
        if self._pairs is not None:
            ids, durations = self._pairs
            here = slice(*np.searchsorted(ids, [event_ids[0], event_ids[-1] + 1]))
            dur = dur.copy()
            dur[np.searchsorted(event_ids, ids[here])] = durations[here]
        return from_ints(np.maximum(dur, 0), dur != MISSING)

    def _by_kind(self, batch: pa.RecordBatch, event_ids: Ints) -> dict[str, pa.Array]:
        kinds = to_ints(batch["kind"])
        if batch["cat"].null_count or "" in batch["cat"].dictionary.to_pylist():
            kinds = classify_by_row(kinds, batch, self._row_names)
        if self._containers is not None:
            kinds = kinds.copy()
            kinds[np.isin(event_ids, self._containers)] = KIND["gpu_annotation"]
        steps = _or_else(batch["step_num"], lookup(batch["name"], step_number))
        marks = steps != MISSING
        marks[marks] = is_kind(kinds[marks], "op", "annotation")
        columns = {"kind": from_ints(kinds), "marks_step": from_ints(steps, marks)}
        if "device" in batch.schema.names:
            # Host events can carry these args too, and device events can lack them.
            on_device = is_kind(kinds, *DEVICE_WORK, "sync", "gpu_annotation")
            if "xpu_sync" in batch["cat"].dictionary.to_pylist():
                # Intel puts these on the host's thread, so their row names no device or stream.
                on_device &= is_valid(batch["device"]) | (
                    lookup(batch["cat"], lambda cat: cat != "xpu_sync") == 1
                )
            is_memory = is_kind(kinds, "memory") & is_valid(batch["device"])
            by_row = lookup(batch["pid"], lambda pid: device_number(pid, self._row_names))
            device = _or_else(batch["device"], by_row)
            stream = _or_else(batch["stream"], lookup(batch["tid"], number_in))
            has_stream = on_device & ~np.isin(stream, (MISSING, *_NO_STREAM))
            columns["device"] = from_ints(device, (on_device | is_memory) & (device != MISSING))
            columns["stream"] = from_ints(stream, has_stream)
        return columns


def _or_else(column: pa.Array, fallback: Ints) -> Ints:
    if column.null_count == len(column):
        return fallback
    return np.where(is_valid(column), to_ints(column), fallback)
