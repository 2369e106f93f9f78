"""Select a window's events, and the edges that are joins, in SQL."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import Ints, Mask, lookup, single, to_ints
from tracewh.loading.nesting import NONE
from tracewh.query.session import Query
from tracewh.query.texts import query_text


class Rows:
    """A query's result as integer arrays, in which MISSING stands for NULL."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table
        self.name = single(table["name"]).dictionary_encode()

    def __len__(self) -> int:
        return int(self._table.num_rows)

    def __getitem__(self, column: str) -> Ints:
        return to_ints(self._table[column])

    def text(self, column: str) -> pa.Array:
        return single(self._table[column]).dictionary_encode()

    def named(self, test: Callable[[str], Any]) -> Mask:
        return np.asarray(lookup(self.name, lambda name: bool(test(name or ""))) == 1)


def _between(span: tuple[int, int] | None) -> dict[str, int]:
    return dict(zip(("from_ns", "to_ns"), span or (1 - 2**63, 2**63 - 1), strict=True))


def host_events(query: Query, span: tuple[int, int] | None) -> pa.Table:
    return query(query_text("graph/host_events"), _between(span))


def device_events(query: Query, span: tuple[int, int] | None) -> Rows:
    """Return them stream by stream, with one that stands for any earlier work not recorded."""
    work = query(query_text("graph/device_events"), _between(span))
    # Only a rank's first work can follow it, and the query for it reads the whole rank.
    started = "SELECT 1 FROM _device_events WHERE step IS NOT NULL AND ts_ns < $1 LIMIT 1"
    if not work.num_rows or (span and query(started, [span[0]]).num_rows):
        return Rows(work)
    earlier = query(query_text("graph/earlier_work"), _between(span))
    if not earlier.num_rows:
        return Rows(work)
    work = pa.concat_tables([work, earlier], promote_options="permissive")
    keys = ("device", "stream", "ts_ns", "dur_ns", "event_id")
    return Rows(work.sort_by([(key, "ascending") for key in keys]))


def full_queue_marks(query: Query, since_ns: int, until_ns: int) -> Ints:
    """Return, in order, when the profiler says that a call met a full queue."""
    return to_ints(query(query_text("graph/full_queue_marks"), _between((since_ns, until_ns)))[0])


def xla_flows(query: Query, times: Ints) -> Rows | None:
    if not query("SELECT 1 FROM flows WHERE cat = 'xla' LIMIT 1").num_rows:
        return None
    return Rows(
        query(query_text("graph/xla_flows"), _between((int(times.min()), int(times.max()))))
    )


def blocking_calls(query: Query) -> dict[str, str]:
    table = query("SELECT name, blocking_call(name) AS cause FROM symbols WHERE cause IS NOT NULL")
    return dict(zip(*table.to_pydict().values(), strict=True))


def sync_records(query: Query, since_ns: int, until_ns: int) -> Rows | None:
    # Most traces have none, and this is far quicker to plan.
    if not query("SELECT 1 FROM events WHERE kind = 'sync' LIMIT 1").num_rows:
        return None
    return Rows(query(query_text("graph/sync_records"), _between((since_ns, until_ns))))


def places(ids: Ints, wanted: Ints) -> Ints:
    """Return where each wanted id stands among `ids`, or NONE."""
    if not len(ids):
        return np.full(len(wanted), NONE)
    order = np.argsort(ids)
    found = order.take(np.searchsorted(ids, wanted, sorter=order), mode="clip")
    return np.where(ids.take(found) == wanted, found, NONE)
