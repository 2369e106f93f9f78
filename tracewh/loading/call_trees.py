"""Place ops and Python frames in their threads' trees.

This is the only stage whose memory grows with the trace, so it works on one thread at a time, and
a large thread's results go to disk as each is found.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import Ints, Mask, from_ints, to_ints
from tracewh.loading.nesting import NONE, Forest
from tracewh.storage.staging import new_id

_COLUMNS = ("parent_id", "depth", "self_ns", "tree_index", "descendants", "frame_id")
SPILL_ROWS = 200_000


class ByThread:
    """Collects event ids, starts and ends, batch by batch, under their thread."""

    def __init__(self) -> None:
        # Unlike a list of arrays, these grow in place and go back to the system when freed.
        self._buffers: dict[int, tuple[bytearray, bytearray, bytearray]] = defaultdict(
            lambda: (bytearray(), bytearray(), bytearray())
        )

    def add(self, threads: Ints, keep: Mask, ids: Ints, start: Ints, end: Ints) -> None:
        rows = np.flatnonzero(keep)
        if len(rows):
            rows = rows.take(np.argsort(threads.take(rows), kind="stable"))
            columns = ids.astype(np.int32), start, end
            for same in np.split(rows, np.flatnonzero(np.diff(threads.take(rows))) + 1):
                for buffer, column in zip(self._buffers[threads[same[0]]], columns, strict=True):
                    buffer += column.take(same).data

    def threads(self) -> set[int]:
        return set(self._buffers)

    def on(self, thread: int) -> list[Ints]:
        """Return the ids in order, the starts and the ends, which can be changed in place."""
        ids, start, end = self._buffers.get(thread, (b"", b"", b""))
        return [np.frombuffer(ids, np.int32), *(np.frombuffer(b, np.int64) for b in (start, end))]

    def pop(self, thread: int) -> list[Ints]:
        spans = self.on(thread)
        self._buffers.pop(thread, None)
        return spans

    def move(self, thread: int, to: int) -> None:
        columns = [np.append(*both) for both in zip(self.pop(thread), self.pop(to), strict=True)]
        order = np.argsort(columns[0], kind="stable")
        for buffer, column in zip(self._buffers[to], columns, strict=True):
            buffer += column.take(order).data


class _Columns:
    """Columns for some entries, in the order of their ids. NONE stands for NULL."""

    def __init__(self, ids: Ints, scratch: Path) -> None:
        self.ids = ids
        self._scratch = scratch
        self._columns: dict[str, Ints | tuple[Path, np.dtype]] = {}

    def put(self, name: str, values: Ints, order: Ints | None = None) -> None:
        if order is not None:
            values, in_tree_order = np.empty_like(values), values
            values[order] = in_tree_order
        self._columns[name] = values
        if len(values) >= SPILL_ROWS:
            path = self._scratch / new_id()
            path.write_bytes(values.data)
            self._columns[name] = path, values.dtype

    def fill(self, columns: dict[str, Ints], ids: Ints, row_of: Ints) -> None:
        first, last = np.searchsorted(self.ids, np.array([ids[0], ids[-1] + 1], np.int32))
        if first == last:
            return
        rows = row_of.take(self.ids[first:last] - ids[0])
        for name, stored in self._columns.items():
            if isinstance(stored, tuple):
                path, dtype = stored
                values = np.fromfile(path, dtype, last - first, offset=first * dtype.itemsize)
            else:
                values = stored[first:last]
            columns[name][rows] = values


class CallTrees:
    def __init__(self, ops: ByThread, frames: ByThread, points: ByThread, scratch: Path) -> None:
        self._scratch = scratch
        self._found: dict[str, list[_Columns]] = {"events": [], "frames": []}
        self._placed = {"events": 0, "frames": 0}
        for thread in sorted(ops.threads() | frames.threads()):
            self._build(ops.pop(thread), frames.pop(thread), points.pop(thread))

    def _build(self, ops: list[Ints], frames: list[Ints], points: list[Ints]) -> None:
        of_points, at = _Columns(points[0], self._scratch), points[1]
        self._found["events"].append(of_points)
        of_ops, op_ids, op_forest = self._nest("events", ops)
        of_points.put("parent_id", _ids_at(op_ids, op_forest.innermost(at, at)))
        if len(frames[0]):
            _, frame_ids, frame_forest = self._nest("frames", frames)
            reach = np.maximum(op_forest.end, op_forest.start + 1)
            around = frame_forest.innermost(op_forest.start, reach)
            of_ops.put("frame_id", _ids_at(frame_ids, around), op_forest.order)
            of_points.put("frame_id", _ids_at(frame_ids, frame_forest.innermost(at, at)))

    def _nest(self, table: str, spans: list[Ints]) -> tuple[_Columns, Ints, Forest]:
        """Nest the spans, emptying the list so that the unsorted times are freed."""
        found, forest = _Columns(spans[0], self._scratch), Forest(*spans[1:])
        spans.clear()
        ids, order = found.ids.take(forest.order), forest.order
        found.put("parent_id", _ids_at(ids, forest.parent), order)
        found.put("depth", forest.depths(), order)
        first = self._placed[table]
        found.put("tree_index", np.arange(first, first + len(ids), dtype=np.int32), order)
        descendants = forest.descendants()
        found.put("descendants", descendants, order)
        found.put("self_ns", forest.self_times(descendants), order)
        self._placed[table] += len(ids)
        self._found[table].append(found)
        return found, ids, forest

    def columns(self, table: str, event_ids: pa.Array) -> dict[str, pa.Array]:
        """Return the tree columns for a batch of rows in file order."""
        ids = to_ints(event_ids)
        row_of = np.empty(ids[-1] - ids[0] + 1, np.intp)
        row_of[ids - ids[0]] = np.arange(len(ids))
        columns: dict[str, Ints] = {name: np.full(len(ids), NONE) for name in _COLUMNS}
        for found in self._found[table]:
            found.fill(columns, ids, row_of)
        return {name: from_ints(values, values != NONE) for name, values in columns.items()}


def _ids_at(ids: Ints, places: Ints) -> Ints:
    # NONE, as an index, finds the one at the end.
    return np.append(ids, np.int32(NONE))[places]
