"""What bounds a typical step, from the critical path of one step on one rank."""

from tracewh.errors import TracewhError
from tracewh.output.terminal.critical_path import BOUNDS, bounds
from tracewh.output.terminal.summary.run import Run
from tracewh.output.units import share

# The graph of a longer window would hold up the summary.
MAX_ENTRIES = 250_000
# A class with less of the window than this is not worth its words.
NOTABLE_SHARE = 0.02


def bound_by(run: Run) -> list[str]:
    """Return one line, or none if the window is empty or too long to be quick."""
    rank, step = _choice(run)
    windows = max(len(run.steps), run.facts["ranks"])
    if run.facts["entries"] / windows > MAX_ENTRIES:
        return []
    try:
        path = run.critical_path(rank, _annotation(step))
    except TracewhError:
        # Such as a trace of metadata alone. The command says why, if asked.
        return []
    parts = [
        f"{share(dur_ns, path.window_ns)} {BOUNDS[bound][0]}"
        for bound, dur_ns in bounds(path).items()
        if dur_ns > NOTABLE_SHARE * path.window_ns
    ]
    if not parts:
        return []
    where = f" on rank {rank}" * run.has_many_ranks
    window = f"the whole trace{where}" if step is None else f"a typical step ({step}{where})"
    lead = f"Critical path of {window}: "
    while len(parts) > 1 and len(lead + ", ".join(parts)) >= run.width:
        parts.pop()
    return run.prose(f"{lead}{', '.join(parts)}.")


def command_words(run: Run) -> tuple[str, ...]:
    """Return the command that shows the same path in full."""
    rank, step = _choice(run)
    words = ["critical-path"]
    if run.has_many_ranks:
        words += ["--rank", str(rank)]
    if annotation := _annotation(step):
        words += ["--annotation", annotation]
    return tuple(words)


def _choice(run: Run) -> tuple[int, int | None]:
    """Return the rank and number of the median step; with no steps, the lowest rank."""
    if not run.steps:
        return run.rows("SELECT min(rank) AS rank FROM ranks")[0]["rank"], None
    median = sorted(run.steps, key=lambda row: row["dur_ns"])[len(run.steps) // 2]
    return median["rank"], median["step"]


def _annotation(step: int | None) -> str | None:
    return None if step is None else f"ProfilerStep#{step}"
