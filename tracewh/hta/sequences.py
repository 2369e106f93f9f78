"""The kernel sequences under an op, from the view `op_launches`, and a trace that marks them."""

import json
import os
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tracewh.hta.trace import Trace
from tracewh.output.perfetto.trace_writer import RankPart, write_trace
from tracewh.query.session import Session

_GPU, _CPU = "GPU kernel duration (us)", "CPU op duration (us)"
_CALLS = """
    -- Autograd's threads work for the call of backward, so their ops are deeper than they look.
    WITH backward_threads AS (
        SELECT pid, tid, (
            SELECT coalesce(
                min(depth) FILTER (name = '## backward ##'),
                min(depth) FILTER (marks_step NOTNULL)
            ) + 1 FROM events
        ) AS below
        FROM events WHERE kind IN ('op', 'annotation') GROUP BY pid, tid
        HAVING bool_or(name ^@ 'autograd::') AND count(marks_step) = 0
    ),
    named AS MATERIALIZED (
        SELECT event_id AS op_id, depth + coalesce(below, 0) AS level
        FROM events LEFT JOIN backward_threads USING (pid, tid)
        WHERE kind IN ('op', 'annotation') AND contains(name, $name)
    )
    SELECT
        op_id, op || '|' || string_agg(name, '|' ORDER BY ts_ns, event_id) AS pattern,
        sum(dur_ns)::BIGINT AS gpu_ns, op_dur_ns
    FROM op_launches JOIN named USING (op_id) JOIN gpu_events USING (launch_id)
    WHERE level = (SELECT min(level) FROM named)
    GROUP BY op_id, op, op_dur_ns
    HAVING count(*) >= $least
"""
_MARKED = """
    WITH places AS (
        SELECT unnest(range(tree_index, tree_index + descendants + 1)) AS tree_index, mark
        FROM marks JOIN events ON event_id = op_id
    ),
    hosts AS (SELECT event_id, mark FROM places JOIN events USING (tree_index))
    SELECT event_id, mark AS args FROM hosts
    UNION ALL
    SELECT work.event_id, mark FROM gpu_events AS work JOIN hosts ON launch_id = hosts.event_id
"""
_OTHER = "kind = 'kernel' AND event_id NOT IN (SELECT event_id FROM changes)"
_COMPRESSED = f"""
    SELECT 'X' AS ph, cat, short_name AS name, pid, tid, ts_ns, dur_ns, '{{}}' AS args
    FROM (FROM events WHERE {_OTHER}) LEFT JOIN symbols USING (name) ORDER BY event_id
"""


def calls(trace: Trace, rank: int, name: str, least: int) -> pd.DataFrame:
    return trace.frame(_CALLS, {"name": name, "least": least}, rank)


def patterns(calls: pd.DataFrame) -> pd.DataFrame:
    groups = calls.groupby("pattern")
    totals = {
        "count": groups.size(),
        _GPU: groups["gpu_ns"].sum() / 1000,
        _CPU: groups["op_dur_ns"].sum() / 1000,
    }
    ordered = pd.DataFrame(totals).sort_values("count", ascending=False, kind="stable")
    return ordered.reset_index()


def write_overlay(
    trace: Trace,
    rank: int,
    calls: pd.DataFrame,
    top: pd.DataFrame,
    folder: str | os.PathLike[str],
    compress: bool,
) -> None:
    chosen = calls.merge(top, on="pattern")
    texts = [
        json.dumps({"Patterns": {pattern: count}})
        for pattern, count in zip(chosen["pattern"], chosen["count"].tolist(), strict=True)
    ]
    marks = pa.table(
        {"op_id": pa.array(chosen["op_id"], pa.int64()), "mark": pa.array(texts, pa.string())}
    )
    # The file keeps its last step, which the trace's own session drops.
    query = Session(trace.warehouse.path).query
    changes = query(_MARKED, run=trace.run, rank=rank, inputs={"marks": marks})
    part = RankPart(rank, changes=changes)
    if compress:
        added = query(_COMPRESSED, run=trace.run, rank=rank, inputs={"changes": changes})
        part = RankPart(rank, events=f"NOT ({_OTHER})", changes=changes, added=added)
    file = Path(folder) / f"overlaid_{Path(trace.trace_files[rank]).name}"
    write_trace(file, query, run=trace.run, parts=[part])


def draw(top: pd.DataFrame) -> None:
    import plotly.express as px

    px.bar(
        top.assign(row=top.index.astype(str)),
        x="row",
        y=[_GPU, _CPU],
        barmode="group",
        hover_data=["count", "pattern"],
        title="Most frequent kernel sequences",
    ).show()
