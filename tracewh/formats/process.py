"""Gather one process's rows, for formats that record tables and have no entries of their own."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.formats.args import KEYS
from tracewh.formats.arrays import MISSING, REPEATED, Ints, from_ints, repeated, single, to_ints
from tracewh.formats.batch import Batch
from tracewh.formats.entries import ENTRY, split
from tracewh.formats.kinds import DEVICE_WORK, is_kind
from tracewh.formats.trace import MAX_NS, Header, Trace

# Each value is a number, or text that is JSON already. NULL leaves the arg out.
Args = Mapping[str, pa.Array]
Text: TypeAlias = str | pa.Array


class Process:
    """Its rows get the categories and args that PyTorch would give them."""

    def __init__(self, pid: int, scratch: Path, file_bytes: int = 0) -> None:
        """`file_bytes` is the size of a file that other processes share, as they do memory."""
        self.pid, self._scratch, self._bytes = pid, scratch, file_bytes
        self._batches: list[Batch] = []
        self.threads: set[int] = set()
        # Pairs of a device and a stream, of those that have work.
        self.streams: set[tuple[int, int]] = set()

    @property
    def devices(self) -> list[int]:
        return sorted({device for device, _ in self.streams})

    def on_host(
        self, cat: Text, name: Text, rows: pa.RecordBatch, args: Args, lane: str = ""
    ) -> None:
        """`rows` has `start`, `end` and `thread`. A row with no end is an instant.

        With a `lane`, they go beside their thread and not on it.
        """
        threads = rows["thread"].dictionary_encode()
        self.threads.update(numbers := threads.dictionary.to_pylist())
        tid = repeated([f"{thread}{lane}" for thread in numbers], to_ints(threads.indices))
        self._add(cat, name, str(self.pid), tid, rows, args)

    def on_device(self, cat: Text, name: Text, rows: pa.RecordBatch, args: Args) -> None:
        """`rows` has `start`, `end`, `device`, `stream` and `correlation`."""
        place = {key: rows[key] for key in ("device", "stream")}
        pid, tid = (_as_text(rows[key]) for key in place)
        # What differs most comes last, as each row's text is stored as a change to the one before.
        args = {**place, **args, "correlation": rows["correlation"]}
        is_work = is_kind(self._add(cat, name, pid, tid, rows, args), *DEVICE_WORK)
        lanes = pa.table(place).filter(pa.array(is_work)).group_by(list(place), use_threads=False)
        self.streams.update(zip(*lanes.aggregate([]).to_pydict().values(), strict=True))

    def _add(
        self, cat: Text, name: Text, pid: Text, tid: Text, rows: pa.RecordBatch, args: Args
    ) -> Ints:
        if not (size := len(rows)):
            return np.empty(0, np.int8)
        start, end = to_ints(rows["start"]), to_ints(rows["end"])
        is_timed = (start > -MAX_NS) & (start < MAX_NS) & (end > -MAX_NS) & (end < MAX_NS)
        texts = {"cat": cat, "name": name, "pid": pid, "tid": tid}
        columns = {key: _as_column(text, size) for key, text in texts.items()} | {
            "ph": repeated(["X", "i"], (end == MISSING).view(np.int8)),
            "ts_ns": rows["start"],
            "dur_ns": from_ints(end - start, is_timed),
        }
        if args:
            columns["args"] = _as_json(args)
        arrays = [columns.get(field.name, pa.nulls(size, field.type)) for field in ENTRY]
        typed = {key: values for key, values in args.items() if key in KEYS}
        return self._keep(pa.record_batch(arrays, schema=ENTRY), typed)

    def _keep(self, entries: pa.RecordBatch, typed: Args) -> Ints:
        rows = split(entries, False, typed)
        self._bytes += 2 * entries.nbytes
        self._batches.append(Batch(rows, self._scratch, self._bytes))
        return to_ints(rows.tables["events"]["kind"])

    def trace(self, header: Header, thread_names: Mapping[int, str]) -> Trace:
        """Name the rows as a viewer should show them, and return all."""
        names: dict[tuple[int, int | None], str] = {}
        for device, stream in sorted(self.streams):
            names |= {(device, None): f"GPU {device}", (device, stream): f"stream {stream}"}
        names[self.pid, None] = thread_names.get(self.pid, "host")
        named = sorted(self.threads & thread_names.keys())
        names |= {(self.pid, thread): thread_names[thread] for thread in named}
        entries = [
            {"ph": "M", "name": "process_name" if tid is None else "thread_name"}
            | {"pid": str(pid), "tid": str(tid or 0), "args": json.dumps({"name": name})}
            for (pid, tid), name in names.items()
        ]
        self._keep(pa.RecordBatch.from_pylist(entries, ENTRY), {})
        return Trace(header, self._batches)


def triple(rows: pa.RecordBatch, prefix: str) -> pa.Array:
    """Return the columns `<prefix>X` to `<prefix>Z` as a JSON list."""
    x, y, z = (pc.cast(rows[prefix + axis], pa.string()) for axis in "XYZ")
    return pc.binary_join_element_wise("[", x, ",", y, ",", z, "]", "")


def blocks_per_sm(rows: pa.RecordBatch, sms: Mapping[int, int]) -> pa.Array:
    """`rows` has `device` and the grid, and `sms` each device's multiprocessors."""
    blocks = np.prod([to_ints(rows[f"grid{axis}"], 0) for axis in "XYZ"], axis=0, dtype=float)
    devices = rows["device"].dictionary_encode()
    counts = np.array([sms.get(device) or 0 for device in devices.dictionary.to_pylist()])
    each = counts.take(to_ints(devices.indices))
    return pa.array((blocks / each.clip(1)).round(6), mask=(each <= 0) | (blocks <= 0))


def _as_column(text: Text, size: int) -> pa.Array:
    if isinstance(text, str):
        return repeated([text], np.zeros(size, np.int32))
    return text if text.type == REPEATED else text.dictionary_encode()


def _as_text(numbers: pa.Array) -> pa.Array:
    """Spell each distinct number once."""
    coded = numbers.dictionary_encode()
    return pa.DictionaryArray.from_arrays(coded.indices, pc.cast(coded.dictionary, pa.string()))


def _as_json(args: Args) -> pa.Array:
    parts: list[Text] = []
    for key, values in args.items():
        if values.null_count == len(values):
            continue
        label, text = f',"{key}":', pc.cast(values, pa.string())
        parts += (
            [pc.binary_join_element_wise(label, text, "")] if text.null_count else [label, text]
        )
    if not parts:
        return pa.nulls(len(values), pa.string())
    members = pc.binary_join_element_wise(*parts, "", null_handling="replace")
    inner = pc.binary_slice(members.view(pa.binary()), 1, 2**31 - 1).view(pa.string())
    return single(pc.binary_join_element_wise("{", inner, "}", ""))
