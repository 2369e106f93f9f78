"""Find the threads whose runtime calls were recorded under another id than their ops.

Some profilers name a thread by its system id on ops, and by its pthread id on calls. A call's
`External id` still names the op around it.
"""

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import MISSING, Ints, distinct, from_ints, lookup, to_ints
from tracewh.formats.kinds import is_kind
from tracewh.formats.threads import Threads, process_of
from tracewh.formats.trace import Trace

_COLUMNS = ("kind", "pid", "tid", "external_id", "ts_ns", "dur_ns")


class TrueThreads(Threads):
    """After `find`, such a thread has one number for both of its ids."""

    def __init__(self) -> None:
        super().__init__()
        self._true: dict[int, int] = {}
        self._with_ops: set[int] = set()
        self._with_calls: set[int] = set()
        self._strays = [np.empty((4, 0), np.int64)]

    def of(self, batch: pa.RecordBatch) -> Ints:
        threads = super().of(batch)
        for recorded, true in self._true.items():
            threads[threads == recorded] = true
        return threads

    def add(self, events: pa.RecordBatch, kinds: Ints, threads: Ints) -> None:
        is_call = is_kind(kinds, "runtime")
        self._with_ops |= distinct(threads[is_kind(kinds, "op", "annotation")])
        self._with_calls |= (calling := distinct(threads[is_call]))
        if strays := calling - self._with_ops:
            rows = np.flatnonzero(is_call & np.isin(threads, list(strays)))
            calls = events.select(["name", *_COLUMNS]).take(from_ints(rows))
            # NCCL's watchdog is a thread of its own, whose polls carry the ids of others' ops.
            is_poll = lookup(calls["name"], lambda name: "Query" in (name or "")) == 1
            self._strays.append(_numbered(calls, threads.take(rows), ~is_poll))

    def find(self, trace: Trace) -> dict[int, int]:
        """Return the true thread for each that has only calls, most inside the ops they name."""
        calls = np.concatenate(self._strays, axis=1)
        calls = calls[:, ~np.isin(calls[0], list(self._with_ops))]
        silent = sorted(self._with_ops - self._with_calls)
        if not calls.size or not silent:
            return {}
        parts = []
        for batch in trace.batches("events", _COLUMNS):
            threads, is_op = self.of(batch), is_kind(to_ints(batch["kind"]), "op", "annotation")
            parts.append(_numbered(batch, threads, is_op & np.isin(threads, silent)))
        ops = np.concatenate(parts, axis=1)
        ops = ops[:, np.argsort(ops[1], kind="stable")]
        for recorded in distinct(calls[0]):
            _, named, start, end = calls[:, calls[0] == recorded]
            own = ops[:, process_of(ops[0]) == process_of(np.array(recorded))]
            if own.size:
                op = own[:, np.searchsorted(own[1], named).clip(max=own.shape[1] - 1)]
                holders = op[0, (op[1] == named) & (op[2] <= start) & (end <= op[3])]
                threads, votes = np.unique(holders, return_counts=True)
                if 2 * votes.max(initial=0) > len(named):
                    self._true[recorded] = int(threads[votes.argmax()])
        return self._true

    def true_tids(self, events: pa.RecordBatch, kinds: Ints) -> pa.Array:
        """Return the column `true_tid`."""
        if not self._true:
            return pa.nulls(len(events), pa.string())
        recorded, threads = sorted(self._true), super().of(events)
        tids = pa.array([self.tid(self._true[thread]) for thread in recorded], pa.string())
        is_moved = is_kind(kinds, "runtime") & np.isin(threads, recorded)
        return tids.take(from_ints(np.searchsorted(recorded, threads), is_moved))


def _numbered(events: pa.RecordBatch, threads: Ints, keep: np.ndarray) -> Ints:
    """Return the thread, `External id`, start and end of those events that have them all."""
    number = to_ints(events["external_id"], missing=0)
    start, dur = to_ints(events["ts_ns"]), to_ints(events["dur_ns"])
    is_known = (number != 0) & (start != MISSING) & (dur != MISSING)
    return np.stack([threads, number, start, start + dur])[:, keep & is_known]
