"""Read an XSpace into the entry schema, with the categories and args that PyTorch would give.

Events keep their order in the file. The flow ends that their stats imply follow them.
"""

import base64
import json
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, count, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
from google.protobuf.message import DecodeError

from tracewh.errors import BadTrace
from tracewh.formats.arrays import single
from tracewh.formats.batch import Batch
from tracewh.formats.content import Content
from tracewh.formats.engine import run_query
from tracewh.formats.entries import ENTRY, split
from tracewh.formats.trace import MAX_NS, Header, ReadOptions, Trace
from tracewh.formats.xspace.hlo import Hlo
from tracewh.formats.xspace.schema import XLine, XSpace

_DEVICE = re.compile(r"/device:(\w+):(\d+)")
_SIZE = re.compile(r"\b(?:size|num_bytes):(\d+)")
_TRANSFERS = {"memcpy_details": "gpu_memcpy", "Memset_details": "gpu_memset"}
_BATCH_ENTRIES = 30_000
# An entry is a tuple of these.
_FIELDS = ("ph", "cat", "name", "pid", "tid", "ts_ns", "dur_ns", "args", "id", "bp")
_Entry = tuple[str | int | None, ...]
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def read(content: Content, scratch: Path, options: ReadOptions) -> Iterator[Trace]:
    batches = []
    try:
        space = XSpace.FromString(b"".join(content.blocks(1 << 20)))
        programs = defaultdict[object, int](count(1).__next__)
        hlo = Hlo(space.planes)
        planes = [_Plane(plane, programs, hlo) for plane in space.planes]
        # Line times count from this, although the format calls them epoch times.
        starts = (plane.stats.get("profile_start_time") for plane in planes)
        start_ns = next((start for start in starts if isinstance(start, int)), None)
        flows: list[_Entry] = []
        entries = chain(*(plane.entries(start_ns or 0, flows) for plane in planes), flows)
        while some := list(islice(entries, _BATCH_ENTRIES)):
            batches.append(Batch(split(_to_arrow(some), options.skip_debug), scratch, content.size))
    except DecodeError as error:
        raise BadTrace(
            "is an XSpace that is cut short or corrupt. Copy or capture it again."
        ) from error
    if not batches:
        raise content.no_events()
    header = _header(space, planes)
    if start_ns is None:
        header.warnings.append(
            "names no start time, so its times are not since the epoch. "
            "Old TensorFlow writes none, but the file may also be cut short."
        )
    header.warnings += [f"reports a profiler error: {_text(error)}" for error in space.errors]
    header.warnings += filter(None, [content.warning])
    yield Trace(header, batches)


def _header(space: Any, planes: list["_Plane"]) -> Header:
    host = next(map(_text, space.hostnames), None)
    values = {
        "warnings": [_text(warning) for warning in space.warnings],
        "planes": [{"name": p.name, "stats": p.stats, "lines": p.line_names} for p in planes],
    }
    return Header(json.dumps({"host_name": host, "xspace": values}, ensure_ascii=False), host=host)


def _to_arrow(entries: list[_Entry]) -> pa.RecordBatch:
    columns: dict[str, Any] = dict.fromkeys(ENTRY.names, (None,) * len(entries))
    columns |= zip(_FIELDS, zip(*entries, strict=True), strict=True)
    columns["extra"] = tuple('{"name":null}' if name is None else None for name in columns["name"])
    # Stored args have DuckDB's spelling of numbers and escapes, whatever the format.
    args = pa.table([pa.array(columns["args"], pa.string())], ["args"])
    columns["args"] = single(run_query("SELECT json(args)::VARCHAR FROM input", args)[0])
    return pa.record_batch(columns, schema=ENTRY)


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")


