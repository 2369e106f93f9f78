"""What a trace replays, and the launches that might be the same work under its ops."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tracewh.formats.arrays import MISSING, Ints, to_ints
from tracewh.loading import written
from tracewh.loading.names import symbol_id

# A grid as it was recorded, and the size of a block. Either may be unknown.
Grid = tuple[int | None, int | None]
# A few common kernels in a row would be found in any model.
_FEWEST_EAGER = 3
_PROBES = 48


class Batch(NamedTuple):
    """The size of the work, as far as an engine says it."""

    tokens: int | None = None
    requests: int | None = None


class Replay(NamedTuple):
    """The launches of a graph that ran the same kernels, on batches of one size."""

    names: tuple[int, ...]
    grids: list[Grid]
    batch: Batch
    # Whether the order is surely that of the capture.
    is_ordered: bool
    # A row for each launch, and a column for each kernel.
    event_ids: Ints
    total_ns: Ints


@dataclass(frozen=True, eq=False)
class Launches:
    """A captured graph, or a stretch of eager work. `rows` come from `launch_order.sql`."""

    folder: Path
    rows: pa.Table
    is_captured: bool
    batch: Batch

    @cached_property
    def ids(self) -> list[int]:
        return list(self.rows["event_id"].to_pylist())

    @cached_property
    def names(self) -> tuple[int | None, ...]:
        return tuple(self.rows["name"].to_pylist())

    @cached_property
    def counts(self) -> Counter[int | None]:
        return Counter(self.names)

    @cached_property
    def grids(self) -> list[Grid]:
        return list(zip(self.rows["grid"].to_pylist(), self.rows["block"].to_pylist(), strict=True))


def may_run_eagerly(folder: Path, launch_names: list[str]) -> bool:
    """Whether most kernels of some graph also ran outside graphs. It is quicker than any query."""
    with pq.ParquetFile(str(folder / "events.parquet")) as file:
        columns = file.read(["event_id", "symbol_id", "launch_id"], use_threads=False).columns
    ids, names, launches = map(to_ints, columns)
    graphs = ids[np.isin(names, list(map(symbol_id, launch_names)))]
    is_replayed = np.isin(launches, graphs)
    ran = np.isin(names[is_replayed], names[~is_replayed & (launches != MISSING)])
    graph = np.searchsorted(graphs, launches[is_replayed])
    return bool((2 * np.bincount(graph, ran) > np.bincount(graph)).any())


def replays(folder: Path, cores: int) -> list[Replay]:
    rows = written.query(folder, "loading/replays", cores)
    found = []
    small = rows.drop_columns(["event_ids", "durations"]).to_pylist()
    for row, ids, durations in zip(small, rows["event_ids"], rows["durations"], strict=True):
        shape = -1, len(row["names"])
        found.append(
            Replay(
                tuple(row["names"]),
                list(zip(row["grids"], row["blocks"], strict=True)),
                Batch(row["tokens"], row["requests"]),
                row["is_ordered"],
                to_ints(ids.values).reshape(shape),
                to_ints(durations.values).reshape(shape).sum(axis=0),
            )
        )
    return found


class Recording:
    """The launches of one trace: those of each graph that it captured, and the others."""

    def __init__(self, folder: Path, file_name: str, cores: int) -> None:
        self._folder = folder
        rows = written.query(folder, "loading/launch_order", cores)
        self._eager = rows.filter(pc.is_null(rows["graph"]))
        self._eager_names = to_ints(self._eager["name"])
        captured = rows.filter(pc.is_valid(rows["graph"]))
        starts = np.unique(to_ints(captured["graph"]), return_index=True)[1].tolist()
        # SGLang can write a file for each number of requests.
        size = re.search(r"(?:^|_)bs_(\d{1,9})_", file_name)
        requests = int(size[1]) if size else None
        graphs = (captured[start:end] for start, end in pairwise([*starts, len(captured)]))
        self.graphs = [
            Launches(folder, graph, True, Batch(graph["tokens"][0].as_py(), requests))
            for graph in graphs
        ]

    def eager_passes(self, names: tuple[int, ...]) -> Iterator[Launches]:
        """Yield the stretches of eager launches that look most like these kernels."""
        eager, length = self._eager_names, len(names)
        if length < _FEWEST_EAGER or not len(eager):
            return
        # Padded, so that a pass which lacks its first or last kernels is found too.
        slack = length // 10 + 1
        padded = np.pad(eager, (slack, slack + length))
        probes = np.unique(np.linspace(0, length - 1, _PROBES).astype(int)).tolist()
        votes = np.zeros(len(eager) + slack, np.int8)
        for probe in probes:
            votes += padded[probe : probe + len(votes)] == names[probe]
        if votes.max() < len(probes) / 3:
            return
        starts = (np.flatnonzero(votes == votes.max()) - slack).tolist()
        exact = [s for s in starts if s >= 0 and np.array_equal(eager[s : s + length], names)]
        for start in _tiled(exact, length) or starts:
            margin = 0 if exact else slack
            rows = self._eager[max(start - margin, 0) : start + length + margin]
            yield Launches(self._folder, rows, False, Batch(rows["tokens"][len(rows) // 2].as_py()))


def _tiled(starts: list[int], length: int) -> list[int]:
    """Leave out the matches that only straddle two passes which ran back to back.

    >>> _tiled([0, 2, 4], length=4), _tiled([0, 2], length=4)
    ([0, 4], [0, 2])
    """
    apart = starts[:1]
    for before, start in pairwise(starts):
        if start >= apart[-1] + length:
            if before != apart[-1] and start > apart[-1] + length:
                return starts
            apart.append(start)
    return apart if apart[-1:] == starts[-1:] else starts
