"""Turn the ranges of NVTX and ROCTx into ops and annotations.

Under `emit_nvtx`, PyTorch opens a range for each op, and appends the op's numbers to its name.
"""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.formats.arrays import (
    MISSING,
    Ints,
    Mask,
    from_ints,
    is_valid,
    lookup,
    repeated,
    single,
    to_ints,
)
from tracewh.formats.process import Process

_OP = re.compile(
    r"(?:aten|autograd|c10d|prims|torch)::|record_param_comms$|torch\.distributed\.ddp\.reducer::"
)
# A user's own range may look like these, so they must also have a number from PyTorch.
_NUMBERED_OP = re.compile(
    r"(?!FSDP)\w+::[\w.]+$|detach_?$|triton_|Torch-Compiled Region|TorchDynamo Cache|CompiledFunc"
)
_ROOT = "autograd::engine::evaluate_function: "
_NODE = re.compile(r"Backwards?\d*$|^torch::autograd::")
_NUMBER = r"^[0-9]{1,18}$"
_PLACE = ["start", "end", "thread"]


class Ranges:
    """Those of one process. A few wait for `finish`, as they depend on rows that may come later."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._roots: list[pa.RecordBatch] = []
        self._nodes: list[pa.RecordBatch] = []
        self._loose: list[pa.RecordBatch] = []

    def add(self, rows: pa.RecordBatch) -> None:
        """`rows` has `start`, `end`, `thread`, `text`, `correlation` and `is_loose`.

        A loose range was opened and closed by its id, and so need not nest.
        """
        rows = _parsed(rows)
        is_loose = to_ints(rows["is_loose"]) == 1
        is_root = lookup(rows["name"], lambda name: (name or "").startswith(_ROOT)) == 1
        is_root &= ~is_loose
        is_node = _is_node(rows) & is_valid(rows["seq"]) & ~is_root
        for held, mask in ((self._roots, is_root), (self._nodes, is_node), (self._loose, is_loose)):
            if mask.any():
                held.append(_some(rows, mask))
        self._emit(_some(rows, ~(is_root | is_loose)))

    def finish(self) -> None:
        if self._roots:
            roots = _joined(self._roots)
            self._emit(_with_numbers(roots, _joined(self._nodes)) if self._nodes else roots)
        if self._loose:
            loose = _joined(self._loose)
            crosses = _on_threads_that_cross(loose)
            self._emit(_some(loose, ~crosses))
            self._emit(_some(loose, crosses), lane=" ranges")

    def _emit(self, rows: pa.RecordBatch, lane: str = "") -> None:
        names, has_seq = rows["name"], is_valid(rows["seq"])
        is_op = has_seq | (lookup(names, lambda name: bool(_OP.match(name or ""))) == 1)
        may_be_op = lookup(names, lambda name: bool(_NUMBERED_OP.match(name or ""))) == 1
        is_op |= may_be_op & is_valid(rows["op_id"])
        args = {
            "Input Dims": rows["sizes"],
            # Only whether it is 0 can be known: a backward op's is not.
            "Fwd thread id": from_ints(_is_node(rows).astype(np.int64), has_seq),
            "Sequence number": rows["seq"],
            "op_id": rows["op_id"],
            "correlation": rows["correlation"],
        }
        cat = repeated(["user_annotation", "cpu_op"], is_op.view(np.int8))
        self._process.on_host(cat, names, rows, args, lane)


def _is_node(rows: pa.RecordBatch) -> Mask:
    found = lookup(rows["name"], lambda n: bool(n and (n.startswith(_ROOT) or _NODE.search(n))))
    return np.asarray(found == 1)


def _some(rows: pa.RecordBatch, mask: Mask) -> pa.RecordBatch:
    return rows if mask.all() else rows.take(from_ints(np.flatnonzero(mask)))


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    table = pa.Table.from_batches(batches).unify_dictionaries()
    return pa.record_batch(list(map(single, table.columns)), table.column_names)


def _parsed(rows: pa.RecordBatch) -> pa.RecordBatch:
    """Part `name[, seq = N][, op_id = N][, sizes = [...]][, input_op_ids = [...]]`."""
    text = _cut(rows["text"], "input_op_ids", r"^\[.*\]$")[0]
    text, sizes = _cut(text, "sizes", r"^\[[\[\]0-9, -]*\]$")
    text, op_id = _cut(text, "op_id", _NUMBER)
    text, seq = _cut(text, "seq", _NUMBER)
    shapes = sizes.dictionary_encode()
    compact = pa.array(map(_compact, shapes.dictionary.to_pylist()), pa.string())
    columns = {
        "name": text.dictionary_encode(),
        "sizes": compact.take(shapes.indices).dictionary_encode(),
        "op_id": op_id.cast(pa.int64()),
        "seq": seq.cast(pa.int64()),
    }
    # A mark ends where it starts. So does a range that was left open, at a time that means nothing.
    columns["end"] = pc.if_else(pc.equal(rows["start"], rows["end"]), None, rows["end"])
    kept = ("start", "thread", "correlation", "is_loose")
    return pa.record_batch(columns | {key: rows[key] for key in kept})


def _cut(text: pa.Array, key: str, valid: str) -> tuple[pa.Array, pa.Array]:
    """Return the text without a last `, key = value`, and that value. One regex is far slower."""
    parts = pc.split_pattern(text, f", {key} = ", max_splits=1)
    first, stop = to_ints(parts.offsets)[:-1], to_ints(parts.offsets)[1:]
    if len(parts.values) == len(text) - text.null_count:
        return text, pa.nulls(len(text), pa.string())
    value = parts.values.take(from_ints(first + 1, stop - first == 2))
    fits = pc.match_substring_regex(value, valid).fill_null(False)
    head = parts.values.take(from_ints(first, stop > first))
    return pc.if_else(fits, head, text), pc.if_else(fits, value, None)


def _compact(sizes: str) -> str | None:
    try:
        return json.dumps(json.loads(sizes), separators=(",", ":"))
    except (ValueError, RecursionError):
        return None


def _with_numbers(roots: pa.RecordBatch, nodes: pa.RecordBatch) -> pa.RecordBatch:
    """Give each root the number of the node that it runs, as PyTorch's own profiler does."""
    seq = to_ints(roots["seq"]).copy()
    for thread in pc.unique(nodes["thread"]).to_pylist():
        own = _some(nodes, to_ints(nodes["thread"]) == thread).sort_by("start")
        rows = np.flatnonzero((to_ints(roots["thread"]) == thread) & (seq == MISSING))
        start, end = (to_ints(roots[key])[rows] for key in ("start", "end"))
        first = np.searchsorted(to_ints(own["start"]), start).clip(max=len(own) - 1)
        began = to_ints(own["start"])[first]
        inside = (start <= began) & (began < end)
        seq[rows[inside]] = to_ints(own["seq"])[first[inside]]
    place = roots.schema.get_field_index("seq")
    return roots.set_column(place, "seq", from_ints(seq, seq != MISSING))


def _on_threads_that_cross(rows: pa.RecordBatch) -> Mask:
    """A range that holds more starts than ends, or fewer, overlaps another without nesting."""
    start, end, thread = (to_ints(rows[key]) for key in _PLACE)

    def inside(times: Ints, own: Mask) -> Ints:
        ordered = np.sort(times[own])
        return np.searchsorted(ordered, end[own]) - np.searchsorted(ordered, start[own], "right")

    crosses = np.zeros(len(rows), np.bool_)
    for each in np.unique(thread):
        own = (thread == each) & (end > start)
        crosses[thread == each] = (inside(start, own) != inside(end, own)).any()
    return crosses
