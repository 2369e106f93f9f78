"""Place ops and Python frames in their threads' trees."""

from collections import defaultdict

import numpy as np
import pyarrow as pa

from tracewh.arrays import Ints, Mask, from_ints, to_ints
from tracewh.loading.nesting import NONE, Forest


class ByThread:
    """Collects event ids, starts and ends, batch by batch, under their thread."""

    def __init__(self) -> None:
        self._pieces: dict[int, list[tuple[Ints, Ints, Ints]]] = defaultdict(list)

    def add(self, threads: Ints, keep: Mask, ids: Ints, start: Ints, end: Ints) -> None:
        rows = np.flatnonzero(keep)
        if len(rows):
            rows = rows[np.argsort(threads[rows], kind="stable")]
            for same in np.split(rows, np.flatnonzero(np.diff(threads[rows])) + 1):
                piece = ids[same].astype(np.int32), start[same], end[same]
                self._pieces[int(threads[same[0]])].append(piece)

    def threads(self) -> set[int]:
        return set(self._pieces)

    def pop(self, thread: int) -> tuple[Ints, Ints, Ints]:
        nothing = np.empty(0, np.int32), np.empty(0, np.int64), np.empty(0, np.int64)
        ids, start, end = map(
            np.concatenate, zip(nothing, *self._pieces.pop(thread, []), strict=True)
        )
        return ids, start, end


class Trees:
    """The tree columns of every entry, by event id.

    Numbers are kept plus one, so that 0 is NULL and untouched pages of the arrays take no memory.
    """

    def __init__(self, entries: int) -> None:
        self._columns: dict[str, Ints] = {
            name: np.zeros(entries, np.int64 if name == "self_ns" else np.int32)
            for name in ("parent_id", "depth", "self_ns", "tree_index", "descendants", "frame_id")
        }

    def build(self, ops: ByThread, frames: ByThread, points: ByThread) -> None:
        placed_ops = placed_frames = 0
        for thread in sorted(ops.threads() | frames.threads()):
            op_ids, op_forest = self._plant(ops, thread, placed_ops)
            frame_ids, frame_forest = self._plant(frames, thread, placed_frames)
            placed_ops += len(op_ids)
            placed_frames += len(frame_ids)
            point_ids, at, _ = points.pop(thread)
            self._link("parent_id", point_ids, op_ids, op_forest.innermost(at, at))
            if len(frame_ids):
                reach = np.maximum(op_forest.end, op_forest.start + 1)
                around = frame_forest.innermost(op_forest.start, reach)
                self._link("frame_id", op_ids, frame_ids, around)
                self._link("frame_id", point_ids, frame_ids, frame_forest.innermost(at, at))

    def _plant(self, spans: ByThread, thread: int, first_index: int) -> tuple[Ints, Forest]:
        ids, *times = spans.pop(thread)
        forest = Forest(*times)
        del times
        ids = ids.take(forest.order).astype(np.intp)
        self._link("parent_id", ids, ids, forest.parent)
        descendants = forest.descendants()
        self._columns["descendants"][ids] = descendants + 1
        self._columns["self_ns"][ids] = forest.self_times(descendants) + 1
        self._columns["depth"][ids] = forest.depths() + 1
        self._columns["tree_index"][ids] = np.arange(len(ids), dtype=np.int32) + first_index + 1
        return ids, forest

    def _link(self, column: str, ids: Ints, target_ids: Ints, places: Ints) -> None:
        found = places != NONE
        self._columns[column][ids[found]] = target_ids[places[found]] + 1

    def columns(self, event_ids: pa.Array) -> dict[str, pa.Array]:
        ids = to_ints(event_ids)
        stored = {name: column.take(ids) for name, column in self._columns.items()}
        return {name: from_ints(values - 1, values > 0) for name, values in stored.items()}
