"""The blocks that the timeline draws, as columns of numbers, with each text stored once."""

from collections import Counter

import pyarrow as pa

from tracewh.analysis.graph.path import SolvedPath
from tracewh.analysis.graph.starts import reasons
from tracewh.output.labels import short_labels
from tracewh.output.report.scenes import Window
from tracewh.output.report.section import Section
from tracewh.output.text import cut
from tracewh.query.run import Row
from tracewh.query.texts import query_text

# For the whole page. The rank in detail has half of the spans.
MAX_SPANS = 80_000
MAX_TEXT_BYTES = 1_000_000
MAX_THREADS, MAX_STREAMS, MAX_DEPTH = 4, 12, 6
_LONGEST_TEXT = 400
_LANE = ("rank", "side", "track", "label", "depth")
_TEXTS = ("name", "class", "op", "input_dims", "module", "source_line", "launch", "edge", "after")
_NUMBERS = (
    *("event_id", "ts_ns", "width_ns", "dur_ns", "events", "on_path", "path_rank", "lit"),
    *(
        "wait_ns",
        "last_rank",
        "launch_id",
        "since_launch_ns",
        "after_id",
        "delay_ns",
        "is_inferred",
    ),
)
_ID = {"rank": pa.int32(), "event_id": pa.int64()}
_TIMES = dict.fromkeys(("ts_ns", "dur_ns"), pa.int64())
_NO_SEGMENTS = pa.schema(_ID | _TIMES | dict.fromkeys(("name", "bound_by"), pa.string()))
_NO_REASONS = pa.schema(
    _ID
    | dict.fromkeys(("edge", "after"), pa.string())
    | {"is_inferred": pa.bool_(), "after_id": pa.int64(), "delay_ns": pa.int64()}
)
_NO_WAITS = pa.schema(_ID | {"wait_ns": pa.int64(), "last_rank": pa.int32()})


def spans(section: Section, window: Window, lit: pa.Table, share: float) -> Row:
    """`share` is this window's part of the page's room."""
    table = _query(section, window, lit, int(MAX_SPANS * share))
    columns = table.to_pydict()
    keys = list(zip(*(columns[key] for key in _LANE), strict=True))
    lanes = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    numbers = _numbered(columns, int(MAX_TEXT_BYTES * share))
    names = [text for text in set(columns["name"]) | set(columns["after"]) if text in numbers]
    labels = dict(zip(names, short_labels([name[:2000] for name in names]), strict=True))
    packed = {key: columns[key] for key in _NUMBERS} | {"lane": [lanes[key] for key in keys]}
    for key in _TEXTS:
        packed[key] = [None if text is None else numbers.get(text, 0) for text in columns[key]]
    drawn = len({key[:3] for key in lanes if key[1]})
    return {
        "lanes": [dict(zip(_LANE, key, strict=True)) for key in lanes],
        "texts": ["(left out, as it is rare)", *(cut(text, _LONGEST_TEXT) for text in numbers)],
        "labels": ["…", *(labels.get(text, "")[:120] for text in numbers)],
        "spans": packed,
        "hidden_tracks": max((count or 0 for count in columns["tracks"]), default=0) - drawn,
        "is_merged": any(count > 1 for count in columns["events"]),
    }


def _query(section: Section, window: Window, lit: pa.Table, most: int) -> pa.Table:
    run, solution, ranks = section.run, window.solution, list(window.shifts_ns)
    zeros = ", ".join(f"({rank}, {window.start_ns + ns})" for rank, ns in window.shifts_ns.items())
    window_ns = window.end_ns - window.start_ns
    drawn = section.cite(
        query_text("report/events"), zeros=zeros, window_ns=window_ns, depth=MAX_DEPTH
    )
    inputs = {
        "segments": SolvedPath(solution).segments() if solution else _NO_SEGMENTS.empty_table(),
        "waits": _NO_WAITS.empty_table(),
        "lit": lit,
    }
    if run.has_many_ranks:
        inputs["waits"] = run.query(query_text("report/span_waits"), {"ranks": ranks})
    params = {
        "start": window.start_ns,
        "window_ns": window_ns,
        "own": section.subject.rank.ranks[0],
    }
    params |= {"own_spans": most // 2, "other_spans": most // 3 // len(ranks)}
    params |= {"bins": max(most // 40 // len(ranks), 100)}
    params |= {"threads": MAX_THREADS, "streams": MAX_STREAMS}
    text = f"WITH drawn AS (\n{drawn}\n),\n{query_text('report/timeline')}"
    # As one query, the two would hold their memory at once.
    inputs = {"blocks": run.query(text, params, inputs, ranks=ranks)}
    inputs["reasons"] = reasons(solution) if solution else _NO_REASONS.empty_table()
    return run.query(query_text("report/block_details"), inputs=inputs, ranks=ranks)


def _numbered(columns: dict[str, list[str | None]], most_bytes: int) -> dict[str, int]:
    """Number the texts from 1, keeping those that are on most of the time."""
    weights: Counter[str] = Counter()
    for key in _TEXTS:
        for text, dur_ns in zip(columns[key], columns["dur_ns"], strict=True):
            if text is not None:
                weights[text] += int(dur_ns or 0) + (key in ("class", "edge")) * 2**62
    numbers: dict[str, int] = {}
    for text, _ in weights.most_common():
        most_bytes -= len(text[:_LONGEST_TEXT].encode(errors="replace"))
        if most_bytes < 0:
            break
        numbers[text] = len(numbers) + 1
    return numbers
