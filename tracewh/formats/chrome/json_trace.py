"""Finish the rows of a JSON trace with what is only known once the whole file has been read."""

from collections.abc import Iterator, Sequence
from itertools import accumulate

import numpy as np
import pyarrow as pa

from tracewh.formats import dialects
from tracewh.formats.arrays import MISSING, Ints, from_ints, is_valid, lookup, to_ints
from tracewh.formats.chrome import halves
from tracewh.formats.chrome.parts import Part
from tracewh.formats.trace import Facts

_DAY_NS = 86_400 * 10**9
# Times beyond this (the year 2116) are garbage, and sums with them would overflow.
_MAX_NS = 2**62
_FOR_KIND = ("kind", "cat", "name", "pid", "tid", "correlation", "step_num", "hlo_op")
_ON_DEVICE = ("kernel", "memcpy", "memset", "sync", "gpu_annotation")
_NO_STREAM = (-1, 2**32 - 1)


class JsonTrace:
    def __init__(self, parts: list[Part], facts: Facts) -> None:
        self.facts = facts
        self._parts = parts
        self._first_ids = [0, *accumulate(part.entries for part in parts)]
        self._row_names = {row: name for part in parts for row, name in part.row_names.items()}
        # On a clock that starts with the trace, 0 is a time like any other.
        first_ns = min(part.first_ns for part in parts)
        self._zero_is_lost = facts.base_time_ns > 0 or _DAY_NS < first_ns < _MAX_NS
        self._pairs: tuple[Ints, Ints] | None = None
        if any(part.has_halves for part in parts):
            self._pairs = halves.pair(self.batches("events", ["ph", "pid", "tid", "ts_ns"]))

    def rows(self, table: str) -> int:
        return sum(part.rows[table] for part in self._parts)

    def may_have_flows(self, category: str) -> bool:
        return any(category in part.categories for part in self._parts)

    def batches(self, table: str, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        if columns is not None:
            columns = ["event_id", *columns, *(_FOR_KIND if "kind" in columns else ())]
        for part, first_id in zip(self._parts, self._first_ids, strict=False):
            if part.rows[table]:
                yield self._finish(part.read(table, columns), first_id)

    def _finish(self, batch: pa.RecordBatch, first_id: int) -> pa.RecordBatch:
        columns = dict(zip(batch.schema.names, batch.columns, strict=True))
        event_ids = to_ints(batch["event_id"]) + first_id
        columns["event_id"] = from_ints(event_ids)
        if "ts_ns" in columns:
            columns["ts_ns"] = self._starts(to_ints(batch["ts_ns"]))
        if "dur_ns" in columns:
            columns["dur_ns"] = self._durations(to_ints(batch["dur_ns"]), event_ids)
        if "kind" in columns:
            columns |= self._by_kind(batch)
        return pa.record_batch(list(columns.values()), list(columns))

    def _starts(self, ts: Ints) -> pa.Array:
        known = (ts > -_MAX_NS // 2) & (ts < _MAX_NS - self.facts.base_time_ns)
        if self._zero_is_lost:
            known &= ts != 0
        return from_ints(ts + self.facts.base_time_ns, known)

    def _durations(self, dur: Ints, event_ids: Ints) -> pa.Array:
        if self._pairs is not None:
            ids, durations = self._pairs
            here = slice(*np.searchsorted(ids, [event_ids[0], event_ids[-1] + 1]))
            dur = dur.copy()
            dur[np.searchsorted(event_ids, ids[here])] = durations[here]
        return from_ints(np.maximum(dur, 0), dur != MISSING)

    def _by_kind(self, batch: pa.RecordBatch) -> dict[str, pa.Array]:
        kinds = to_ints(batch["kind"])
        if batch["cat"].null_count or "" in batch["cat"].dictionary.to_pylist():
            kinds = dialects.classify_by_row(kinds, batch, self._row_names)
        steps = _or_else(batch["step_num"], lookup(batch["name"], dialects.step_number))
        marks = (steps != MISSING) & dialects.is_kind(kinds, "op", "annotation")
        columns = {"kind": from_ints(kinds), "marks_step": from_ints(steps, marks)}
        if "device" in batch.schema.names:
            # Host events can carry these args too, and device events can lack them.
            on_device = dialects.is_kind(kinds, *_ON_DEVICE)
            is_memory = (kinds == dialects.KIND["memory"]) & is_valid(batch["device"])
            by_row = lookup(batch["pid"], lambda pid: dialects.device_number(pid, self._row_names))
            device = _or_else(batch["device"], by_row)
            stream = _or_else(batch["stream"], lookup(batch["tid"], dialects.number_in))
            has_stream = on_device & ~np.isin(stream, (MISSING, *_NO_STREAM))
            columns["device"] = from_ints(device, (on_device | is_memory) & (device != MISSING))
            columns["stream"] = from_ints(stream, has_stream)
        return columns


def _or_else(column: pa.Array, fallback: Ints) -> Ints:
    return (
        np.where(is_valid(column), to_ints(column), fallback)
        if column.null_count < len(column)
        else fallback
    )
