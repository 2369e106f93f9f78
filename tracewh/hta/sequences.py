"""The kernel sequences under an op, from the view `op_launches`, and a trace that marks them."""

import json
import os
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tracewh.hta import plots
from tracewh.hta.trace import Trace, whole
from tracewh.output.perfetto.trace_writer import Content, write_trace
from tracewh.query.texts import query_text

_GPU, _CPU = "GPU kernel duration (us)", "CPU op duration (us)"
_OTHER = "kind = 'kernel' AND event_id NOT IN (SELECT event_id FROM changes)"
_COMPRESSED = f"""
    SELECT 'X' AS ph, cat, short_name AS name, pid, tid, ts_ns, dur_ns, '{{}}' AS args
    FROM (FROM events WHERE {_OTHER}) LEFT JOIN symbols USING (name) ORDER BY event_id
"""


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
    run = whole(trace, rank)
    changes = run.query(query_text("hta/marked"), inputs={"marks": marks})
    part = Content({rank: 0}, changes=changes)
    if compress:
        added = run.query(_COMPRESSED, inputs={"changes": changes})
        part = Content({rank: 0}, events=f"NOT ({_OTHER})", changes=changes, added=added)
    file = Path(folder) / f"overlaid_{Path(trace.trace_files[rank]).name}"
    write_trace(file, run, part)


def draw(top: pd.DataFrame) -> None:
    rows, title = top.assign(row=top.index.astype(str)), "Most frequent kernel sequences"
    plots.bars(rows, "row", [_GPU, _CPU], title, "µs", barmode="group", hover_data=["pattern"])
