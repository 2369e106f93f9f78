"""The host's events as arrays, for the search for steps in a trace with no `ProfilerStep#N`."""

import re
from collections import defaultdict
from copy import copy
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import MISSING, Ints, Mask, lookup, to_ints
from tracewh.formats.kinds import DEVICE_WORK, HOST_WORK, is_kind
from tracewh.formats.threads import Threads, process_of
from tracewh.formats.trace import Trace
from tracewh.loading.launches import Launches

BACKWARD = r"^autograd::engine::evaluate_function|Backward[0-9]*$|::AccumulateGrad$"
LOADER = r"^enumerate\(Data"
_COLUMNS = ("name", "pid", "tid", "ts_ns", "dur_ns")


class Spans(NamedTuple):
    id: Ints
    thread: Ints
    # A code, which `Host.names` spells out.
    name: Ints
    kind: Ints
    start: Ints
    end: Ints

    @property
    def size(self) -> int:
        return len(self.id)

    def at(self, rows: Ints | Mask | slice) -> "Spans":
        return Spans(*(column[rows] for column in self))

    def outermost(self) -> "Spans":
        """Return those that lie inside no other, on whatever thread, in the order of time."""
        ordered = self.at(np.lexsort((-self.end, self.start)))
        reach = np.maximum.accumulate(np.append(MISSING, ordered.end))[:-1]
        return ordered.at(ordered.end > reach)

    def covers(self, times: Ints) -> Mask:
        """Return whether each time lies in one of the spans, which must be outermost."""
        return times < np.append(MISSING, self.end)[np.searchsorted(self.start, times, "right")]


def joined(parts: list[Spans]) -> Spans:
    none = Spans(*np.empty((6, 0), np.int8))
    return Spans(*map(np.concatenate, zip(none, *parts, strict=True)))


class Host:
    def __init__(self, trace: Trace, launches: Launches, threads: Threads) -> None:
        self.trace, self._threads = trace, threads
        self._codes = defaultdict[str | None, int](count().__next__)
        events, work, marks = [], [], [np.empty((2, 0), np.int64)]
        for batch in trace.batches("events", [*_COLUMNS, "kind", "correlation"]):
            kinds = to_ints(batch["kind"])
            spans, is_timed = self._spans(batch, kinds)
            is_host = is_timed & is_kind(kinds, *HOST_WORK)
            events.append(spans.at(is_host))
            number = to_ints(batch["marks_step"])
            marks.append(np.stack([spans.id, number])[:, is_host & (number != MISSING)])
            call, at = launches.find(batch, kinds)
            moved = spans._replace(id=call, start=at, end=at + spans.end - spans.start)
            work.append(moved.at(is_timed & is_kind(kinds, *DEVICE_WORK) & (at != MISSING)))
        # In the order of their ids.
        self.events = joined(events)
        # Device events, each with the id of its launch, and moved to when that was asked for.
        self.work = joined(work)
        self.marks, self.mark_numbers = np.concatenate(marks, axis=1)

    def without(self, processes: list[int]) -> "Host":
        """Return what is left without these processes' events and the work that they launched."""
        rest = copy(self)
        rest.events = self.events.at(~np.isin(process_of(self.events.thread), processes))
        rest.work = self.work.at(np.isin(self.work.id, rest.events.id))
        is_kept = np.isin(self.marks, rest.events.id)
        rest.marks, rest.mark_numbers = self.marks[is_kept], self.mark_numbers[is_kept]
        rest.frames = self.frames.at(~np.isin(process_of(self.frames.thread), processes))
        return rest

    def _spans(self, batch: pa.RecordBatch, kinds: Ints) -> tuple[Spans, Mask]:
        start, dur = to_ints(batch["ts_ns"]), to_ints(batch["dur_ns"])
        names = lookup(batch["name"], self._codes.__getitem__).astype(np.int32)
        ids = to_ints(batch["event_id"]).astype(np.int32)
        spans = Spans(ids, self._threads.of(batch), names, kinds, start, start + dur)
        return spans, (start != MISSING) & (dur != MISSING)

    @cached_property
    def frames(self) -> Spans:
        batches = self.trace.batches("frames", _COLUMNS)
        read = (self._spans(batch, np.zeros(len(batch), np.int8)) for batch in batches)
        return joined([spans.at(is_timed) for spans, is_timed in read])

    def names(self, spans: Spans) -> list[str | None]:
        names = list(self._codes)
        return [names[code] for code in spans.name.tolist()]

    def is_named(self, spans: Spans, pattern: str) -> Mask:
        search = re.compile(pattern).search
        found = [name is not None and search(name) is not None for name in self._codes]
        return np.array(found, np.bool_).take(spans.name)

    def named(self, pattern: str) -> Spans:
        return self.events.at(self.is_named(self.events, pattern))

    def with_ids(self, ids: Ints) -> Spans:
        return self.events.at(np.isin(self.events.id, ids))

    @cached_property
    def backward(self) -> Spans:
        """The autograd engine's outermost ops."""
        found = self.named(BACKWARD)
        return found.at(is_kind(found.kind, "op")).outermost()

    @cached_property
    def jitted_calls(self) -> Spans:
        return self.named(r"^PjitFunction\(").outermost()

    def calls_on(self, thread: int) -> Spans:
        """Return a thread's outermost ops and runtime calls, whatever annotations surround them."""
        events = self.events
        is_call = is_kind(events.kind, "op", "runtime") & ~np.isin(events.id, self.marks)
        return events.at(is_call & (events.thread == thread)).outermost()
