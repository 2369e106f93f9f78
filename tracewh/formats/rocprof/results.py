"""Read the results JSON. Its records name things by number, from tables that come before them."""

import json
from collections.abc import Generator, Iterator
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.errors import BadTrace, NotATrace
from tracewh.formats.ahead import one_ahead
from tracewh.formats.arrays import MISSING, from_ints, lookup, repeated, single, to_ints
from tracewh.formats.content import Content, as_utf8
from tracewh.formats.engine import run_query
from tracewh.formats.rocprof.cursor import Cursor, Cut, Invalid
from tracewh.formats.rocprof.records import Records, gpu_properties
from tracewh.formats.trace import Trace

_BLOCK_BYTES = 8 << 20
_RECORD = {
    "kind": "kind",
    "operation": "operation",
    "start": "start_timestamp",
    "end": "end_timestamp",
    "thread": "thread_id",
    "correlation": "correlation_id.internal",
}
_KERNEL = {
    "stream": "stream_id.handle",
    "device": "dispatch_info.agent_id.handle",
    "queue": "dispatch_info.queue_id.handle",
    "kernel": "dispatch_info.kernel_id",
    **{f"grid{axis}": f"dispatch_info.grid_size.{axis.lower()}" for axis in "XYZ"},
    **{f"block{axis}": f"dispatch_info.workgroup_size.{axis.lower()}" for axis in "XYZ"},
}
_COPY = {"stream": "stream_id.handle", "bytes": "bytes"}
_COPY |= {"source": "src_agent_id.handle", "target": "dst_agent_id.handle"}
# All that is read of each list, by its place in the file. The rest includes the command line.
_LISTS = {
    "metadata": {"pid": "pid", "host": "node.hostname:VARCHAR"},
    "agents": {"handle": "id.handle", "type": "type", "node": "logical_node_id"}
    | {"name": "product_name:VARCHAR", "units": "cu_count", "version": "gfx_target_version"},
    "kernel_symbols": {"id": "kernel_id", "name": "formatted_kernel_name:VARCHAR"},
    "strings.buffer_records": {"operations": "operations:VARCHAR[]"},
    "strings.marker_api": {"id": "key", "name": "value:VARCHAR"},
    "buffer_records.kernel_dispatch": _RECORD | _KERNEL,
    "buffer_records.memory_copy": _RECORD | _COPY,
    **{f"buffer_records.{api}_api": _RECORD for api in ("hip", "marker", "rccl", "hsa")},
}
_NAMING = {"metadata", "agents", "kernel_symbols", "strings.buffer_records", "strings.marker_api"}
_GPU = 2


def read(content: Content, scratch: Path, workers: Executor) -> Iterator[Trace]:
    cursor = Cursor(blocks := as_utf8(content.blocks(_BLOCK_BYTES)))
    processes: list[_Process] = []
    is_cut = False
    try:
        for key in cursor.members():
            for _ in cursor.items() if key == "rocprofiler-sdk-tool" else _passed(cursor):
                processes.append(process := _Process(scratch))
                with closing(one_ahead(_pieces(cursor), workers)) as pieces:
                    for place, text in pieces:
                        process.add(place, _parsed(place, text))
    except Cut:
        is_cut = True
    except (Invalid, duckdb.InvalidInputException) as error:
        if content.warning:
            raise content.no_events() from error
        raise BadTrace("is rocprofv3's JSON, but is not valid. Copy or record it again.") from error
    has_junk = sum(len(block.strip()) for block in blocks) > 0
    prefix = content.path.name.partition("_results")[0] if len(processes) == 1 else ""
    traces = [trace for process in processes if (trace := process.finish(prefix))]
    if not traces and not (is_cut or content.warning):
        # A launcher's process writes a file too.
        raise NotATrace("has no records. Record with rocprofv3 --kernel-trace --hip-trace.")
    if not traces:
        raise content.no_events(is_cut)
    header = traces[-1].header
    if is_cut:
        header.truncated = True
        header.warnings.append(f"ends early; loaded its first {traces[-1].entries:,} entries.")
    elif content.warning or has_junk:
        header.warnings.append(content.warning or "goes on after its end, which was ignored.")
    yield from traces


def _passed(cursor: Cursor) -> list[None]:
    cursor.skip()
    return []


