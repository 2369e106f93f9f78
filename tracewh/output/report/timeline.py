"""Steps as they ran: the ranks one above another, with the critical path and the evidence."""

import shlex

import pyarrow as pa

from tracewh.analysis.graph.path import SolvedPath
from tracewh.output.labels import BOUNDS, unnamed
from tracewh.output.report import scenes, spans, verdict
from tracewh.output.report.evidence import evidence
from tracewh.output.report.scenes import Scene, Window
from tracewh.output.report.section import Section, Subject
from tracewh.output.units import counted, duration
from tracewh.query.run import Row

_BOUNDS = {bound: words[0][0].upper() + words[0][1:] for bound, words in BOUNDS.items()}


def timeline(subject: Subject) -> Section:
    section = Section(subject, "timeline", "Timeline", of_rank=False)
    chosen = [(scene, scenes.window(subject, scene)) for scene in scenes.scenes(subject)]
    shown = [(scene, window) for scene, window in chosen if window]
    if not shown:
        return section.empty("The trace has no host or device events that take time.")
    section.add(
        "timeline",
        scenes=[_scene(section, *each, 1 / len(shown)) for each in shown],
        rank=subject.rank.ranks[0],
        bounds=_BOUNDS,
    )
    scene, window = shown[0]
    if window.solution:
        rows = SolvedPath(window.solution).breakdown().to_pylist()
        for row in rows:
            row["name"] = row["name"] or unnamed(row["bound_by"])
            row["bound_by"] = _BOUNDS[row["bound_by"]]
        whose = "" if scene.step is None else f" of step {scene.step}"
        columns = {"name": f"On the critical path{whose}", "bound_by": "Bound by"}
        columns |= {"dur_ns": "Time", "pct": "Share"}
        section.table(pa.Table.from_pylist(rows), columns).shorten()
    return section


def _scene(section: Section, scene: Scene, window: Window, share: float) -> Row:
    title = _title(section, scene, window)
    lit = evidence(section.subject, scene, window)
    drawn = spans.spans(section, window, lit.events, share)
    shares, warnings = [], [f"No critical path is shown. {window.lack}"]
    if window.solution:
        path = SolvedPath(window.solution)
        rows = [row for row in path.summary().to_pylist() if row["dur_ns"]]
        shares, warnings = [[row["bound_by"], row["dur_ns"]] for row in rows], path.warnings[:5]
    return drawn | {
        "title": title,
        "window_ns": window.end_ns - window.start_ns,
        "shares": shares,
        "warnings": warnings,
        "evidence": lit.findings,
        "left_out": _left_out(section, scene, window, drawn),
        "command": _export(section, scene, window),
    }


def _title(section: Section, scene: Scene, window: Window) -> str:
    if scene.step is None:
        title = "The middle of the trace" if window.is_cut else "The whole trace"
        return title + verdict.as_recorded(section.subject)
    section.cite(
        f"-- The time of step {scene.step}.\nSELECT avg(period_ns)::BIGINT AS period_ns "
        f"FROM steps WHERE $here AND step = {scene.step}"
    )
    steps = section.subject.steps.to_pylist()
    [period_ns] = (row["period_ns"] for row in steps if row["step"] == scene.step)
    return f"Step {scene.step} ({scene.what}): {duration(period_ns)}" + verdict.as_recorded(
        section.subject
    )


def _left_out(section: Section, scene: Scene, window: Window, drawn: Row) -> str:
    parts = [f"calls nested deeper than {spans.MAX_DEPTH}", "Python frames"]
    if window.is_cut:
        parts.insert(0, f"all but {duration(window.end_ns - window.start_ns)} from its middle")
    if scene.step is not None and section.run.facts["steps"] > 1:
        parts.insert(0, "other steps")
    if others := len(section.run.ranks) - len(window.shifts_ns):
        parts.insert(0, f"{counted(others, 'rank')} (`report --rank` adds any)")
    if drawn["hidden_tracks"] > 0:
        parts.append(f"the least busy threads and streams ({drawn['hidden_tracks']:,})")
    merged = " The shortest events are merged." * drawn["is_merged"]
    is_part = scene.step is not None or len(window.shifts_ns) < len(section.run.ranks)
    whole = " (without --step and --rank, the whole run)" * is_part
    return f"Left out: {', '.join(parts)}.{merged} To open this in full in Perfetto{whole}:"


def _export(section: Section, scene: Scene, window: Window) -> str:
    """With no path to the warehouse, which a page that is passed around should not give away."""
    words = ["tracewh", "export", "--run", section.run.name]
    if len(window.shifts_ns) < len(section.run.ranks):
        words += [word for rank in window.shifts_ns for word in ("--rank", str(rank))]
    words += [] if scene.step is None else ["--step", str(scene.step)]
    return shlex.join([*words, "-o", "timeline.json.gz"])
