"""Steps that one event marks each: the user's own, and those of serving and training engines."""

import re
from collections import Counter

import numpy as np

from tracewh.errors import BadTrace, listing
from tracewh.formats.arrays import Ints
from tracewh.formats.kinds import is_kind
from tracewh.loading.steps.found import Steps, until_next
from tracewh.loading.steps.host import Host, Spans

_TENSORRT_LLM = r"^\[Executor\] _forward_step(?: ([0-9]{1,18}))?:"
_ENGINES = (
    r"^execute_([0-9]+_)?context_[0-9]+\(",  # vLLM
    r"^execute_new_[0-9]+_cached_[0-9]+$",  # Older vLLM
    r"^step\[[A-Z][A-Z0-9_]* bs=[0-9]",  # SGLang
    r"^scheduler\.run_batch$",  # SGLang, around a batch's passes
    _TENSORRT_LLM,
    r"^\[pl\]\[profile\]run_training_batch$",  # Lightning
)


def of_marks(host: Host, source: str, marks: Spans, numbers: Ints | None = None) -> Steps:
    until = until_next(marks.start, marks.end, host.work.start)
    return Steps(source, marks.id, host.names(marks), marks.start, marks.end, until, numbers)


def by_engine(host: Host) -> Steps | None:
    if not (marks := host.named("|".join(_ENGINES)).outermost()).size:
        return None
    # Speculation drafts, verifies, and then extends the draft: three marks or more to a step.
    is_extension = host.is_named(marks, r"^step\[DRAFT_EXTEND")
    is_draft = host.is_named(marks, r"^step\[DRAFT") & ~is_extension
    firsts = np.flatnonzero(np.append(True, ~(is_draft[:-1] | is_extension[1:])))
    marks = marks.at(firsts)._replace(end=np.maximum.reduceat(marks.end, firsts))
    stated = [re.match(_TENSORRT_LLM, name or "") for name in host.names(marks)]
    numbers = _increasing([match[1] if match else None for match in stated])
    return of_marks(host, "engine", marks, numbers)


def by_pattern(host: Host, pattern: str) -> Steps:
    marks = host.named(pattern)
    if not (marks := marks.outermost() if marks.size else _frames(host, pattern)).size:
        raise BadTrace(f"has no host event that matches --steps {pattern!r}. {_commonest(host)}")
    return of_marks(host, "user", marks, own_numbers(host.names(marks)))


def _frames(host: Host, pattern: str) -> Spans:
    """Return the Python frames that match and hold an event, each under the id of the first."""
    frames = host.frames.at(host.is_named(host.frames, pattern)).outermost()
    events = host.events.at(np.argsort(host.events.start, kind="stable"))
    first, last = np.searchsorted(events.start, [frames.start, frames.end])
    holds = np.minimum(last, np.append(first[1:], events.size)) > first
    return frames.at(holds)._replace(id=events.id[first[holds]])


def own_numbers(names: list[str | None]) -> Ints | None:
    """Return the one number in which the names differ, as in `iteration 7`."""
    parts = [re.split(r"([0-9]{1,18})", name or "") for name in names]
    if len({len(part) for part in parts}) > 1:
        return None
    if len(names) == 1:
        return _increasing([parts[0][1]]) if len(parts[0]) == 3 and not parts[0][2] else None
    varying = [column for column in zip(*parts, strict=True) if len(set(column)) > 1]
    return _increasing(list(varying[0])) if len(varying) == 1 else None


def _increasing(texts: list[str | None]) -> Ints | None:
    numbers = np.array([int(text) for text in texts if text and text.isdecimal()], np.int64)
    return numbers if len(numbers) == len(texts) and (np.diff(numbers) > 0).all() else None


def _commonest(host: Host) -> str:
    annotations = host.events.at(is_kind(host.events.kind, "annotation"))
    what, events = ("annotations", annotations) if annotations.size else ("ops", host.events)
    counts = Counter(re.sub(r"[0-9]+$", "N", name) for name in host.names(events) if name)
    names = (f"{name[:80]!r} ({calls:,})" for name, calls in counts.most_common(8))
    return f"Its commonest {what} are: {listing(names)}." if counts else "It has no host events."
