"""The steps of JAX and TensorFlow: step annotations, or else the calls of one jitted program."""

import numpy as np
import pyarrow.compute as pc

from tracewh.formats.arrays import Ints, to_ints
from tracewh.formats.kinds import is_kind
from tracewh.loading.steps.found import Steps
from tracewh.loading.steps.host import Host, Spans
from tracewh.loading.steps.marks import of_marks

# TensorFlow makes a root of every call of a function, of which a step can have many.
_NOT_A_STEP = r"^(FunctionRun|SessionRun)$"


def by_xla(host: Host) -> Steps | None:
    if len(host.marks):
        marks = host.with_ids(host.marks).outermost()
        return of_marks(
            host, "xla", marks, host.mark_numbers[np.searchsorted(host.marks, marks.id)]
        )
    roots = host.with_ids(_roots(host))
    marks = roots.at(~host.is_named(roots, _NOT_A_STEP)).outermost()
    marks = marks if marks.size else _calls_of_main_program(host)
    return of_marks(host, "xla", marks) if marks.size else None


def _roots(host: Host) -> Ints:
    """Return the ids of the events with `_r`, which a step annotation sets."""
    ids = [np.empty(0, np.int64)]
    for batch in host.trace.batches("events", ["args"]) if host.trace.is_from_xla else ():
        is_root = pc.match_substring_regex(batch["args"], r'"_r": ?"?1"?[,}]').fill_null(False)
        ids.append(to_ints(batch["event_id"].filter(is_root)))
    return np.concatenate(ids)


def _calls_of_main_program(host: Host) -> Spans:
    if not (calls := host.named(r"^PjitFunction\(").outermost()).size:
        return calls
    # On a CPU, the program's ops are host events, which run on after its call has returned.
    work = host.work if host.work.size else host.events.at(is_kind(host.events.kind, "op"))
    call = np.searchsorted(calls.start, work.start, "right") - 1
    spent = np.bincount(calls.name[call[call >= 0]], (work.end - work.start)[call >= 0])
    return calls.at(calls.name == spent.argmax()) if spent.any() else calls.at(slice(0))
