"""One step of one rank, with its critical path."""

import pyarrow as pa

from tracewh.errors import TracewhError
from tracewh.output.labels import short_labels
from tracewh.output.report.section import Run, Section
from tracewh.output.units import duration

MAX_SPANS = 60_000
MAX_NAMES = 1_500
MAX_THREADS, MAX_STREAMS, MAX_DEPTH = 4, 12, 6
# With no steps, the path is that of the whole trace.
MAX_PATH_ENTRIES = 3_000_000
_BINS = 1_500
_BOUNDS = {
    "cpu_bound": "Host",
    "gpu_compute_bound": "GPU compute",
    "gpu_communication_bound": "Communication",
    "gpu_kernel_kernel_overhead": "Between kernels",
    "gpu_kernel_launch_overhead": "Launch delay",
}

# Times count from the window's start, as epoch nanoseconds do not fit a JavaScript number.
# Past the budget, the shortest events are merged: leaving them out would look like idleness.
_SPANS = """
WITH spans AS MATERIALIZED (
    SELECT * REPLACE (greatest(ts_ns, {start}) - {start} AS ts_ns),
        least(ts_ns + dur_ns, {end}) - {start} AS end_ns
    FROM (
        SELECT 1 AS side, concat(pid, ' ', tid) AS track, concat('thread ', tid) AS label, depth,
            name, kind AS class, ts_ns, dur_ns, event_id
        FROM events WHERE tree_index IS NOT NULL AND depth < {depth}
        UNION ALL
        SELECT 2, concat('GPU ', device, ' stream ', stream) AS track, track, 0,
            name, class, ts_ns, dur_ns, event_id
        FROM gpu_events
        UNION ALL
        SELECT 0, '', 'critical path', 0, name, bound_by, ts_ns, dur_ns, NULL FROM segments
    ) WHERE ts_ns < {end} AND ts_ns + dur_ns > {start}
), tracks AS (
    SELECT side, track, count(*) OVER () AS tracks FROM spans GROUP BY side, track
    QUALIFY row_number() OVER (
        PARTITION BY side ORDER BY sum(end_ns - ts_ns) DESC, track
    ) <= if(side = 1, {threads}, {streams})
), sized AS (
    SELECT *, row_number() OVER (ORDER BY dur_ns DESC, ts_ns, event_id) AS place,
        coalesce(event_id IN (SELECT event_id FROM segments), false) AS on_path
    FROM spans JOIN tracks USING (side, track)
)
SELECT side, track, label, depth, tracks, arg_max(name, dur_ns) AS name,
    arg_max(class, dur_ns) AS class, min(ts_ns) AS ts_ns, max(end_ns) - min(ts_ns) AS width_ns,
    sum(dur_ns)::BIGINT AS dur_ns, count(*) AS events, bool_or(on_path) AS on_path
FROM sized
GROUP BY side, track, label, depth, tracks, if(place <= {spans}, -place, ts_ns // {bin_ns})
ORDER BY side, track, depth, ts_ns
"""
_NO_SEGMENTS = pa.schema(
    dict.fromkeys(("event_id", "ts_ns", "dur_ns"), pa.int64())
    | dict.fromkeys(("name", "bound_by"), pa.string())
).empty_table()


