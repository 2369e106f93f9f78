"""Steps that the job named itself, with the ranges of NVTX or ROCTx."""

import re
from collections import defaultdict

import numpy as np

from tracewh.formats.kinds import is_kind
from tracewh.loading.steps.found import Steps
from tracewh.loading.steps.host import Host, Spans
from tracewh.loading.steps.marks import own_numbers

_STEP = r"(?i)(?:^|[^a-z]|train|global)(?:step|iter|iteration|batch)(?:[ _#:=/-]*[0-9][ 0-9/]*)?$"
_PART = r"(?i)optim|sched|scaler|forward|backward|fwd|bwd|micro|load|fetch|next|get|copy|sampl|log"
_WARM_UP = re.compile(r"(?i)warm")


def by_range(host: Host) -> Steps | None:
    if host.trace.header.profiler is None:
        return None
    ranges = host.named(_STEP)
    ranges = ranges.at(is_kind(ranges.kind, "annotation") & ~host.is_named(ranges, _PART))
    rows = defaultdict(list)
    for row, name in enumerate(host.names(ranges)):
        rows[re.sub(r"[0-9]+", "", name or "")].append(row)
    alike = {name: ranges.at(np.array(own)).outermost() for name, own in rows.items()}
    alike = {name: marks for name, marks in alike.items() if _hold_the_work(host, marks)}
    if not alike:
        return None

    def merit(name: str) -> tuple[bool, bool, int]:
        marks = alike[name]
        return marks.size > 1, not _WARM_UP.search(name), int((marks.end - marks.start).sum())

    marks = alike[max(alike, key=merit)]
    # Other stages may follow, so the last owns only as much after its end as the others do.
    tail = int(np.median(marks.start[1:] - marks.end[:-1])) if marks.size > 1 else 0
    until = np.append(marks.start[1:], marks.end[-1] + max(tail, 0))
    names = host.names(marks)
    return Steps("range", marks.id, names, marks.start, marks.end, until, own_numbers(names))


def _hold_the_work(host: Host, marks: Spans) -> bool:
    """Whether they hold most of what is launched from the first of them to the last."""
    launched = host.work.start
    meanwhile = launched[(launched >= marks.start[0]) & (launched < marks.end[-1])]
    return not host.work.size or 2 * int(marks.covers(meanwhile).sum()) > len(meanwhile)
