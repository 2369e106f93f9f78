"""One step of one rank, with its critical path."""

import pyarrow as pa

from tracewh.errors import TracewhError
from tracewh.output.labels import BOUNDS, short_labels, unnamed
from tracewh.output.report.section import Section, Subject
from tracewh.output.units import duration
from tracewh.query.texts import query_text

MAX_SPANS = 60_000
MAX_NAMES = 1_500
MAX_THREADS, MAX_STREAMS, MAX_DEPTH = 4, 12, 6
_BINS = 1_500
_BOUNDS = {bound: words[0][0].upper() + words[0][1:] for bound, words in BOUNDS.items()}
_NO_SEGMENTS = pa.schema(
    dict.fromkeys(("event_id", "ts_ns", "dur_ns"), pa.int64())
    | dict.fromkeys(("name", "bound_by"), pa.string())
).empty_table()


def timeline(subject: Subject) -> Section:
    section = Section(subject, "timeline", "Timeline")
    step, own = subject.rank.typical_step, subject.recorded
    start, end, what = own["start_ns"], own["end_ns"], "The whole trace"
    if step:
        start, end = step.start_ns, step.finish_ns
        what = f"Step {step.step}" + f", the median of {step.samples:,}" * (step.samples > 1)
        section.cite("SELECT step, period_ns, dur_ns FROM steps WHERE $here\nORDER BY period_ns")
    if start is None or end is None or end <= start:
        return section.empty("The trace has no host or device events that take time.")
    try:
        path = subject.found.detail_path()
        start, end = path.start_ns, path.start_ns + path.window_ns
    except TracewhError as error:
        path = None
        section.empty(f"No critical path is shown. {error}")
    took = duration(end - start)
    if step and (on_host := duration(step.host_ns)) != took:
        took += f" from the finish of the work before it; its mark on the host lasts {on_host}"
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
            row["name"] = row["name"] or unnamed(row["bound_by"])
            row["bound_by"] = _BOUNDS[row["bound_by"]]
        columns = {"name": "On the critical path", "bound_by": "Bound by", "dur_ns": "Time"}
        section.table(pa.Table.from_pylist(rows), columns | {"pct": "Share"}).shorten()
        section.sql.append("-- The path is not a view: see `tracewh critical-path`.")
    return section


def _draw(section: Section, start: int, end: int, segments: pa.Table) -> None:
    section.cite(
        "SELECT kind, name, tid, depth, device, stream, ts_ns, dur_ns\nFROM events WHERE $here\n"
        f"    AND ts_ns < {end} AND ts_ns + dur_ns > {start}\nORDER BY ts_ns"
    )
    params = {"start": start, "end": end, "bin_ns": (end - start) // _BINS + 1, "spans": MAX_SPANS}
    params |= {"depth": MAX_DEPTH, "threads": MAX_THREADS, "streams": MAX_STREAMS}
    table = section.run.query(query_text("report/timeline"), params, {"segments": segments})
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
