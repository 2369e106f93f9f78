"""The steps of JAX and TensorFlow: step annotations, or else the calls of one jitted program."""

import numpy as np
import pyarrow.compute as pc

from tracewh.formats.arrays import Ints, to_ints
from tracewh.loading.steps.cpu_runs import deferred_ops
from tracewh.loading.steps.found import Steps
from tracewh.loading.steps.host import Host, Spans
from tracewh.loading.steps.marks import of_marks

# TensorFlow makes a root of every call of a function, of which a step can have many.
_NOT_A_STEP = r"^(FunctionRun|SessionRun)$"
_OPERATION = (
    r"\((matmul|dot(_general)?|tensordot|_?einsum|conv_general_dilated|add|multiply|tanh)\)$"
)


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
    if not (calls := host.jitted_calls).size:
        return calls
    asked, spent = host.work.start, host.work.end - host.work.start
    if not host.work.size:
        ops = deferred_ops(host, calls)
        asked, spent = ops.asked, ops.end - host.with_ids(ops.id).start
    call = np.searchsorted(calls.start, asked, "right") - 1
    by_name = np.bincount(calls.name[call[call >= 0]], spent[call >= 0])
    if not by_name.any():
        return calls.at(slice(0))
    main = calls.at(calls.name == by_name.argmax())
    # Outside `jit`, each operation is a program, and the commonest repeats with the layers.
    is_eager = host.is_named(main, _OPERATION).any() and calls.size >= 2 * main.size
    return calls.at(slice(0)) if is_eager else main
