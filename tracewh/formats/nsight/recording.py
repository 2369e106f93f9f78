"""Read each table of an export once, and hand its rows to their processes."""

import re
from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.errors import BadTrace
from tracewh.formats.ahead import one_ahead
from tracewh.formats.arrays import Mask, distinct, from_ints, is_valid, lookup, repeated, to_ints
from tracewh.formats.nsight import nccl
from tracewh.formats.nsight.database import Database
from tracewh.formats.nsight.facts import ID_MASK, THREAD_BITS, Facts
from tracewh.formats.nsight.strings import Strings
from tracewh.formats.nsight.syncs import Syncs
from tracewh.formats.process import Process, blocks_per_sm, triple
from tracewh.formats.ranges import Ranges
from tracewh.formats.trace import Trace

_CUPTI = "CUPTI_ACTIVITY_KIND_"
_TIMES = {"start": "start", "end": "end"}
_ON_HOST = _TIMES | {"owner": "globalTid"}
_ON_STREAM = {"owner": "globalPid", "stream": "streamId", "correlation": "correlationId"}
_ON_DEVICE = _TIMES | _ON_STREAM | {"device": "deviceId", "context": "contextId"}
_EVENT = {"event": "eventId", "serial": "eventSyncId"}
_NVTX = {"type": "eventType", "text": "text:text", "text_id": "textId", "domain": "domainId"}
_MARK, _PUSHED, _STARTED = 34, 59, 60
# A library's ranges lie between an op and its launch, where they would hide the op.
_LIBRARY = r"^(nccl[A-Z]|cublas|cudnn|cusparse|cusolver|cufft|nvshmem|cub::|thrust::|cuda::)"
_VERSION = r"_v[0-9]{4,}$"
_DIRECTIONS = dict(
    enumerate(["HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD", "DtoA", "DtoD", "HtoH", "PtoP"], 1)
)
_DIRECTIONS |= {11: "HtoD", 12: "DtoH", 13: "DtoD"}
_MEMORIES = ("Pageable", "Pinned", "Device", "Array", "Managed", "Device Static", "Managed Static")
_OVERHEAD_TABLES = ("PROFILER_OVERHEAD", f"{_CUPTI}OVERHEAD")
# Its other records of overhead span the job's own calls, or its start.
_STALL = r"(?i)flush|buffer|chunk|loading$"


class _Process(Process):
    def __init__(self, key: int, scratch: Path, file_bytes: int, schemas: nccl.Schemas) -> None:
        super().__init__(key & ID_MASK, scratch, file_bytes)
        self.ranges, self.syncs = Ranges(self), Syncs()
        self.collectives = nccl.Collectives(schemas)
        self.has_ranges = False
        # When each thread's first call starts, and its last.
        self.calling: dict[int, tuple[int, int]] = {}

    def note_calls(self, rows: pa.RecordBatch) -> None:
        start, threads = to_ints(rows["start"], 0), to_ints(rows["thread"])
        for thread in distinct(threads):
            times = np.append(start[threads == thread], self.calling.get(thread, start[:0]))
            self.calling[thread] = int(times.min()), int(times.max())

    def is_between_calls(self, rows: pa.RecordBatch) -> Mask:
        threads = rows["thread"].dictionary_encode()
        first = lookup(threads, lambda thread: self.calling.get(thread, (0, 0))[0])
        last = lookup(threads, lambda thread: self.calling.get(thread, (0, 0))[1])
        return np.asarray((first < to_ints(rows["start"])) & (to_ints(rows["start"]) < last))


