"""Replay the typical step under findings' what-ifs. sql/findings/_finding.sql gives their form."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.analysis.diagnosis.findings import listed
from tracewh.analysis.graph import scaling
from tracewh.analysis.graph.collectives import events_at
from tracewh.analysis.graph.cycle import Cycle
from tracewh.analysis.graph.model import Bound, Edge
from tracewh.analysis.graph.path import SolvedPath
from tracewh.analysis.graph.search import Pieces
from tracewh.analysis.graph.waits.scene import OVERHEAD_NS
from tracewh.formats.arrays import Ints, Mask, to_ints
from tracewh.loading.nesting import NONE


class Change(NamedTuple):
    # For each node's service, and for each edge.
    factors: np.ndarray
    dropped: Mask

    def on_top_of(self, other: "Change") -> "Change":
        """Two fixes for the same time do not both gain it, so the greater counts."""
        a, b = self.factors, other.factors
        factors = np.where((a < 1) & (b < 1), np.minimum(a, b), a * b)
        return Change(factors, self.dropped | other.dropped)


class Replay:
    def __init__(self, pieces: Pieces, set_aside: pa.Table, transfers: pa.Table | None) -> None:
        """The what-if `set_aside` always applies. With `transfers`, some ranks are left out."""
        self.recorded = recorded = pieces.solved()
        self._cycle = Cycle(pieces, recorded)
        solution = self._cycle.solution
        self._graph, self._services = solution.graph, solution.services.copy()
        self._offsets_ns = dict(zip(pieces.origin.ranks, pieces.origin.offsets_ns, strict=True))
        self._event, self._bound = solution.attribution(np.arange(len(self._services)))

        self.ranks, self.doubt = recorded.origin.ranks, recorded.origin.doubt
        self._aside = self.change(set_aside)
        if (self._aside.factors < 1).any():
            recorded = recorded.replayed(scaling.scaled(recorded.services, self._aside.factors))
        self.path = SolvedPath(recorded)

        if transfers is not None:
            # A wait for a rank that is left out would pass for transfer, which no fix shortens.
            event = events_at(self._graph, transfers["rank"], transfers["event_id"])
            ends = self._graph.events.end[event[event != NONE]]
            transfer_ns = to_ints(transfers["transfer_ns"])[event != NONE]
            is_own = ~self._cycle.is_earlier[ends]
            np.minimum.at(self._services, ends[is_own], transfer_ns[is_own])

    def period_ns(self, changes: Sequence[Change] = ()) -> float:
        factors, dropped = reduce(Change.on_top_of, changes, self._aside)
        return self._cycle.period_ns(scaling.scaled(self._services, factors), dropped)

    @cached_property
    def instant_device(self) -> Change:
        """The what-if that leaves only the host's time."""
        is_devices = (self._bound != Bound.cpu_bound) & ~self._cycle.is_earlier
        return Change(np.where(is_devices, 0.0, 1.0), self._aside.dropped)

    def change(self, rows: pa.Table) -> Change:
        """Return the what-if of a finding, from its row on each rank."""
        rows = rows.filter(pc.is_in(rows["rank"], pa.array(self._offsets_ns, pa.int32())))
        factors = np.ones(len(self._services))
        dropped = np.zeros(len(self._graph.edges.kind), np.bool_)
        for row in (rows.slice(place, 1) for place in range(rows.num_rows)):
            rank = row["rank"][0].as_py()
            if len(stretches := listed(row, "host")):
                self._scale_host(factors, rank, stretches)
            if len(work := listed(row, "work")):
                self._scale_work(factors, rank, work)
            if len(calls := listed(row, "unblocked")):
                dropped |= self._waits_of(rank, calls)
            for factor in _given(row, "load_factor"):
                is_work = np.isin(self._bound, (Bound.cpu_bound, Bound.gpu_compute_bound))
                factors[is_work & (self._cycle.rank == rank)] = factor
        for rank in _ranks_with(rows, "matches_peers"):
            for bound in (Bound.cpu_bound, Bound.gpu_compute_bound):
                self._match_peers(factors, rank, bound)
        factors[self._cycle.is_earlier] = 1
        return Change(factors, dropped)

    def _events(self, rank: int, ids: pa.Array) -> Ints:
        return events_at(self._graph, pa.repeat(rank, len(ids)), ids)

    def _scale_host(self, factors: np.ndarray, rank: int, stretches: pa.StructArray) -> None:
        """A stretch need not be an event, so each service loses its part of the overlap."""
        time, zero_ns = self._graph.nodes.time, self._graph.start_ns + self._offsets_ns[rank]
        time = time - self._graph.start_ns
        edges = np.concatenate([to_ints(stretches.field(end)) for end in ("from_ns", "to_ns")])
        edges = np.clip(edges - zero_ns, 0, time.max())
        saving = 1 - stretches.field("factor").to_numpy(zero_copy_only=False)
        order = np.argsort(edges, kind="stable")
        rate = np.minimum(np.cumsum(np.concatenate([saving, -saving])[order]), 1)
        saved = np.append(0, np.cumsum(np.diff(edges[order]) * rate[:-1]))

        is_hosts = (self._bound == Bound.cpu_bound) & (self._cycle.rank == rank)
        nodes = np.flatnonzero(is_hosts & (self._services > 0))
        ends, services = time[nodes], self._services[nodes]
        before, after = (np.interp(at, edges[order], saved) for at in (ends - services, ends))
        factors[nodes] = np.clip(1 - (after - before) / services, 0, 1)

    def _scale_work(self, factors: np.ndarray, rank: int, work: pa.StructArray) -> None:
        events, shares = self._graph.events, self._graph.shares
        event = self._events(rank, work.field("event_id"))
        factor = work.field("factor").fill_null(1).to_numpy()[event != NONE]
        event = event[event != NONE]
        by_event = np.ones(len(events.end))
        by_event[event] = factor
        factors[events.end[event]] = factor
        np.minimum.at(factors, shares.node, by_event[shares.event])
        # The pause before it goes with it, unless that is the host's time.
        start = events.start[event]
        is_pause = (self._services[start] < OVERHEAD_NS) & (self._bound[start] != Bound.cpu_bound)
        is_pause |= ~events.is_device[event]
        factors[start[is_pause]] = factor[is_pause]

    def _waits_of(self, rank: int, calls: pa.Array) -> Mask:
        event, edges = self._events(rank, calls), self._graph.edges
        is_wait = np.isin(edges.kind, (Edge.sync, Edge.blocking_copy))
        return np.asarray(
            is_wait & np.isin(edges.target, self._graph.events.end[event[event != NONE]])
        )

    def _match_peers(self, factors: np.ndarray, rank: int, bound: Bound) -> None:
        """Bring its total down to the others' median, under the names where it exceeds them.

        Names alone would not do, as a kernel's changes with the size of its input.
        """
        if len(self.ranks) == 1:
            return
        nodes = np.flatnonzero(self._cycle.is_own & (self._bound == bound))
        event, place = self._event[nodes], np.searchsorted(self.ranks, self._cycle.rank[nodes])
        name = np.where(event == NONE, 0, self._graph.events.name[event] + 1)
        totals = np.zeros((len(self.ranks), len(self._graph.names) + 1))
        np.add.at(totals, (place, name), self._services[nodes])
        own, others = totals[at := self.ranks.index(rank)], np.delete(totals, at, axis=0)
        excess = np.maximum(own - np.median(others, axis=0), 0)
        more_ns = own.sum() - np.median(others.sum(axis=1))
        if more_ns > 0 and excess.any():
            saved = excess * min(more_ns / excess.sum(), 1)
            factors[nodes[place == at]] = (1 - saved / np.maximum(own, 1))[name[place == at]]


def _ranks_with(rows: pa.Table, flag: str) -> list[int]:
    return list(rows.filter(rows[flag])["rank"].to_pylist()) if flag in rows.column_names else []


def _given(row: pa.Table, column: str) -> list[float]:
    return list(row[column].drop_null().to_pylist()) if column in row.column_names else []
