"""Turn one process's records into entries, whether they came from JSON or from CSV."""

import json
import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tracewh.formats.arrays import from_ints, lookup, repeated, to_ints
from tracewh.formats.process import Process, blocks_per_sm, triple
from tracewh.formats.ranges import Ranges
from tracewh.formats.trace import Header, Trace

_DIRECTION = re.compile(r"([HD])(?:OST|EVICE)_TO_([HD])")
# The runtime fills and copies with kernels of its own.
_OWN_KERNELS = {"__amd_rocclr_fill": "gpu_memset", "__amd_rocclr_copy": "gpu_memcpy"}
_KERNEL_CATEGORIES = ["kernel", *_OWN_KERNELS.values()]
_CALL_CATEGORIES = ["cuda_runtime", "user_annotation", "rocm_api"]


class Records:
    """Each batch has `start`, `end`, `thread` and `correlation`, and `name` as a dictionary."""

    def __init__(self, pid: int, scratch: Path, gpus: dict[int, dict[str, Any]]) -> None:
        """`gpus` has the properties of each device, under the names that Kineto gives them."""
        self.process, self._gpus = Process(pid, scratch), gpus
        self._ranges = Ranges(self.process)

    def add_kernels(self, rows: pa.RecordBatch) -> None:
        """These also have `device`, `stream`, `queue`, and `grid` and `block` by axis."""
        columns = _on_device(rows)
        for axis in "XYZ":
            # A grid counts work-items here, and blocks in CUDA.
            items, block = to_ints(rows[f"grid{axis}"], 0), to_ints(rows[f"block{axis}"], 0)
            columns[f"grid{axis}"] = from_ints(-(-items // block.clip(1)), block > 0)
        rows = pa.record_batch(columns)
        sms = {device: gpu.get("numSms", 0) for device, gpu in self._gpus.items()}
        args = {
            "queue": rows["queue"],
            "block": triple(rows, "block"),
            "grid": triple(rows, "grid"),
            "blocks per SM": blocks_per_sm(rows, sms),
        }
        cat = repeated(_KERNEL_CATEGORIES, lookup(rows["name"], _kernel_category))
        self.process.on_device(cat, rows["name"], rows, args)

    def add_copies(self, rows: pa.RecordBatch) -> None:
        """These also have `stream`, `bytes`, `source` and `target`, and a direction as `name`."""
        names = [_copy_name(name) for name in rows["name"].dictionary.to_pylist()]
        name = repeated([*names, "Memcpy"], to_ints(rows["name"].indices, len(names)))
        is_upload = pa.array(lookup(name, lambda each: each == "Memcpy HtoD") == 1)
        device = pc.if_else(is_upload, rows["target"], rows["source"])
        rows = pa.record_batch(_on_device(rows.append_column("device", device)))
        on_host = pa.array(lookup(name, lambda each: each == "Memcpy HtoH") == 1)
        work = rows.filter(pc.invert(on_host))
        args = {"bytes": work["bytes"]}
        self.process.on_device("gpu_memcpy", name.filter(pc.invert(on_host)), work, args)
        self.process.on_host("rocm_api", "Memcpy HtoH", rows.filter(on_host), {})

    def add_calls(self, rows: pa.RecordBatch) -> None:
        cat = repeated(_CALL_CATEGORIES, lookup(rows["name"], _call_category))
        rows = pa.record_batch(_on_host(rows))
        self.process.on_host(cat, rows["name"], rows, {"correlation": rows["correlation"]})

    def add_markers(self, rows: pa.RecordBatch) -> None:
        """These also have `is_loose`, as ranges do."""
        columns = _on_host(rows) | {"text": rows["name"].dictionary_decode()}
        self._ranges.add(pa.record_batch(columns))

    def trace(self, host: str | None, prefix: str, knows_pid: bool) -> Trace:
        """`prefix` starts the file's name. A number that is not the pid came from `-o %rank%`."""
        self._ranges.finish()
        process = self.process
        gpus = [{"id": n} | self._gpus[n] for n in process.devices if n in self._gpus]
        values = {"rocprof": {"pid": process.pid}, "host_name": host, "deviceProperties": gpus}
        is_rank = knows_pid and re.fullmatch("[0-9]{1,7}", prefix) and int(prefix) != process.pid
        header = Header(
            json.dumps(values),
            rank=int(prefix) if is_rank else None,
            host=host,
            devices=json.dumps(gpus) if gpus else None,
            profiler="rocprof",
        )
        return process.trace(header, {})


def gpu_properties(name: str | None, units: int | None, version: int | None) -> dict[str, Any]:
    """`version` is the architecture's, such as 90402 for gfx942."""
    major, minor = divmod(version // 100, 100) if version else (None, None)
    return {"name": name, "numSms": units, "computeMajor": major, "computeMinor": minor}


def _on_host(rows: pa.RecordBatch) -> dict[str, pa.Array]:
    columns = dict(zip(rows.schema.names, rows.columns, strict=True))
    # A time that could not be taken is written as 0.
    start = to_ints(rows["start"], 0)
    times = {"start": from_ints(start, (start > 0) & (to_ints(rows["end"], 0) > 0))}
    return columns | times | {key: rows[key].fill_null(0) for key in ("thread", "end")}


def _on_device(rows: pa.RecordBatch) -> dict[str, pa.Array]:
    queue = rows["queue"] if "queue" in rows.schema.names else 0
    stream = pc.coalesce(rows["stream"], queue, 0)
    return _on_host(rows) | {"device": rows["device"].fill_null(0), "stream": stream}


def _kernel_category(name: str | None) -> int:
    return next((n for n, own in enumerate(_OWN_KERNELS, 1) if (name or "").startswith(own)), 0)


def _call_category(name: str | None) -> int:
    """RCCL's call is all that names its kernel's collective. HSA's lie within those of HIP."""
    if re.match("hsa_|ncclGroup", name or ""):
        return _CALL_CATEGORIES.index("rocm_api")
    is_rccl = re.match("p?nccl|msccl", name or "")
    return _CALL_CATEGORIES.index("user_annotation" if is_rccl else "cuda_runtime")


def _copy_name(direction: str) -> str:
    ends = _DIRECTION.search(direction)
    return f"Memcpy {ends[1]}to{ends[2]}" if ends else "Memcpy"
