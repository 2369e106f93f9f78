"""Decide an entry's kind, across vendors and eras."""

import re

import numpy as np
import pyarrow as pa

from tracewh.arrays import MISSING, Ints, lookup
from tracewh.warehouse.schema import KINDS

KIND = {name: code for code, name in enumerate(KINDS)}

_BY_CATEGORY = {
    "cpu_op": "op",
    "operator": "op",
    "user_annotation": "annotation",
    "cuda_runtime": "runtime",
    "cuda_driver": "runtime",
    "runtime": "runtime",
    "mtia_runtime": "runtime",
    "xpu_runtime": "runtime",
    "privateuse1_runtime": "runtime",
    "privateuse1_driver": "runtime",
    "kernel": "kernel",
    "gpu_memcpy": "memcpy",
    "memcpy": "memcpy",
    "gpu_memset": "memset",
    "memset": "memset",
    "cuda_sync": "sync",
    "gpu_user_annotation": "gpu_annotation",
    # With no category a span is an op, unless its process says otherwise.
    "": "op",
}
_BY_PHASE = {"M": "metadata", "C": "counter", "E": "end", "i": "instant", "I": "instant"}
_MTIA = {
    "pe_exe": "kernel",
    "remote": "kernel",
    "merge": "kernel",
    "dma_request": "memcpy",
    "event_record": "sync",
    "event_wait": "sync",
}
_BY_PROCESS = {
    "Ascend Hardware": "kernel",
    "CANN": "runtime",
    "Overlap Analysis": "other",
    "HCCL": "other",
    "Communication": "other",
    # The autograd profiler's device rows are nested op ranges, not kernels.
    "CUDA functions": "gpu_annotation",
}
_ASCEND_TASKS = (
    ("MEMCPY", "memcpy"),
    ("MEMSET", "memset"),
    ("EVENT_", "sync"),
    ("NOTIFY_", "sync"),
)
_STEP = re.compile(r"ProfilerStep#([0-9]{1,18})")
_SPAN = -1


def is_kind(kinds: Ints, *names: str) -> np.ndarray:
    return np.array([name in names for name in KINDS]).take(kinds)


def classify(ph: pa.Array, cat: pa.Array, name: pa.Array) -> Ints:
    """Return the kinds that entries have by their own keys. The columns are dictionaries."""
    by_phase = lookup(ph, lambda p: _SPAN if p in ("X", "B") else KIND[_BY_PHASE.get(p, "other")])
    by_category = lookup(cat, lambda c: KIND[_BY_CATEGORY.get((c or "").lower(), "other")])
    if "mtia_ccp_events" in cat.dictionary.to_pylist():
        is_mtia = lookup(cat, lambda c: c == "mtia_ccp_events") == 1
        by_category[is_mtia] = lookup(name, _mtia_kind)[is_mtia]
    kinds = np.where(by_phase == _SPAN, by_category, by_phase).astype(np.int8)
    is_memory = lookup(name, lambda n: n == "[memory]") == 1
    kinds[is_memory & (kinds == KIND["instant"])] = KIND["memory"]
    return kinds


def _mtia_kind(name: str | None) -> int:
    return KIND["kernel" if (name or "").startswith("hccl::") else _MTIA.get(name or "", "other")]


def classify_by_process(kinds: Ints, events: pa.RecordBatch, processes: dict[str, str]) -> Ints:
    """Correct the kind of spans with no category, once the names of all processes are known."""
    by_process = lookup(
        events["pid"], lambda pid: KIND[_BY_PROCESS.get(processes.get(pid, pid), "op")]
    )
    on_device = by_process == KIND["kernel"]
    by_process[on_device] = lookup(events["name"], _ascend_task_kind)[on_device]
    undecided = (kinds == KIND["op"]) & (lookup(events["cat"], lambda cat: not cat) == 1)
    return np.where(undecided, by_process, kinds).astype(np.int8)


def _ascend_task_kind(name: str | None) -> int:
    task = (name or "").upper().replace(" ", "_")
    return KIND[next((kind for start, kind in _ASCEND_TASKS if task.startswith(start)), "kernel")]


def step_number(name: str | None) -> int:
    step = _STEP.fullmatch(name or "")
    return int(step[1]) if step else MISSING


def number_in(pid_or_tid: str | None) -> int:
    """Return the device or stream that a device row's pid or tid names.

    >>> number_in("stream 7"), number_in("3")
    (7, 3)
    """
    number = re.fullmatch(r"(?:[A-Za-z]+ )?(-?[0-9]{1,18})", pid_or_tid or "")
    return int(number[1]) if number else MISSING
