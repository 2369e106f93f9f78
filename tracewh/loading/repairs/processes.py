"""Tell whose each device event is, in a file that merges the traces of several processes.

Every process counts its correlation ids by itself, so an id alone may lead to another's launch.
"""

import re
from functools import partial
from typing import NamedTuple

import numpy as np

from tracewh.formats.arrays import MISSING, Ints, Mask, distinct, to_ints
from tracewh.formats.kinds import DEVICE_WORK, HOST_WORK, is_kind
from tracewh.formats.threads import Threads, process_of
from tracewh.formats.trace import Trace
from tracewh.loading.nesting import NONE
from tracewh.loading.repairs.pairing import forced_pairs

# Mergers put a label before the number, as in SGLang's `[TP01] 4101`.
_LABEL = re.compile(r"(.*\D)\d+")


class _Events(NamedTuple):
    id: Ints
    kind: Ints
    # On a device event, this stands for the device's row.
    process: Ints
    correlation: Ints
    external_id: Ints
    start: Ints

    def at(self, rows: Ints | Mask) -> "_Events":
        return _Events(*(column[rows] for column in self))


class Merged:
    def __init__(self, processes: list[int], events: _Events, owners: Ints) -> None:
        # Those that make calls, in the order of the file.
        self.processes = processes
        self._owners = np.full(events.id[-1] + 2, NONE, np.int32)
        self._owners[events.id] = owners
        self._correlations = np.unique(events.correlation)

    def of(self, event_ids: Ints) -> Ints:
        """Return each event's process, or NONE."""
        return self._owners.take(event_ids, mode="clip")

    def own_ids(self, event_ids: Ints, correlation: Ints) -> Ints:
        """Return correlation ids that no two processes share; 0 where there is none to trust."""
        process = self.of(event_ids).astype(np.int64)
        own = process << 32 | np.searchsorted(self._correlations, correlation) + 1
        return np.where((process == NONE) | (correlation == 0), 0, own)


def find_merged(trace: Trace, threads: Threads) -> Merged | None:
    events = _read(trace, threads)
    is_host = is_kind(events.kind, *HOST_WORK, "memory")
    calls = events.at(is_kind(events.kind, "runtime") & (events.correlation != 0))
    processes = sorted(distinct(calls.process), key=lambda p: (calls.process == p).argmax())
    by_process = [calls.at(calls.process == process) for process in processes]
    host, work = events.at(is_host), events.at(~is_host)
    # An accelerator's firmware can be a process too, which makes calls and runs no op.
    with_ops = distinct(host.process[is_kind(host.kind, "op", "annotation")]) & set(processes)
    labels = [_label(threads.pid(process)) for process in processes]
    if len(with_ops) == 1 and len(set(labels)) == 1 and not _count_alike(by_process):
        return None

    rows = distinct(work.process)
    # Other mergers give all of a process's events, its devices' too, one pid.
    owner = work.process.copy() if rows == set(processes) else np.full(len(work.id), NONE)
    for row in rows:
        if labels.count(label := _label(threads.pid(row))) == 1 and label:
            owner[work.process == row] = processes[labels.index(label)]
    for rule in (partial(_by_place, host), _by_row, _by_event):
        if (unknown := owner == NONE).any():
            owner[unknown] = np.append(processes, NONE)[rule(work.at(unknown), by_process)]
    owners = events.process.copy()
    owners[~is_host] = owner
    return Merged(processes, events, owners)


def repeated_marks(process: Ints, number: Ints, start: Ints, end: Ints) -> Mask:
    """Return the marks of a step that a process earlier in the file marks at the same time."""
    is_repeat = np.zeros(len(number), np.bool_)
    first: dict[int, int] = {}
    for row, step in enumerate(number.tolist()):
        other = first.setdefault(step, row)
        if process[other] != process[row]:
            length = end[other] - start[other]
            is_repeat[row] = start[row] < end[other] + length and start[other] - length < end[row]
    return is_repeat


def _read(trace: Trace, threads: Threads) -> _Events:
    parts = []
    for batch in trace.batches("events", ["kind", "external_id", "ts_ns"]):
        kinds = to_ints(batch["kind"])
        ids = [to_ints(batch[name], missing=0) for name in ("correlation", "external_id")]
        process, start = process_of(threads.of(batch)), to_ints(batch["ts_ns"])
        events = _Events(to_ints(batch["event_id"]), kinds, process, ids[0], ids[1], start)
        parts.append(events.at(is_kind(kinds, *HOST_WORK, *DEVICE_WORK, "sync", "memory")))
    return _Events(*map(np.concatenate, zip(*parts, strict=True)))


def _label(pid: str | None) -> str:
    match = _LABEL.fullmatch(pid or "")
    return match[1].removesuffix("-") if match else ""


def _count_alike(by_process: list[_Events]) -> bool:
    """Whether the processes' calls have more ids in common than chance or a relay explains."""
    ids = [np.unique(calls.correlation) for calls in by_process]
    every = np.concatenate(ids)
    return len(every) - len(np.unique(every)) > max(map(len, ids)) / 10


def _could_launch(calls: _Events, work: _Events) -> Mask:
    """Whether a process has a call with each event's ids, which began before the event."""
    order = np.lexsort((calls.start, calls.correlation))
    place = np.searchsorted(calls.correlation[order], work.correlation)
    call = calls.at(order.take(place, mode="clip"))
    is_same_op = (call.external_id == work.external_id) | (call.external_id * work.external_id == 0)
    is_later = (call.start <= work.start) | (work.start == MISSING)
    return np.asarray((call.correlation == work.correlation) & is_same_op & is_later)


# Each of these returns an index into the processes for each event, or NONE.


def _by_place(host: _Events, work: _Events, by_process: list[_Events]) -> Ints:
    """Where files were joined end to end, a device event lies among or next to its host's."""
    owns = (host.id[host.process == calls.process[0]] for calls in by_process)
    first, last = np.array([(own[0], own[-1]) for own in owns]).T
    if (first[1:] < last[:-1]).any():
        return np.full(len(work.id), NONE)
    before, after = np.searchsorted(first, work.id) - 1, np.searchsorted(last, work.id)
    # All of them after all of the hosts' events is not one file after another.
    if len(distinct(before)) < 2:
        return np.full(len(work.id), NONE)
    if (before != NONE).all():
        return before
    return after if (after < len(last)).all() else np.where(before == after, before, NONE)


def _by_row(work: _Events, by_process: list[_Events]) -> Ints:
    """A device's row is the process's whose calls explain its work, and contradict it least."""
    rows, row = np.unique(work.process, return_inverse=True)
    fit = np.stack([np.bincount(row, _could_launch(calls, work)) for calls in by_process])
    known = [np.bincount(row, np.isin(work.correlation, calls.correlation)) for calls in by_process]
    misfit = np.where(2 * fit > fit.max(axis=0), known - fit, np.inf)
    # With fewer rows than processes, some row holds the work of several.
    possible = ((misfit == misfit.min(axis=0)) & (fit > 0)).T
    pairs = forced_pairs(possible) if len(rows) >= len(by_process) else {}
    return np.array([pairs.get(each, NONE) for each in range(len(rows))])[row]


def _by_event(work: _Events, by_process: list[_Events]) -> Ints:
    """Only one process has a call that could have launched it."""
    could = np.stack([_could_launch(calls, work) for calls in by_process])
    return np.where(could.sum(axis=0) == 1, could.argmax(axis=0), NONE)