def _pieces(cursor: Cursor, within: str = "") -> Generator[tuple[str, bytes], None, None]:
    """Yield each wanted list of one process in pieces, of which the first is empty."""
    for key in cursor.members():
        place = within + key
        if place in ("strings", "buffer_records"):
            yield from _pieces(cursor, f"{place}.")
        elif place == "metadata":
            yield place, b"{%b}" % b",".join(cursor.pieces())
        elif place in _LISTS:
            yield place, b""
            yield from ((place, piece) for piece in cursor.pieces())
        else:
            cursor.skip()


def _parsed(place: str, elements: bytes) -> pa.Table:
    shape: dict[str, Any] = {}
    terms = []
    for alias, spec in _LISTS[place].items():
        path, _, type_ = spec.partition(":")
        *outer, last = path.split(".")
        level = shape
        for key in outer:
            level = level.setdefault(key, {})
        level[last] = type_ or "BIGINT"
        terms.append(f'each.{path} AS "{alias}"')
    each = f"unnest(from_json(text, '{json.dumps([shape])}')) AS each"
    text = pa.table({"text": [f"[{elements.decode(errors='replace')}]"]})
    return run_query(f"SELECT {', '.join(terms)} FROM (SELECT {each} FROM input)", text)


class _Process:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._tables: dict[str, pa.Table] = {}
        self._waiting: list[tuple[str, pa.Table]] = []
        self._records: Records | None = None

    def add(self, place: str, table: pa.Table) -> None:
        if place in _NAMING:
            self._tables[place] = pa.concat_tables([self._tables.get(place, table[:0]), table])
        elif len(table):
            self._waiting.append((place, table))
            # With its keys sorted, as by jq, a file has the records first.
            if self._tables.keys() == _NAMING:
                self._convert()

    def finish(self, prefix: str) -> Trace | None:
        self._convert()
        if self._records is None:
            return None
        facts = self._facts()
        return self._records.trace(facts.get("host"), prefix, facts.get("pid") is not None)

    def _table(self, place: str) -> pa.Table:
        return self._tables[place] if place in self._tables else _parsed(place, b"")

    def _facts(self) -> dict[str, Any]:
        return dict(next(iter(self._table("metadata").to_pylist()), {}))

    def _convert(self) -> None:
        agents = [row for row in self._table("agents").to_pylist() if row["type"] == _GPU]
        agents.sort(key=lambda row: row["node"] or 0)
        devices = {row["handle"]: number for number, row in enumerate(agents)}
        gpus = [gpu_properties(row["name"], row["units"], row["version"]) for row in agents]
        for place, table in self._waiting:
            pid = self._facts().get("pid") or 0
            records = self._records or Records(pid, self._scratch, dict(enumerate(gpus)))
            self._records = records
            columns = {key: single(table[key]) for key in table.column_names}
            columns["name"] = self._operations(columns)
            for key in {"device", "source", "target"} & columns.keys():
                found = lookup(columns[key].dictionary_encode(), lambda h: devices.get(h, MISSING))
                columns[key] = from_ints(found, found != MISSING)
            if place.endswith("kernel_dispatch"):
                names = self._named("kernel_symbols", columns["kernel"]).fill_null("(unnamed)")
                records.add_kernels(pa.record_batch(columns | {"name": names.dictionary_encode()}))
            elif place.endswith("memory_copy"):
                records.add_copies(pa.record_batch(columns))
            elif place.endswith("marker_api"):
                call = columns["name"]
                is_loose = lookup(call, lambda n: n in ("roctxProcessRangeA", "roctxRangeStartA"))
                labels = self._named("strings.marker_api", columns["correlation"])
                columns["name"] = pc.coalesce(labels, call.dictionary_decode()).dictionary_encode()
                records.add_markers(pa.record_batch(columns | {"is_loose": from_ints(is_loose)}))
            else:
                records.add_calls(pa.record_batch(columns))
        self._waiting = []

    def _named(self, place: str, ids: pa.Array) -> pa.Array:
        table = self._table(place)
        return single(table["name"].take(pc.index_in(ids, table["id"])))

    def _operations(self, columns: dict[str, pa.Array]) -> pa.Array:
        kinds = self._table("strings.buffer_records")["operations"].to_pylist()
        known = {
            kind << 16 | operation: name
            for kind, names in enumerate(kinds)
            for operation, name in enumerate(names or ())
        }
        codes = to_ints(columns["kind"], -1) << 16 | to_ints(columns["operation"], -1)
        used, places = np.unique(codes, return_inverse=True)
        return repeated([known.get(code) or "(unnamed)" for code in used.tolist()], places)
