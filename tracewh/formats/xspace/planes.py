"""Turn a plane's events into entries, with the categories and args that PyTorch would give."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import Ints, Mask, from_ints, is_valid, lookup, repeated
from tracewh.formats.entries import ENTRY
from tracewh.formats.trace import MAX_NS
from tracewh.formats.xspace.hlo import Hlo
from tracewh.formats.xspace.schema import Line
from tracewh.formats.xspace.stats import Stats, as_text
from tracewh.formats.xspace.wire import Fields, Wire

BATCH_ENTRIES = 60_000
_DEVICE = re.compile(r"/device:(\w+):(\d+)")
_SIZE = re.compile(r"\b(?:size|num_bytes):(\d{1,18})\b")
_TRANSFERS = {"memcpy_details": "gpu_memcpy", "Memset_details": "gpu_memset"}
_CATEGORIES = [
    *("total", "other", "cuda_runtime", "python_function", "cpu_op", "user_annotation"),
    *("kernel", "gpu_user_annotation", *_TRANSFERS.values()),
]
# In this order, the first category whose mask holds is an event's.
_Rules = list[tuple[str, Mask]]


class _Events(NamedTuple):
    # Its place among the plane's lines.
    line: Ints
    name: pa.DictionaryArray
    offset_ps: Ints
    duration_ps: Ints
    occurrences: Ints
    stats: Stats


def _decoded(messages: Sequence[bytes]) -> tuple[Wire, Fields]:
    ends = np.cumsum(sizes := np.fromiter(map(len, messages), np.int64, len(messages)))
    wire = Wire(b"".join(messages))
    return wire, wire.fields(ends - sizes, ends)


class Plane:
    def __init__(self, plane: Any, programs: Mapping[object, int], hlo: Hlo) -> None:
        """`programs` gives each run of a program on a TPU a correlation id, by its flow's."""
        self._programs, self._hlo = programs, hlo
        self.name = as_text(plane.name)
        self._device = _DEVICE.match(self.name)
        self._is_tpu = bool(self._device and self._device[1] == "TPU")
        self._raw_lines = plane.lines
        self._lines: list[tuple[int, str, int]] = []
        self._stat_names = {entry.key: as_text(entry.value.name) for entry in plane.stat_metadata}
        own = self._stats_of([type(plane)(stats=plane.stats)], 6)
        self.stats: dict[str, Any] = json.loads(own.as_json()[0].as_py())
        self._kinds = {entry.key: entry.value for entry in plane.event_metadata}

    @property
    def line_names(self) -> dict[int, str]:
        return {id_: name for id_, name, _ in self._lines}

    def _stats_of(self, messages: Sequence[Any], number: int) -> Stats:
        stats = Stats(len(messages))
        stats.read(*_decoded([m.SerializeToString() for m in messages]), number, self._stat_names)
        return stats

    def entries(self, base_ns: int) -> Iterator[tuple[pa.RecordBatch, list[dict[str, Any]]]]:
        """Yield batches of events, each with the flow ends that their stats imply."""
        self._lines = [
            (line.id, as_text(line.display_name or line.name), line.timestamp_ns)
            for line in map(Line.FromString, self._raw_lines)
        ]
        runs = self._program_runs()
        # A garbage time stays out of range, and within a BIGINT.
        starts = [max(-MAX_NS, min(base_ns + at, MAX_NS * 3 // 2)) for *_, at in self._lines]
        tids = [str(id_) for id_, *_ in self._lines]
        for events in self._events(range(len(self._lines))):
            size, is_timed = len(events.line), events.occurrences == 0
            # Flooring both ends, and not the duration, keeps children inside their parents.
            offset_ns, rest_ps = np.divmod(events.offset_ps, 1000)
            dur_ns = events.duration_ps // 1000 + (rest_ps + events.duration_ps % 1000) // 1000
            ts_ns = np.array(starts).take(events.line) + offset_ns
            totals = np.flatnonzero(~is_timed)
            events.stats.set("num_occurrences", totals, events.occurrences[totals])
            categories = self._categories(events, is_timed)
            if len(runs):
                self._note_programs(events, categories == _CATEGORIES.index("kernel"), runs)
            columns = {
                "ph": repeated(["X"], np.zeros(size, np.int32)),
                "cat": repeated(_CATEGORIES, categories),
                "name": events.name,
                "pid": repeated([self.name], np.zeros(size, np.int32)),
                "tid": repeated(tids, events.line),
                "ts_ns": from_ints(ts_ns, is_timed),
                "dur_ns": from_ints(dur_ns),
                "args": events.stats.as_json(),
                "extra": pa.array(['{"name":null}']).take(
                    from_ints(np.zeros(size, np.int32), ~is_valid(events.name))
                ),
            }
            arrays = [columns.get(field.name, pa.nulls(size, field.type)) for field in ENTRY]
            yield pa.record_batch(arrays, schema=ENTRY), self._flow_ends(events, ts_ns, is_timed)

    def _events(self, lines: Sequence[int]) -> Iterator[_Events]:
        """Short lines share a batch, as each batch has a fixed cost."""
        held: list[bytes] = []
        places: list[Ints] = []
        for place in lines:
            messages = Line.FromString(self._raw_lines[place]).events
            for first in range(0, len(messages), BATCH_ENTRIES):
                held += (some := messages[first : first + BATCH_ENTRIES])
                places.append(np.full(len(some), place))
                if len(held) >= BATCH_ENTRIES:
                    yield self._read(held, np.concatenate(places))
                    held, places = [], []
        if held:
            yield self._read(held, np.concatenate(places))

    def _read(self, messages: list[bytes], line: Ints) -> _Events:
        wire, fields = _decoded(messages)
        ids, offset, duration, occurrences = (fields.column(n, len(line)) for n in (1, 2, 3, 5))
        used, kind = np.unique(ids, return_inverse=True)
        names, shared = self._describe(used.tolist())
        stats = Stats(len(line))
        stats.inherit(shared, kind)
        stats.read(wire, fields, 4, self._stat_names)
        return _Events(line, repeated(names, kind), offset, duration, occurrences, stats)

    def _describe(self, ids: list[int]) -> tuple[list[str | None], Stats]:
        """Return the name and the stats that all events of each kind share."""
        kinds = [self._kinds.get(id_) for id_ in ids]
        names = [None if kind is None else as_text(kind.name) for kind in kinds]
        shared = self._stats_of([Line() if kind is None else kind for kind in kinds], 5)
        # On a TPU the name is the op's whole HLO text.
        short = [n for n, kind in enumerate(kinds) if self._is_tpu and kind and kind.display_name]
        shared.set("long_name", np.array(short, np.int64), [names[n] for n in short])
        for n in short:
            names[n] = as_text(self._kinds[ids[n]].display_name)
        return names, shared

    def _at_ps(self, events: _Events) -> Ints:
        """Count from the first line's start, as picoseconds since the epoch would overflow."""
        starts = np.array([at for *_, at in self._lines])
        return np.asarray((starts - starts[0]).take(events.line) * 1000 + events.offset_ps)

    def _program_runs(self) -> Ints:
        """Return rows of the start, end and id of each. A TPU's ops do not say whose they are."""
        lines = [n for n, (_, name, _) in enumerate(self._lines) if name == "XLA Modules"]
        runs = []
        for events in self._events(lines if self._is_tpu else ()):
            start, flows = self._at_ps(events), events.stats.get("_c", np.arange(len(events.line)))
            spans = zip(start.tolist(), (start + events.duration_ps).tolist(), flows, strict=True)
            runs += [(*span, self._programs[flow]) for *span, flow in spans if flow is not None]
        return np.array(sorted(runs), np.int64)

    def _note_programs(self, events: _Events, is_kernel: Mask, runs: Ints) -> None:
        at_ps = self._at_ps(events)
        start, end, program = runs[np.searchsorted(runs[:, 0], at_ps, "right") - 1].T
        inside = np.flatnonzero(is_kernel & (start <= at_ps) & (at_ps < end))
        events.stats.set("correlation", inside, program[inside])

    def _categories(self, events: _Events, is_timed: Mask) -> Ints:
        """Return PyTorch's category for each event, and add the args that it would have."""
        events.stats.copy("correlation_id", "correlation", is_timed)
        rules: _Rules = [("other", is_timed)]
        if self._device:
            rules = self._on_device(events, is_timed, self._device)
        elif self.name.startswith("/host:"):
            rules = self._on_host(events, is_timed)
        codes = [_CATEGORIES.index(category) for category, _ in rules]
        return np.select([mask & is_timed for _, mask in rules], codes, _CATEGORIES.index("total"))

    def _on_host(self, events: _Events, is_timed: Mask) -> _Rules:
        stats = events.stats
        enqueues = (lookup(events.name, lambda n: n == "DoEnqueueProgram") == 1) & stats.has("_p")
        rows = np.flatnonzero(enqueues & is_timed)
        stats.set("correlation", rows, [self._programs[flow] for flow in stats.get("_p", rows)])
        is_call, is_op = enqueues | stats.has("correlation_id"), stats.has("hlo_op")
        is_frame = lookup(events.name, lambda name: bool(name) and name[0] == "$") == 1
        rows = np.flatnonzero(is_op & is_timed & ~(is_call | is_frame | stats.has("name")))
        keys = (stats.get(key, rows) for key in ("hlo_module", "program_id", "hlo_op"))
        stats.set("name", rows, list(map(self._hlo.name_of, *keys)))
        return [
            ("cuda_runtime", is_call),
            ("python_function", is_frame),
            ("cpu_op", is_op & ~stats.has("step_num")),
            ("user_annotation", is_timed),
        ]

    def _on_device(self, events: _Events, is_timed: Mask, device: re.Match[str]) -> _Rules:
        stats, rows = events.stats, np.flatnonzero(is_timed)
        ids, names, _ = zip(*self._lines, strict=True)
        stats.set("device", rows, np.full(len(rows), int(device[2][:18])))
        stats.set("stream", rows, np.array(ids).take(events.line[rows]))
        on_stream = np.array([name.startswith("Stream #") for name in names]).take(events.line)
        rules = [("kernel", on_stream & stats.has("kernel_details"))]
        undecided = on_stream & is_timed & ~rules[0][1]
        for key, category in _TRANSFERS.items():
            rules.append((category, is_transfer := undecided & stats.has(key)))
            undecided, rows = undecided & ~is_transfer, np.flatnonzero(is_transfer)
            sizes = (_SIZE.search(str(details)) for details in stats.get(key, rows))
            stats.set("bytes", rows, [size and int(size[1]) for size in sizes])
        is_core = self._is_tpu and device[0] == self.name
        # The other lines repeat the time of these.
        has_ops = np.array([is_core and name == "XLA Ops" for name in names]).take(events.line)
        return [*rules, ("kernel", has_ops), ("gpu_user_annotation", is_timed)]

    def _flow_ends(self, events: _Events, ts_ns: Ints, is_timed: Mask) -> list[dict[str, Any]]:
        ends = []
        for phase, key, binding in (("s", "_p", None), ("f", "_c", "e")):
            rows = np.flatnonzero(events.stats.has(key) & is_timed)
            types, ids = events.stats.get(f"{key}t", rows, 0), events.stats.get(key, rows)
            fixed = {"ph": phase, "cat": "xla", "name": "xla", "pid": self.name, "bp": binding}
            for row, type_, id_ in zip(rows.tolist(), types, ids, strict=True):
                own = {"tid": str(self._lines[events.line[row]][0]), "ts_ns": int(ts_ns[row])}
                ends.append((row, fixed | own | {"id": f"{type_}:{id_}"}))
        return [end for _, end in sorted(ends, key=lambda pair: pair[0])]
