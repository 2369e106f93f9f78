"""Queue length and memory bandwidth over time, as frames and as a trace's counters."""

from collections.abc import Mapping, Sequence
from enum import Flag, auto
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tracewh.errors import TracewhError
from tracewh.hta.trace import Trace, numbered, whole
from tracewh.output.perfetto.trace_writer import Content, write_trace


class TimeSeriesTypes(Flag):
    QUEUE_LENGTH = auto()
    MEMCPY_BANDWIDTH = auto()


_TRACKS = (
    "JOIN (SELECT event_id, pid, tid FROM events WHERE _is_device_work(kind)) USING (event_id)"
)
_QUEUE = f"FROM queue_changes {_TRACKS} ORDER BY device, stream, ts_ns, change DESC, event_id"
_BANDWIDTH = f"FROM bandwidth_changes {_TRACKS} ORDER BY name, device, ts_ns, change, event_id"
_COUNTERS = {
    TimeSeriesTypes.QUEUE_LENGTH: f"""
        SELECT 'C' AS ph, 'Queue Length' AS name, pid, stream::VARCHAR AS id, ts_ns,
            json_object('Queue Length', queue_length)::VARCHAR AS args {_QUEUE}""",
    TimeSeriesTypes.MEMCPY_BANDWIDTH: f"""
        SELECT 'C' AS ph, name, pid, NULL::VARCHAR AS id, ts_ns,
            json_object('Memcpy BW', gb_per_s)::VARCHAR AS args {_BANDWIDTH}""",
}


class TimeSeries:
    t: Trace

    def _series(self, query: str, ranks: Sequence[int] | None) -> dict[int, pd.DataFrame]:
        params = {"start": self.t.start_ns}
        return {rank: numbered(self.t.frame(query, params, rank)) for rank in self.t.chosen(ranks)}

    def get_queue_length_time_series(
        self, ranks: Sequence[int] | None = None
    ) -> dict[int, pd.DataFrame]:
        """Return each stream's queue after every launch and start, indexed by that event."""
        query = f"""
            SELECT if(change = 1, launch_id, event_id) AS "index", (ts_ns - $start) / 1000 AS ts,
                pid, tid, coalesce(stream, -1) AS stream, queue_length {_QUEUE}"""
        return {rank: rows.set_index("index") for rank, rows in self._series(query, ranks).items()}

    def get_queue_length_summary(self, ranks: Sequence[int] | None = None) -> pd.DataFrame | None:
        """Describe each stream's queue over the rows of its series, not weighted by time."""
        query = "SELECT coalesce(stream, -1) AS stream, queue_length FROM queue_changes"
        series = {rank: self.t.frame(query, rank=rank) for rank in self.t.chosen(ranks)}
        return self.get_queue_length_summary_from_time_series(series)

    def get_queue_length_summary_from_time_series(
        self, queue_length_dict: Mapping[int, pd.DataFrame]
    ) -> pd.DataFrame | None:
        """Describe the result of `get_queue_length_time_series`."""
        return _described(queue_length_dict, "stream", "queue_length")

    def get_time_spent_blocked_on_full_queue(
        self, queue_length_dict: Mapping[int, pd.DataFrame], max_queue_length: int = 1024
    ) -> pd.DataFrame:
        """Return each stream's time at the limit, and its share of the time to the series' end."""
        rows = []
        for rank, series in queue_length_dict.items():
            queues = series.reset_index(drop=True).sort_values("ts", kind="stable")
            ends = queues.groupby(["pid", "stream"], dropna=False)["ts"].shift(-1)
            full = queues.assign(held=ends - queues["ts"])
            full = full[full["queue_length"] >= max_queue_length]
            for stream, held in full.groupby("stream")["held"].sum().round(3).items():
                rows.append((rank, stream, held, held / queues["ts"].max() if held else 0.0))
        duration = "duration_at_max_queue_length"
        return pd.DataFrame(rows, columns=["rank", "stream", duration, f"relative_{duration}"])

    def get_memory_bw_time_series(
        self, ranks: Sequence[int] | None = None
    ) -> dict[int, pd.DataFrame]:
        """Return the summed bandwidth of the running copies, at each start and end."""
        columns = "(ts_ns - $start) / 1000 AS ts, pid, name, gb_per_s AS memory_bw_gbps"
        return self._series(f"SELECT {columns} {_BANDWIDTH}", ranks)

    def get_memory_bw_summary(self, ranks: Sequence[int] | None = None) -> pd.DataFrame | None:
        """Describe the bandwidth of each kind of copy, over the rows in which one runs."""
        series = self.get_memory_bw_time_series(ranks)
        running = {rank: rows[rows["memory_bw_gbps"] > 0] for rank, rows in series.items()}
        return _described(running, "name", "memory_bw_gbps")

    def generate_trace_with_counters(
        self,
        time_series: TimeSeriesTypes | None = None,
        ranks: Sequence[int] | None = None,
        output_suffix: str = "_with_counters",
    ) -> None:
        """Write a copy of each rank's trace beside it, with the series as counters."""
        if time_series is not None and not isinstance(time_series, TimeSeriesTypes):
            raise TracewhError(f"time_series is {time_series!r}. Give a TimeSeriesTypes flag.")
        queries = [sql for flag, sql in _COUNTERS.items() if not time_series or flag in time_series]
        for rank in self.t.chosen(ranks):
            source = Path(self.t.trace_files[rank])
            stem = source.name.removesuffix(".gz").removesuffix(".json")
            # An empty suffix would overwrite the trace.
            name = (
                stem + (output_suffix or "_with_counters") + (source.name[len(stem) :] or ".json")
            )
            added = pa.concat_tables(
                self.t.session.query(sql, run=self.t.run, rank=rank) for sql in queries
            )
            write_trace(source.parent / name, whole(self.t, rank), Content({rank: 0}, added=added))


def _described(series: Mapping[int, pd.DataFrame], key: str, value: str) -> pd.DataFrame | None:
    described = {
        rank: rows.groupby(key)[[value]].describe() for rank, rows in series.items() if len(rows)
    }
    return pd.concat(described, names=["rank"]) if described else None
