"""A critical path on one screen, for people."""

from tracewh.analysis.graph.path import SolvedPath
from tracewh.analysis.graph.window import Instance
from tracewh.output.labels import BOUNDS, short_labels, unnamed
from tracewh.output.terminal.grid import INDENT, Column, titled
from tracewh.output.text import paragraphs, wrap
from tracewh.output.units import counted, duration, percent, share

TOP_ON_PATH = 8


def bounds(path: SolvedPath) -> dict[str, int]:
    """Return the time of each class on the path, largest first."""
    rows = sorted(path.summary().to_pylist(), key=lambda row: -row["dur_ns"])
    return {row["bound_by"]: row["dur_ns"] for row in rows}


def path_lines(recorded: SolvedPath, path: SolvedPath, window: str, width: int) -> list[str]:
    """Describe `path`, which is `recorded` itself or a what-if of it."""
    path = recorded if recorded.doubt else path
    is_what_if = path is not recorded
    then = " after the change" * is_what_if
    ranks = f"rank {path.ranks[0]}" if len(path.ranks) == 1 else counted(len(path.ranks), "rank")
    headline = [f"Run {path.run}, {ranks}, {window}: {duration(recorded.window_ns)}."]
    if is_what_if:
        headline.append(_prediction(recorded.window_ns, path.window_ns))
    headline += [recorded.doubt] if recorded.doubt else []
    paths = {"before": recorded, "after": path} if is_what_if else {"time": path}
    sections = [
        [line for text in headline for line in wrap(text, width, rest=INDENT)],
        titled("What bounds it", _bound_columns(paths), width),
        titled(f"Most time on the path{then}", _name_columns(path), width),
        titled(f"Most to gain{then}, if one name were twice as fast", _gain_columns(path), width),
        wrap(_evidence(path), width, rest=INDENT),
    ]
    return paragraphs(sections)


def window_name(annotation: str | None, instance: Instance, step: Instance) -> str:
    def numbered(noun: str, which: Instance) -> str:
        if isinstance(which, tuple):
            return f"{noun}s {which[0]} to {which[1]}"
        return f"{noun} {which or 0}"

    if step is not None:
        return numbered("step", step)
    return f"{annotation}, {numbered('instance', instance)}" if annotation else "the whole trace"


def _prediction(before_ns: int, after_ns: int) -> str:
    if after_ns == before_ns:
        return "Predicted: no change. Something else bounds the window."
    change_ns = abs(after_ns - before_ns)
    return (
        f"Predicted: {duration(after_ns)}, which is {duration(change_ns)} "
        f"({share(change_ns, before_ns)}) {'shorter' if after_ns < before_ns else 'longer'}."
    )


def _bound_columns(paths: dict[str, SolvedPath]) -> list[Column]:
    times = {heading: bounds(path) for heading, path in paths.items()}
    first = next(iter(times.values()))
    shown = [bound for bound in first if any(each[bound] for each in times.values())]
    columns = []
    for heading, each in times.items():
        columns += [
            Column(heading, [duration(each[bound]) for bound in shown]),
            Column("share", [share(each[bound], paths[heading].window_ns) for bound in shown]),
        ]
    return [*columns, Column("", [BOUNDS[bound][1] for bound in shown], is_number=False)]


def _name_columns(path: SolvedPath) -> list[Column]:
    # The more of its relatives a kernel is seen beside, the more telling its label.
    known = path.breakdown().slice(0, 200).to_pylist()
    labels = short_labels([row["name"] or unnamed(row["bound_by"]) for row in known])
    rows = known[:TOP_ON_PATH]
    return [
        Column("time", [duration(row["dur_ns"]) for row in rows]),
        Column("share", [percent(row["pct"]) for row in rows]),
        Column("bound by", [BOUNDS[row["bound_by"]][0] for row in rows], is_number=False),
        Column("name", labels[:TOP_ON_PATH], is_number=False),
    ]


def _gain_columns(path: SolvedPath) -> list[Column]:
    rows = path.ranking().to_pylist()
    return [
        Column("gain", [duration(row["gain_ns"]) for row in rows]),
        Column("share", [percent(row["gain_pct"]) for row in rows]),
        Column("window", [duration(row["window_ns"]) for row in rows]),
        Column("name", short_labels([row["name"] for row in rows]), is_number=False),
    ]


def _evidence(path: SolvedPath) -> str:
    edges = counted(path.edges, "edge")
    if not path.inferred_edges:
        return f"Inferred from timing: none of the graph's {edges}."
    return f"Inferred from timing, not recorded: {path.inferred_edges:,} of the graph's {edges}."
