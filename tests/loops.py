"""Synthetic loops of ops that each launch a kernel. Times are in microseconds."""

from itertools import count

from tests.traces import annotation, call, kernel, op

BACKWARD = "autograd::engine::evaluate_function: MmBackward0"
LAYER = ["aten::layer_norm", "aten::linear", "aten::gelu", "aten::linear", "aten::add"]
MODEL = ["aten::embedding", *LAYER * 6, "aten::layer_norm", "aten::linear", "aten::argmax"]
_correlations = count(1)


def launching(name, ts, dur=5, at=None, **more):
    """An op of 8 us, and its kernel, which starts after it or `at` a time."""
    correlation = next(_correlations)
    return [
        op(name, ts, 8, **more),
        call(ts + 2, 4, correlation, **more),
        kernel(f"{name} kernel", ts + 7 if at is None else at, dur, correlation),
    ]


def program(names, start=0):
    """An op each 10 us. A name with `#` or `(` is an annotation, and launches nothing."""
    entries = []
    for place, name in enumerate(names):
        ts = start + 10 * place + 1000
        if "#" in name or "(" in name:
            entries.append(annotation(name, ts, 8))
        else:
            entries += launching(name, ts, dur=1, tid=11 if name == BACKWARD else 10)
    return entries