def timeline(run: Run) -> Section:
    section = Section(run, "timeline", "Timeline")
    steps = section.fetch(
        f"SELECT marks_step, ts_ns, ts_ns + dur_ns AS end_ns\nFROM {section.source('events')}\n"
        "    AND marks_step IS NOT NULL AND ts_ns + dur_ns IS NOT NULL\nORDER BY dur_ns, ts_ns"
    ).to_pylist()
    if steps:
        number, start, end = steps[len(steps) // 2].values()
        what = f"Step {number}" + (f", the median of {len(steps):,}" if len(steps) > 1 else "")
        annotation = f"ProfilerStep#{number}"
    else:
        [extent] = run.of_rank("SELECT start_ns, end_ns FROM ranks").to_pylist()
        start, end = extent.values()
        what, annotation = "The whole trace", None
    if start is None or end is None or end <= start:
        return section.empty("The trace has no host or device events that take time.")
    try:
        if not steps and run.ranks[run.rank]["entries"] > MAX_PATH_ENTRIES:
            raise TracewhError("The trace is long and has no steps. Try `tracewh critical-path`.")
        path = run.critical_path(run.rank, annotation)
        start, end = path.start_ns, path.start_ns + path.window_ns
    except TracewhError as error:
        path = None
        section.empty(f"No critical path is shown. {error}")
    took = duration(end - start)
    if steps and (on_host := duration(steps[len(steps) // 2]["end_ns"] - start)) != took:
        took = f"{on_host} on the host, and {took} until the device has done what was queued"
    section.add("lead", text=f"{what}: {took}.")
    if path:
        shares = [row for row in path.summary().to_pylist() if row["dur_ns"]]
        section.add(
            "shares", rows=[[_BOUNDS[r["bound_by"]], r["dur_ns"], r["pct"]] for r in shares]
        )
    _draw(section, start, end, path.segments() if path else _NO_SEGMENTS)
    if path:
        for warning in path.warnings[:5]:
            section.empty(warning)
        rows = path.breakdown().to_pylist()
        for row in rows:
            row["name"] = "(between ops)" if row["name"] is None else row["name"]
            row["bound_by"] = _BOUNDS[row["bound_by"]]
        columns = {"name": "On the critical path", "bound_by": "Bound by", "dur_ns": "Time"}
        section.table(pa.Table.from_pylist(rows), columns | {"pct": "Share"}).shorten()
        section.sql.append("-- The path is not a view: see `tracewh critical-path`.")
    return section


def _draw(section: Section, start: int, end: int, segments: pa.Table) -> None:
    sql = _SPANS.format(
        start=f"({start})",
        end=f"({end})",
        depth=MAX_DEPTH,
        threads=MAX_THREADS,
        streams=MAX_STREAMS,
        spans=MAX_SPANS,
        bin_ns=(end - start) // _BINS + 1,
    )
    section.sql.append(
        f"SELECT kind, name, tid, depth, device, stream, ts_ns, dur_ns\n"
        f"FROM {section.source('events')}\n"
        f"    AND ts_ns < {end} AND ts_ns + dur_ns > {start}\nORDER BY ts_ns;"
    )
    table = section.run.of_rank(sql, inputs={"segments": segments})
    spans = table.to_pydict()
    by_time = table.group_by("name").aggregate([("dur_ns", "sum")])
    by_time = by_time.sort_by([("dur_ns_sum", "descending"), ("name", "ascending")])
    names = [name for name in by_time["name"].to_pylist() if name is not None][:MAX_NAMES]
    numbers = {name: number for number, name in enumerate([None, *names])}
    keys = list(zip(spans["side"], spans["track"], spans["label"], spans["depth"], strict=True))
    lanes = {key: number for number, key in enumerate(dict.fromkeys(keys))}
    section.add(
        "timeline",
        window_ns=end - start,
        lanes=[[side, track, label] for side, track, label, _ in lanes],
        names=["(between ops)", *short_labels([name[:2000] for name in names]), "(a rare name)"],
        lane=[lanes[key] for key in keys],
        name=[numbers.get(name, len(numbers)) for name in spans["name"]],
        kind=[_BOUNDS.get(each, each) for each in spans["class"]],
        **{key: spans[key] for key in ("ts_ns", "width_ns", "dur_ns", "events", "on_path")},
    )
    hidden = spans["tracks"][0] - len({key[:2] for key in lanes}) if keys else 0
    section.note(
        "Drag to zoom, double-click to go back. Strong colours have some part on the path. "
        f"Events too thin to see are merged, and threads show their top {MAX_DEPTH} levels."
        + (f" The least busy threads and streams ({hidden:,}) are left out." if hidden else "")
    )
