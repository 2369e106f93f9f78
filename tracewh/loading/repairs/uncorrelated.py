"""Find the launches of kernels that carry no correlation id, as RCCL's often do.

Launch calls that no device event claims are grouped with such kernels by what both say, and each
group is then matched by order.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import MISSING, Ints, Mask, from_ints, lookup, to_ints
from tracewh.formats.kinds import DEVICE_WORK, is_kind
from tracewh.formats.threads import Threads
from tracewh.formats.trace import Trace
from tracewh.loading.names import short_name
from tracewh.loading.nesting import NONE, Forest
from tracewh.loading.repairs.by_order import Calls, Kernels, Syncs, match
from tracewh.loading.repairs.processes import Merged
from tracewh.loading.replicas import COLLECTIVE_KERNEL

_LAUNCH = re.compile(r"Launch\w*Kernel|KernelLaunch")
_DEVICE_SYNC = re.compile(r"(?:Device|Ctx)Synchronize")
_COLLECTIVE_OP = re.compile(r"record_param_comms$|[nrhx]ccl:")
_COLUMNS = ("kind", "ts_ns", "dur_ns", "device", "stream", "external_id", "args")


class _Event(NamedTuple):
    id: int
    thread: int
    start: int
    end: int
    external_id: int
    # The kernel that runs, if known.
    kernel: str | None
    # A kernel's device and stream; a call's process group, if known.
    lane: Hashable = None
    is_collective: bool = False
    ready: int = MISSING


def launches_by_order(trace: Trace, threads: Threads, merged: Merged | None) -> list[Ints]:
    """Return kernels' ids in order, with their launches' ids and starts."""
    found: list[tuple[int, int, int]] = []
    for process in merged.processes if merged else [None]:
        pool = _Pool(trace, threads, merged, process)
        kernels, calls = pool.kernels, pool.calls
        for key in (_op, _name, _function, _is_collective, lambda event: True):
            own, theirs = _grouped(kernels, key), _grouped(calls, key)
            shared = own.keys() & theirs.keys() - {None}
            # Work from before the recording does not have the id of an op in it.
            syncs = pool.syncs._replace(began_idle=True) if key is _op else pool.syncs
            for group in shared:
                found += _match(own[group], theirs[group], syncs)
            kernels = [kernel for kernel in kernels if key(kernel) not in shared]
            calls = [call for call in calls if key(call) not in shared]
            if key is _function:
                # What is left of those that name a kernel launched something else.
                calls = [call for call in calls if call.kernel is None]
    return list(np.array(sorted(found), np.int64).T) if found else []


def _op(event: _Event) -> Hashable:
    return event.external_id or None


def _name(event: _Event) -> Hashable:
    return event.kernel


def _function(event: _Event) -> Hashable:
    """A call may spell the name mangled, or without its arguments."""
    return event.kernel and _short(event.kernel)


def _is_collective(event: _Event) -> Hashable:
    return event.is_collective or None


@lru_cache(maxsize=1024)
def _short(kernel: str) -> str:
    return short_name(kernel).removesuffix(".kd")


def _grouped(
    events: Iterable[_Event], key: Callable[[_Event], Hashable]
) -> dict[Any, list[_Event]]:
    groups = defaultdict(list)
    for event in events:
        groups[key(event)].append(event)
    return groups


def _match(kernels: list[_Event], calls: list[_Event], syncs: Syncs) -> list[tuple[int, int, int]]:
    def lanes(events: list[_Event]) -> Ints:
        codes: dict[Hashable, int] = {}
        return np.array([codes.setdefault(event.lane, len(codes)) for event in events])

    start, end = np.array([(kernel.start, kernel.end) for kernel in kernels]).T
    issued, ready = np.array([(call.start, call.ready) for call in calls]).T
    places = match(Kernels(start, end, lanes(kernels)), Calls(issued, lanes(calls), ready), syncs)
    pairs = zip(kernels, places.tolist(), strict=True)
    return [(kernel.id, calls[at].id, calls[at].start) for kernel, at in pairs if at != NONE]


class _Pool:
    """One process's kernels and launch calls that lack each other, in the order of time."""

    def __init__(
        self, trace: Trace, threads: Threads, merged: Merged | None, process: int | None
    ) -> None:
        def own(batch: pa.RecordBatch) -> Mask:
            is_timed = (to_ints(batch["ts_ns"]) != MISSING) & (to_ints(batch["dur_ns"]) != MISSING)
            if merged:
                is_timed &= merged.of(to_ints(batch["event_id"])) == process
            return np.asarray(is_timed)

        parts = []
        for batch in trace.batches("events", ["kind", "ts_ns", "dur_ns"]):
            correlation, start = to_ints(batch["correlation"], missing=0), to_ints(batch["ts_ns"])
            end = start + to_ints(batch["dur_ns"])
            columns = to_ints(batch["kind"]), correlation, threads.of(batch), start, end
            parts.append(np.stack(columns)[:, own(batch) & (correlation != 0)])
        known = np.concatenate(parts, axis=1)
        work, made = (known[1:, is_kind(known[0], *kinds)] for kinds in (DEVICE_WORK, ["runtime"]))
        taken = np.unique(work[0])

        self.kernels: list[_Event] = []
        calls, ops, syncs = [], [], []
        for batch in trace.batches("events", _COLUMNS):
            kinds, correlation = to_ints(batch["kind"]), to_ints(batch["correlation"], missing=0)
            is_own, thread = own(batch), threads.of(batch)
            is_call = is_own & is_kind(kinds, "runtime")
            is_free = is_call & _is_named(batch, _LAUNCH) & ~np.isin(correlation, taken)
            is_op = is_own & is_kind(kinds, "op", "annotation") & _is_named(batch, _COLLECTIVE_OP)
            is_lost = is_own & is_kind(kinds, "kernel") & (correlation == 0)
            self.kernels += _events(batch, thread, is_lost)
            calls += _events(batch, thread, is_free)
            ops += _events(batch, thread, is_op)
            syncs += _events(batch, thread, is_call & _is_named(batch, _DEVICE_SYNC))
        self.kernels.sort(key=lambda kernel: kernel.start)
        self.calls = sorted(_in_context(calls, ops, work, made), key=lambda call: call.start)
        ends = np.array(sorted(sync.end for sync in syncs), np.int64)
        self.syncs = Syncs(ends, began_idle=bool(np.isin(taken, made[0]).all()))


