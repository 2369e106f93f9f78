"""Decide an entry's kind, across vendors and eras."""

import re
from functools import partial
from operator import eq

import numpy as np
import pyarrow as pa

from tracewh.formats import KINDS
from tracewh.formats.arrays import MISSING, Ints, is_valid, lookup

# The names of processes, under (pid, None), and of threads, under (pid, tid).
RowNames = dict[tuple[str | None, str | None], str]
KIND = {name: code for code, name in enumerate(KINDS)}
HOST_WORK = ("op", "annotation", "runtime")
DEVICE_WORK = ("kernel", "memcpy", "memset")

_BY_CATEGORY = {
    "cpu_op": "op",
    "operator": "op",
    "user_annotation": "annotation",
    "cuda_runtime": "runtime",
    "cuda_driver": "runtime",
    "runtime": "runtime",
    "mtia_runtime": "runtime",
    "xpu_runtime": "runtime",
    "xpu_driver": "runtime",
    "privateuse1_runtime": "runtime",
    "privateuse1_driver": "runtime",
    "kernel": "kernel",
    "gpu_memcpy": "memcpy",
    "memcpy": "memcpy",
    "gpu_memset": "memset",
    "memset": "memset",
    "cuda_sync": "sync",
    "xpu_sync": "sync",
    # Early versions of PyTorch's Python exporter write instants as spans.
    "cpu_instant_event": "instant",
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
_TASKS = (("MEMCPY", "memcpy"), ("MEMSET", "memset"), ("EVENT_", "sync"), ("NOTIFY_", "sync"))
_STEP = re.compile(r"ProfilerStep#([0-9]{1,18})")
_SPAN = -1


def is_kind(kinds: Ints, *names: str) -> np.ndarray:
    found = np.zeros(len(kinds), np.bool_)
    for name in names:
        # On bytes, comparing is many times as fast as looking up.
        found |= kinds == KIND[name]
    return found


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


def classify_by_row(kinds: Ints, events: pa.RecordBatch, names: RowNames) -> Ints:
    """Correct the kind of spans with no category, once the names of all rows are known."""

    def process(pid: str | None) -> str:
        return names.get((pid, None), pid or "")

    found = lookup(events["pid"], lambda pid: KIND[_BY_PROCESS.get(process(pid), "op")])
    on_npu = found == KIND["kernel"]
    found[on_npu] = lookup(events["name"], _task_kind)[on_npu]

    # JAX's JSON: on the host, as in an XSpace; on a device, only streams and TPU ops are work.
    on_host = lookup(events["pid"], lambda pid: "/host:" in process(pid)) == 1
    found[on_host & ~is_valid(events["hlo_op"])] = KIND["annotation"]
    found[on_host & is_valid(events["correlation"])] = KIND["runtime"]
    on_device = lookup(events["pid"], lambda pid: "/device:" in process(pid)) == 1
    found[on_device] = KIND["gpu_annotation"]
    for (pid, tid), line in names.items():
        is_tpu = line == "XLA Ops" and re.search(r"/device:TPU:\d+(?! Sparse)", process(pid))
        if is_tpu or (line.startswith("Stream #") and "/device:" in process(pid)):
            rows = lookup(events["pid"], partial(eq, pid)) & lookup(events["tid"], partial(eq, tid))
            found[rows == 1] = lookup(events["name"], _task_kind)[rows == 1]

    undecided = (kinds == KIND["op"]) & (lookup(events["cat"], lambda cat: not cat) == 1)
    return np.where(undecided, found, kinds).astype(np.int8)


def device_number(pid: str | None, names: RowNames) -> int:
    """Return the device that a row stands for, where the event's args do not say."""
    named = re.search(r"/device:\w+:(\d{1,9})", names.get((pid, None), ""))
    return int(named[1]) if named else number_in(pid)


def _task_kind(name: str | None) -> int:
    task = (name or "").upper().replace(" ", "_")
    return KIND[next((kind for start, kind in _TASKS if task.startswith(start)), "kernel")]


def step_number(name: str | None) -> int:
    step = _STEP.fullmatch(name or "")
    return int(step[1]) if step else MISSING


def number_in(pid_or_tid: str | None) -> int:
    """Return the device or stream that a device row's pid or tid names.

    >>> number_in("stream 7"), number_in("3"), number_in("[TP01] 1")
    (7, 3, 1)
    """
    number = re.fullmatch(r"(?:\[.*\] )?(?:[A-Za-z]+ )?(-?[0-9]{1,18})", pid_or_tid or "")
    return int(number[1]) if number else MISSING
