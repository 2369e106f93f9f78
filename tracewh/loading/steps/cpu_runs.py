"""Tie XLA's ops on a CPU to the call that asked for them, which returns long before they run."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import Ints, to_ints
from tracewh.formats.engine import run_query
from tracewh.loading.steps.host import Host, Spans
from tracewh.query.texts import query_text


class Deferred(NamedTuple):
    """Host events, in the order of their ids, with their ends and when they were asked for."""

    id: Ints
    end: Ints
    asked: Ints


def deferred_ops(host: Host, calls: Spans) -> Deferred:
    """A program's runs start in the order of its calls."""
    batches = host.trace.batches("events", ["ts_ns", "dur_ns", "args"])
    columns = ["event_id", "ts_ns", "dur_ns", "args"]
    events = pa.concat_tables(pa.table(batch.select(columns)) for batch in batches)
    ops = run_query(query_text("loading/cpu_runs"), events)
    starts = defaultdict(list)
    for name, start in zip(host.names(calls), calls.start.tolist(), strict=True):
        starts[re.sub(r"^PjitFunction|[^A-Za-z0-9]", "", name or "")].append(start)

    ids, end, turn, runs = (to_ints(ops[key]) for key in ("event_id", "end_ns", "turn", "runs"))
    asked, is_tied = np.zeros(len(ids), np.int64), np.zeros(len(ids), np.bool_)
    programs = np.array(ops["program"].to_pylist(), np.str_)
    for program, own in starts.items():
        # Runs beyond the calls were asked for before recording began.
        call = turn - np.maximum(runs - len(own), 0)
        rows = (programs == program) & (call >= 0)
        asked[rows], is_tied[rows] = np.array(own)[call[rows]], True
    return Deferred(ids[is_tied], end[is_tied], asked[is_tied])
