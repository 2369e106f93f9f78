"""What an export says beside its events. Only these fields are read, as others can hold secrets."""

import json
from collections import defaultdict
from typing import Any

import pyarrow as pa

from tracewh.formats.nsight.database import Database
from tracewh.formats.nsight.strings import Strings
from tracewh.formats.process import Process
from tracewh.formats.trace import MAX_NS, Header

# A global id is that of a process, and then this many bits for a thread.
THREAD_BITS = 24
ID_MASK = (1 << THREAD_BITS) - 1
# Kineto's name for each of a GPU's properties, and Nsight's.
_PROPERTIES = {
    "name": "name:text",
    "totalGlobalMem": "totalMemory",
    "computeMajor": "computeMajor",
    "computeMinor": "computeMinor",
    "numSms": "smCount",
}
_LOST = "text LIKE 'Not all CUDA events%' OR text LIKE '%CUDA%events%dropped%'"


class Facts:
    def __init__(self, database: Database, strings: Strings) -> None:
        def values(table: str, *names: str) -> dict[str, str]:
            rows = database.rows(table, "name:text value:text")
            return {name: value for name, value in rows if name in names}

        keys = "EXPORT_PRODUCT_VERSION", "EXPORT_PARAM_TIME_NORMALIZE", "EXPORT_PARAM_TIME_SHIFT"
        export = values("EXPORT_META_DATA", *keys) | values("META_DATA_EXPORT", *keys)
        self._version, is_normalized, shift = map(export.get, keys)
        self._host = values("TARGET_INFO_SYSTEM_ENV", "Hostname").get("Hostname")
        starts = database.rows("TARGET_INFO_SESSION_START_TIME", "utcEpochNs")
        self._start_ns = next((ns for (ns,) in starts if ns and 0 < ns < MAX_NS), None)
        # A shift of 18 digits is the user's own way to the epoch.
        self._is_epoch = is_normalized == "true" or len((shift or "").partition("-")[0]) >= 18

        gpus = database.rows("TARGET_INFO_GPU", " ".join(["id", *_PROPERTIES.values()]))
        self._gpus = {id_: dict(zip(_PROPERTIES, rest, strict=True)) for id_, *rest in gpus}
        seen = database.rows("TARGET_INFO_CUDA_DEVICE", "pid cudaId gpuId")
        self._gpu_ids: dict[tuple[int, int], int] = {
            (pid, number): gpu or 0 for pid, number, gpu in seen
        }
        ranks = database.rows("MPI_RANKS", "globalTid rank")
        self._ranks = {id_ >> THREAD_BITS: n for id_, n in ranks if id_ and 0 <= (n or 0) < 2**31}
        has_text = "text" in database.columns("DIAGNOSTIC_EVENT")
        lossy = database.rows("DIAGNOSTIC_EVENT", "globalPid", _LOST) if has_text else []
        self._lossy = {id_ >> THREAD_BITS for (id_,) in lossy if id_}
        self.thread_names: dict[int, dict[int, str]] = defaultdict(dict)
        threads = [row for row in database.rows("ThreadNames", "globalTid nameId") if row[0]]
        names = strings.text(pa.array([name for _, name in threads], pa.int64())).to_pylist()
        for (id_, _), name in zip(threads, names, strict=True):
            if name:
                self.thread_names[id_ >> THREAD_BITS][id_ & ID_MASK] = name

    def gpu_id(self, process: Process, device: int) -> int:
        """A process numbers only the GPUs that it may see."""
        return self._gpu_ids.get((process.pid, device), device)

    def gpu(self, process: Process, device: int) -> dict[str, Any]:
        return self._gpus.get(self.gpu_id(process, device), {})

    def header(self, key: int, process: Process) -> Header:
        gpus = [{"id": n} | gpu for n in process.devices if (gpu := self.gpu(process, n))]
        values = {
            "nsight": {"version": self._version, "pid": process.pid},
            "host_name": self._host,
            "deviceProperties": gpus,
        }
        header = Header(
            json.dumps(values),
            rank=self._ranks.get(key),
            host=self._host,
            devices=json.dumps(gpus) if gpus else None,
            base_time_ns=0 if self._is_epoch else self._start_ns or 0,
            profiler="nsight",
        )
        if not (self._start_ns or self._is_epoch):
            header.warnings.append("names no start time, so its times are not since the epoch.")
        if key in self._lossy:
            header.warnings.append(
                "may lack its last CUDA events, as Nsight itself reports. "
                "Call cudaProfilerStop before the process ends."
            )
        return header
