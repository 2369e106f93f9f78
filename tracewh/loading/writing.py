"""Write the five data files of one trace."""

from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Executor, wait
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tracewh import memory
from tracewh.formats import KINDS
from tracewh.formats.arrays import from_ints, is_valid, lookup, to_ints
from tracewh.formats.trace import Trace
from tracewh.loading.choices import Choices
from tracewh.loading.linking import Links
from tracewh.loading.names import demangled, short_name, symbol_id
from tracewh.storage import parquet
from tracewh.storage.schema import TABLES

Columns = dict[str, pa.Array]
# For each entry, what linking needs if it is to run beside other work.
_LINK_BYTES = 100
_EVENT_COLUMNS = [column.name for column in TABLES["events"].columns]


class Written(NamedTuple):
    links: Links
    # The distinct names in `events`.
    names: Collection[str]


def write_tables(
    trace: Trace, choices: Choices, folder: Path, scratch: Path, workers: Executor
) -> Written:
    def write(table: str, batches: Iterable[Columns], helper: Executor | None = None) -> None:
        parquet.write(folder / f"{table}.parquet", table, batches, helper)

    # These two need no links, so they are written while the links are found.
    tasks = [
        workers.submit(write, "args", _args(trace)),
        workers.submit(write, "flows", map(_columns, trace.batches("flows"))),
    ]
    try:
        if not memory.has_room(_LINK_BYTES * trace.entries):
            # What reading and these two have used must first go back to the system.
            wait(tasks)
            pa.default_memory_pool().release_unused()
        links = Links(trace, choices, scratch)
        frames = (_columns(batch) | links.of_frames(batch) for batch in trace.batches("frames"))
        tasks.append(workers.submit(write, "frames", frames))
        symbols: dict[str, int] = {}
        write("events", _events(trace, links, symbols), helper=workers)
        write("symbols", [_symbols(symbols)])
    finally:
        wait(tasks)
    for task in tasks:
        task.result()
    return Written(links, symbols.keys())


def _columns(batch: pa.RecordBatch) -> Columns:
    return dict(zip(batch.schema.names, batch.columns, strict=True))


def _args(trace: Trace) -> Iterator[Columns]:
    for batch in trace.batches("events", ["args"]):
        rows = from_ints(np.flatnonzero(is_valid(batch["args"])))
        yield _columns(batch.select(["event_id", "args"]).take(rows))


def _events(trace: Trace, links: Links, symbols: dict[str, int]) -> Iterator[Columns]:
    kind_names = pa.array(KINDS)
    for batch in trace.batches("events", _EVENT_COLUMNS):
        names = batch["name"]
        # The dictionary can also hold the names of the chunk's flows and frames.
        is_used = np.bincount(to_ints(names.indices, -1) + 1)[1:] > 0
        for name in names.dictionary.take(from_ints(np.flatnonzero(is_used))).to_pylist():
            if name not in symbols:
                symbols[name] = symbol_id(name)
        described = {
            "kind": pa.DictionaryArray.from_arrays(batch["kind"], kind_names),
            "symbol_id": from_ints(lookup(names, lambda n: symbols.get(n, 0)), is_valid(names)),
        }
        yield _columns(batch) | links.of_events(batch) | described


def _symbols(symbols: dict[str, int]) -> Columns:
    names = sorted(symbols)
    return {
        "symbol_id": pa.array([symbols[name] for name in names], pa.int64()),
        "name": pa.array(names, pa.string()),
        "short_name": pa.array([short_name(name) for name in names], pa.string()),
        "demangled": pa.array([demangled(name) for name in names], pa.string()),
    }
