"""Spell an XSpace as the JSON that PyTorch's profiler would write, so that one reader serves both.

Events keep their order in the file. The flow ends that their stats imply follow them.
"""

import base64
import json
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

from google.protobuf.message import DecodeError

from tracewh.errors import BadTrace
from tracewh.formats.xspace.schema import XLine, XSpace

_DEVICE = re.compile(r"/device:(\w+):(\d+)")
_SIZE = re.compile(r"\b(?:size|num_bytes):(\d+)")
_BLOCK_ENTRIES = 12_000
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def as_json(data: bytes, warnings: list[str]) -> Iterator[bytes]:
    try:
        yield from _blocks(XSpace.FromString(data), warnings)
    except DecodeError as error:
        raise BadTrace(
            "is an XSpace that is cut short or corrupt. Copy or capture it again."
        ) from error


def _blocks(space: Any, warnings: list[str]) -> Iterator[bytes]:
    planes = [_Plane(plane) for plane in space.planes]
    # Line times count from this, although the format calls them epoch times.
    starts = (plane.stats.get("profile_start_time") for plane in planes)
    base_ns = next((start for start in starts if isinstance(start, int)), None)
    if base_ns is None:
        warnings.append(
            "names no start time, so its times are not since the epoch. "
            "Old TensorFlow writes none, but the file may also be cut short."
        )
    warnings += [f"reports a profiler error: {_text(error)}" for error in space.errors]

    yield b'{"traceEvents":['
    flows: list[str] = []
    block, separator = [], ""
    for entries in (*(plane.entries(base_ns or 0, flows) for plane in planes), flows):
        for entry in entries:
            block.append(entry)
            if len(block) == _BLOCK_ENTRIES:
                yield (separator + ",".join(block)).encode()
                block, separator = [], ","
    header = {
        "host_name": next(map(_text, space.hostnames), None),
        "xspace": {
            "warnings": [_text(warning) for warning in space.warnings],
            "planes": [{"name": p.name, "stats": p.stats, "lines": p.line_names} for p in planes],
        },
    }
    yield f"{separator * bool(block)}{','.join(block)}],{_encode(header)[1:]}".encode()


def _text(raw: bytes) -> str:
    return raw.decode(errors="replace")


def _micros(ns: int) -> str:
    return f"{ns // 1000}.{ns % 1000:03}" if ns >= 0 else f"-{_micros(-ns)}"


class _Plane:
    def __init__(self, plane: Any) -> None:
        self._plane = plane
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

    def entries(self, base_ns: int, flows: list[str]) -> Iterator[str]:
        if not self._plane.lines:
            return
        kinds = {entry.key: self._describe(entry.value) for entry in self._plane.event_metadata}
        quoted = {key: _encode(name) for key, (name, _) in kinds.items()}
        for line in map(XLine.FromString, self._plane.lines):
            line_name = self.line_names[line.id] = _text(line.display_name or line.name)
            line_ns = base_ns + line.timestamp_ns
            row = f'"pid":{_encode(self.name)},"tid":{line.id}'
            for event in line.events:
                name, shared = kinds.get(event.metadata_id, ("", {}))
                args = shared | self._read_stats(event.stats)
                # Flooring both ends, and not the duration, keeps children inside their parents.
                start_ns = line_ns + event.offset_ps // 1000
                end_ns = line_ns + (event.offset_ps + event.duration_ps) // 1000
                where = f'{row},"ts":{_micros(start_ns)}'
                if event.num_occurrences:
                    where, category = row, "total"
                    args["num_occurrences"] = event.num_occurrences
                else:
                    category = self._category(name, line_name, line.id, args)
                    if "_p" in args or "_c" in args:
                        flows += _flow_ends(where, args)
                yield (
                    f'{{"ph":"X","cat":"{category}","name":{quoted.get(event.metadata_id, "null")},'
                    f'{where},"dur":{_micros(end_ns - start_ns)},"args":{_encode(args)}}}'
                )

    def _category(self, name: str, line_name: str, line_id: int, args: dict[str, Any]) -> str:
        """Return PyTorch's category for the event, and add the args that it would have."""
        if "correlation_id" in args:
            args["correlation"] = args["correlation_id"]
        if self._device is None:
            if not self.name.startswith("/host:"):
                return "other"
            if "correlation_id" in args:
                return "cuda_runtime"
            if name.startswith("$"):
                return "python_function"
            return "cpu_op" if "hlo_op" in args and "step_num" not in args else "user_annotation"
        args["device"], args["stream"] = int(self._device[2]), line_id
        if line_name.startswith("Stream #"):
            if "kernel_details" in args:
                return "kernel"
            for key, category in (
                ("memcpy_details", "gpu_memcpy"),
                ("Memset_details", "gpu_memset"),
            ):
                if key in args:
                    if size := _SIZE.search(str(args[key])):
                        args["bytes"] = int(size[1])
                    return category
        is_tpu_core = self._device[1] == "TPU" and self._device[0] == self.name
        # The other lines repeat the time of these.
        return "kernel" if is_tpu_core and line_name == "XLA Ops" else "gpu_user_annotation"


def _flow_ends(where: str, args: dict[str, Any]) -> Iterator[str]:
    for phase, key, binding in (("s", "_p", ""), ("f", "_c", ',"bp":"e"')):
        if key in args:
            flow_id = _encode(f"{args.get(key + 't', 0)}:{args[key]}")
            yield f'{{"ph":"{phase}","cat":"xla","name":"xla","id":{flow_id},{where}{binding}}}'