class Recording:
    def __init__(self, database: Database, scratch: Path, workers: Executor) -> None:
        self._database, self._scratch, self._workers = database, scratch, workers
        self._strings = Strings(database)
        self._facts = Facts(database, self._strings)
        self._schemas = nccl.schemas_in(database)
        self._processes: dict[int, _Process] = {}

    def traces(self) -> list[Trace]:
        for read in (self._ranges, self._calls, self._kernels, self._transfers, self._graphs):
            read()
        seen = self._processes
        ranks = {key: each for key, each in seen.items() if each.streams}
        ranks = ranks or {key: each for key, each in seen.items() if each.has_ranges}
        ranks = ranks or {key: each for key, each in seen.items() if each.calling}
        if not ranks:
            raise BadTrace("has no CUDA or NVTX events. Record with `nsys profile -t cuda,nvtx`.")
        left_out = sum(each.has_ranges for key, each in seen.items() if key not in ranks)
        self._processes = ranks
        self._syncs()
        self._others()

        def place(key: int) -> tuple[list[int], int]:
            return sorted(self._facts.gpu_id(ranks[key], n) for n in ranks[key].devices), key

        order = sorted(ranks, key=place)
        headers = [self._facts.header(key, ranks[key]) for key in order]
        if left_out:
            headers[0].warnings.append(
                f"has {left_out:,} process(es) with NVTX ranges and no device work, now left out."
            )
        names = self._facts.thread_names
        return [ranks[k].trace(header, names[k]) for k, header in zip(order, headers, strict=True)]

    def _read(
        self, table: str, columns: Mapping[str, str], *, only_known: bool = False
    ) -> Iterator[tuple[_Process, pa.RecordBatch]]:
        held = self._database.columns(table)
        vital = {columns[key] for key in ("start", "end", "owner") if key in columns}
        if held and (lacking := vital - held):
            raise BadTrace(f"has no column {min(lacking)} in its table {table}. Export it again.")
        batches = self._database.batches(table, columns)
        with closing(batches), closing(one_ahead(batches, self._workers)) as ahead:
            for batch in ahead:
                owners = to_ints(batch["owner"], 0)
                numbers = {key: batch[key] for key in columns} | {
                    key: batch[key].fill_null(0) for key in ("device", "stream") if key in columns
                }
                rows = pa.record_batch(numbers | {"thread": from_ints(owners & ID_MASK)})
                for key in sorted(keys := distinct(owners >> THREAD_BITS)):
                    if key not in self._processes and not only_known:
                        size = self._database.size
                        self._processes[key] = _Process(key, self._scratch, size, self._schemas)
                    if key in self._processes:
                        own = from_ints(np.flatnonzero(owners >> THREAD_BITS == key))
                        yield self._processes[key], rows.take(own) if len(keys) > 1 else rows

    def _ranges(self) -> None:
        payload = {"payload": "binaryData:bytes"} if self._schemas else {}
        for process, rows in self._read("NVTX_EVENTS", _ON_HOST | _NVTX | payload):
            rows = rows.filter(pc.is_in(rows["type"], pa.array([_MARK, _PUSHED, _STARTED])))
            process.has_ranges |= len(rows) > 0
            text = pc.coalesce(rows["text"], self._strings.text(rows["text_id"]), "(unnamed)")
            in_domain = pc.if_else(pa.array(to_ints(rows["domain"], 0) != 0), text, None)
            is_library = pc.match_substring_regex(in_domain, _LIBRARY).fill_null(False)
            if len(own := rows.filter(is_library)):
                process.on_host("nvtx_library", text.filter(is_library), own, {})
                if payload:
                    process.collectives.add_ranges(text.filter(is_library), own)
            is_loose = (to_ints(rows["type"]) == _STARTED) & is_valid(rows["end"])
            more = {"text": text, "is_loose": from_ints(is_loose.view(np.int8))}
            more |= {"correlation": pa.nulls(len(rows), pa.int64())}
            ranges = pa.record_batch({key: rows[key] for key in (*_TIMES, "thread")} | more)
            process.ranges.add(ranges.filter(pc.invert(is_library)))
        for process in self._processes.values():
            process.ranges.finish()

    def _calls(self) -> None:
        columns = {"name": "nameId", "class": "eventClass", "correlation": "correlationId"}
        for process, rows in self._read(f"{_CUPTI}RUNTIME", _ON_HOST | columns):
            process.note_calls(rows)
            names = self._strings.names(rows["name"], without=_VERSION)
            is_driver = to_ints(rows["class"]) == 1
            cat = repeated(["cuda_runtime", "cuda_driver"], is_driver.view(np.int8))
            process.on_host(cat, names, rows, {"correlation": rows["correlation"]})
            process.syncs.add_calls(names, rows["correlation"])
            process.collectives.add_calls(names, rows)

    def _work(
        self, table: str, columns: Mapping[str, str]
    ) -> Iterator[tuple[_Process, pa.RecordBatch]]:
        for process, rows in self._read(_CUPTI + table, {**_ON_DEVICE, **columns}):
            process.syncs.add_work(rows)
            yield process, rows

    def _kernels(self) -> None:
        held = self._database.columns(f"{_CUPTI}KERNEL")
        name = next((n for n in ("demangledName", "mangledName") if n in held), "shortName")
        shape = [prefix + axis for prefix in ("grid", "block") for axis in "XYZ"]
        memory = "staticSharedMemory", "dynamicSharedMemory"
        columns = {key: key for key in (*shape, *memory, "registersPerThread", "graphNodeId")}
        for process, rows in self._work("KERNEL", columns | {"name": name}):
            names = self._strings.names(rows["name"])
            devices = pc.unique(rows["device"]).to_pylist()
            sms = {n: self._facts.gpu(process, n).get("numSms", 0) for n in devices}
            args = {
                "registers per thread": rows["registersPerThread"],
                "shared memory": pc.add(*(rows[key] for key in memory)),
                "block": triple(rows, "block"),
                "grid": triple(rows, "grid"),
                "blocks per SM": blocks_per_sm(rows, sms),
                "graph node id": rows["graphNodeId"],
                **process.collectives.args(names, rows["correlation"]),
            }
            process.on_device("kernel", names, rows, args)

    def _transfers(self) -> None:
        kinds = {key: key for key in ("copyKind", "srcKind", "dstKind")}
        for process, rows in self._work("MEMCPY", kinds | {"bytes": "bytes"}):
            codes = np.stack([to_ints(rows[key], -1) for key in kinds], axis=1)
            used, places = np.unique(codes, axis=0, return_inverse=True)
            names = repeated([_copy_name(*each) for each in used.tolist()], places.ravel())
            process.on_device("gpu_memcpy", names, rows, {"bytes": rows["bytes"]})
        for process, rows in self._work("MEMSET", {"memory": "memKind", "bytes": "bytes"}):
            used, places = np.unique(to_ints(rows["memory"]), return_inverse=True)
            names = repeated([f"Memset ({_memory(code)})" for code in used.tolist()], places)
            process.on_device("gpu_memset", names, rows, {"bytes": rows["bytes"]})

    def _graphs(self) -> None:
        for process, rows in self._work("GRAPH_TRACE", {"graph": "graphId"}):
            used, places = np.unique(to_ints(rows["graph"], 0), return_inverse=True)
            names = repeated([f"CUDA graph {graph}" for graph in used.tolist()], places)
            process.on_device("kernel", names, rows, {"graph id": rows["graph"]})

    def _syncs(self) -> None:
        marks, syncs = f"{_CUPTI}CUDA_EVENT", f"{_CUPTI}SYNCHRONIZATION"
        for process, rows in self._read(marks, _ON_STREAM | _EVENT, only_known=True):
            process.syncs.add_marks(rows)
        for process, rows in self._read(syncs, _ON_DEVICE | _EVENT, only_known=True):
            process.syncs.add_syncs(rows)
        for process in self._processes.values():
            for rows in process.syncs.described():
                args = {
                    "wait_on_stream": rows["source_stream"],
                    "wait_on_cuda_event_record_corr_id": rows["recorded_by"],
                }
                process.on_device("cuda_sync", rows["name"], rows, args)

    def _others(self) -> None:
        named = _ON_HOST | {"name": "nameId"}
        for process, rows in self._read("OSRT_API", named, only_known=True):
            process.on_host("os_runtime", self._strings.names(rows["name"]), rows, {})
        for table in _OVERHEAD_TABLES:
            for process, rows in self._read(table, named, only_known=True):
                names = self._strings.names(rows["name"])
                stalls = lookup(names, lambda name: bool(re.search(_STALL, name or ""))) == 1
                stalls &= process.is_between_calls(rows)
                cat = repeated(["nsight_overhead", "overhead"], stalls.view(np.int8))
                process.on_host(cat, names, rows, {})


def _memory(code: int) -> str:
    return _MEMORIES[code] if 0 <= code < len(_MEMORIES) else "Unknown"


def _copy_name(kind: int, source: int, target: int) -> str:
    return f"Memcpy {_DIRECTIONS.get(kind, 'Unknown')} ({_memory(source)} -> {_memory(target)})"
