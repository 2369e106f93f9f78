"""Find the ops of a TPU that only enclose other ops, whose time would otherwise count twice."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import MISSING, Ints, lookup, to_ints
from tracewh.formats.kinds import is_kind
from tracewh.formats.threads import Threads

COLUMNS = ("kind", "name", "hlo_category", "pid", "tid", "ts_ns", "dur_ns")
_CONTAINER = re.compile(r"%?(?:while|conditional|call|megacore[ _-]fusion)(?:[. ]|$)")


def find_containers(batches: Iterable[pa.RecordBatch]) -> Ints:
    """Return their ids. One with no op recorded inside is left out, as its time counts once."""
    threads = Threads()
    pieces = [np.empty((5, 0), np.int64)]
    for batch in batches:
        start, dur = to_ints(batch["ts_ns"]), to_ints(batch["dur_ns"])
        may_enclose = lookup(batch["hlo_category"], _names_one) | lookup(batch["name"], _names_one)
        columns = threads.of(batch), start, start + dur, may_enclose, to_ints(batch["event_id"])
        takes_time = is_kind(to_ints(batch["kind"]), "kernel") & (start != MISSING) & (dur > 0)
        pieces.append(np.stack(columns)[:, takes_time])
    ops = np.concatenate(pieces, axis=1)
    # Each op is then followed by the first of those inside it.
    line, _, end, may_enclose, event_id = ops[:, np.lexsort((-ops[3], -ops[2], ops[1], ops[0]))]
    encloses = (may_enclose[:-1] == 1) & (line[:-1] == line[1:]) & (end[1:] <= end[:-1])
    found: Ints = event_id[:-1][encloses]
    return found


def _names_one(text: str | None) -> bool:
    return bool(_CONTAINER.match(text or ""))