def _is_named(batch: pa.RecordBatch, pattern: re.Pattern[str]) -> Mask:
    return np.asarray(lookup(batch["name"], lambda name: bool(pattern.search(name or ""))) == 1)


def _events(batch: pa.RecordBatch, threads: Ints, keep: Mask) -> list[_Event]:
    rows = np.flatnonzero(keep)
    chosen = batch.take(from_ints(rows))
    names = ("event_id", "name", "ts_ns", "dur_ns", "external_id", "device", "stream", "args")
    is_kernel = is_kind(to_ints(chosen["kind"]), "kernel").tolist()
    events = []
    for row, thread, runs in zip(
        chosen.select(names).to_pylist(), threads[rows].tolist(), is_kernel, strict=True
    ):
        start = row["ts_ns"]
        place = row["event_id"], thread, start, start + row["dur_ns"], row["external_id"] or 0
        if runs:
            name, stream = row["name"] or "", (row["device"], row["stream"])
            is_collective = re.search(COLLECTIVE_KERNEL, _short(name)) is not None
            events.append(_Event(*place, name, stream, is_collective))
            continue
        args = json.loads(row["args"] or "{}", parse_int=str)
        args = args if isinstance(args, dict) else {}
        kernel, group = (
            str(args.get(key) or "") or None for key in ("kernel", "Process Group Name")
        )
        events.append(_Event(*place, kernel, group))
    return events


def _in_context(calls: list[_Event], ops: list[_Event], work: Ints, made: Ints) -> list[_Event]:
    """Give each call what the collective ops around it say, and the work launched before it.

    `work` and `made` are device events and calls, as rows of correlation, thread, start and end.
    """
    _, of_work, of_calls = np.intersect1d(work[0], made[0], return_indices=True)
    order = np.argsort(made[2, of_calls])
    (_, on, launched, _), done = made[:, of_calls[order]], work[3, of_work[order]]
    found = []
    by_thread = _grouped(ops, lambda op: op.thread)
    for thread, own in _grouped(calls, lambda call: call.thread).items():
        at = np.array([call.start for call in own])
        ready = np.append(MISSING, done[on == thread])[np.searchsorted(launched[on == thread], at)]
        around = by_thread.get(thread, [])
        inside, groups = _around(around, at), _around([op for op in around if op.lane], at)
        found += [
            call._replace(is_collective=op is not None, lane=group and group.lane, ready=ready_ns)
            for call, op, group, ready_ns in zip(own, inside, groups, ready.tolist(), strict=True)
        ]
    return found


def _around(ops: list[_Event], times: Ints) -> list[_Event | None]:
    forest = Forest(*np.array([(op.start, op.end) for op in ops], np.int64).reshape(-1, 2).T)
    places = forest.innermost(times, times + 1).tolist()
    return [None if place == NONE else ops[forest.order[place]] for place in places]