class _Plane:
    def __init__(self, plane: Any, programs: Mapping[object, int], hlo: Hlo) -> None:
        """`programs` gives each run of a program on a TPU a correlation id, by its flow's."""
        self._plane, self._programs, self._hlo = plane, programs, hlo
        self.name = _text(plane.name)
        self.line_names: dict[int, str] = {}
        self._stat_names = {entry.key: _text(entry.value.name) for entry in plane.stat_metadata}
        self.stats = self._read_stats(plane.stats)
        self._device = _DEVICE.match(self.name)

    def _read_stats(self, stats: Iterable[Any]) -> dict[str, Any]:
        names, values = self._stat_names, {}
        for stat in stats:
            value = None
            for field, content in stat.ListFields():
                if (number := field.number) in (3, 4):
                    value = content
                elif number == 5:
                    value = _text(content)
                elif number == 7:
                    value = names.get(content)
                elif number == 6:
                    value = base64.b64encode(content).decode()
                elif number == 2 and math.isfinite(content):
                    value = content
            values[names.get(stat.metadata_id) or str(stat.metadata_id)] = value
        return values

    def _describe(self, metadata: Any) -> tuple[str, dict[str, Any]]:
        """Return the name and the stats that all events of one kind share."""
        name, stats = _text(metadata.name), self._read_stats(metadata.stats)
        # On a TPU the name is the op's whole HLO text.
        if metadata.display_name and self._device and self._device[1] == "TPU":
            return _text(metadata.display_name), stats | {"long_name": name}
        return name, stats

    def entries(self, base_ns: int, flows: list[_Entry]) -> Iterator[_Entry]:
        described = {entry.key: self._describe(entry.value) for entry in self._plane.event_metadata}
        runs = self._program_runs()
        for line in map(XLine.FromString, self._plane.lines):
            line_name = self.line_names[line.id] = _text(line.display_name or line.name)
            # A garbage time stays out of range, and within a BIGINT.
            line_ns = max(-MAX_NS, min(base_ns + line.timestamp_ns, MAX_NS * 3 // 2))
            pid, tid = self.name, str(line.id)
            for event in line.events:
                name, shared = described.get(event.metadata_id, (None, {}))
                args = shared | self._read_stats(event.stats)
                # Flooring both ends, and not the duration, keeps children inside their parents.
                offset_ns = event.offset_ps // 1000
                dur_ns = (event.offset_ps + event.duration_ps) // 1000 - offset_ns
                if event.num_occurrences:
                    ts_ns, category = None, "total"
                    args["num_occurrences"] = event.num_occurrences
                else:
                    ts_ns = line_ns + offset_ns
                    category = self._category(name or "", line_name, line.id, args)
                    if runs and category == "kernel":
                        at_ps = line.timestamp_ns * 1000 + event.offset_ps
                        start_ps, end_ps, program = runs[bisect_right(runs, (at_ps, math.inf)) - 1]
                        if start_ps <= at_ps < end_ps:
                            args["correlation"] = program
                    if "_p" in args or "_c" in args:
                        flows += _flow_ends(pid, tid, ts_ns, args)
                yield "X", category, name, pid, tid, ts_ns, dur_ns, _encode(args), None, None

    def _program_runs(self) -> list[tuple[int, int, int]]:
        """Return the start, end and id of each. A TPU's ops do not say whose they are."""
        runs = []
        is_tpu = self._device and self._device[1] == "TPU"
        for line in map(XLine.FromString, self._plane.lines if is_tpu else ()):
            for event in line.events if (line.display_name or line.name) == b"XLA Modules" else ():
                if (flow := self._read_stats(event.stats).get("_c")) is not None:
                    start_ps = line.timestamp_ns * 1000 + event.offset_ps
                    runs.append((start_ps, start_ps + event.duration_ps, self._programs[flow]))
        return sorted(runs)

    def _category(self, name: str, line_name: str, line_id: int, args: dict[str, Any]) -> str:
        """Return PyTorch's category for the event, and add the args that it would have."""
        if "correlation_id" in args:
            args["correlation"] = args["correlation_id"]
        if self._device is None:
            if not self.name.startswith("/host:"):
                return "other"
            if name == "DoEnqueueProgram" and "_p" in args:
                args["correlation"] = self._programs[args["_p"]]
                return "cuda_runtime"
            if "correlation_id" in args:
                return "cuda_runtime"
            if name.startswith("$"):
                return "python_function"
            if "hlo_op" in args and "name" not in args and (given := self._hlo.name_of(args)):
                args["name"] = given
            return "cpu_op" if "hlo_op" in args and "step_num" not in args else "user_annotation"
        args["device"], args["stream"] = int(self._device[2]), line_id
        if line_name.startswith("Stream #"):
            if "kernel_details" in args:
                return "kernel"
            for key, category in _TRANSFERS.items():
                if key in args:
                    if size := _SIZE.search(str(args[key])):
                        args["bytes"] = int(size[1])
                    return category
        is_tpu_core = self._device[1] == "TPU" and self._device[0] == self.name
        # The other lines repeat the time of these.
        return "kernel" if is_tpu_core and line_name == "XLA Ops" else "gpu_user_annotation"


def _flow_ends(pid: str, tid: str, ts_ns: int, args: dict[str, Any]) -> Iterator[_Entry]:
    for phase, key, binding in (("s", "_p", None), ("f", "_c", "e")):
        if key in args:
            flow_id = f"{args.get(key + 't', 0)}:{args[key]}"
            yield phase, "xla", "xla", pid, tid, ts_ns, None, None, flow_id, binding
