"""Who holds up a run of several ranks, if anybody does."""

from collections.abc import Sequence

from tracewh.loading.names import short_name
from tracewh.output.terminal.summary.run import Row, Run
from tracewh.output.text import cut, printable
from tracewh.output.units import counted, duration

MAX_LISTED = 3
MAX_NAME = 64
# A smaller offset between clocks would not mislead someone who lays the traces side by side.
NOTABLE_SKEW_NS = 1_000_000


def who_is_late(run: Run) -> list[str]:
    if not run.verdicts:
        return []
    findings = [text for text in (_late(run), _slow_link(run)) if text] or [_nobody(run)]
    return run.prose(" ".join(filter(None, [*findings, _unseen(run), _skew(run)])))


def _late(run: Run) -> str:
    if stragglers := run.judged("straggler"):
        worst, *others = stragglers
        late = f"{duration(worst['delay_ns'])} late a step"
        text = f"Straggler: rank {worst['rank']} is {late}{_cause(worst)}."
        if others:
            text += f" Also late: {_ranks(others)}."
    elif suspects := run.judged("suspect"):
        worst = suspects[0]
        text = (
            f"Suspect: rank {worst['rank']} is {duration(worst['delay_ns'])} late{_cause(worst)}. "
            f"It takes 3 steps to be sure, not {worst['steps']}."
        )
    else:
        return ""
    if held_up := run.judged("held_up"):
        text += f" Only held up: {_ranks(held_up)}."
    return text


def _cause(row: Row) -> str:
    # A small excess, which some name always has, explains nothing.
    if row["cause"] is None or 4 * row["cause_ns"] < row["delay_ns"]:
        return ""
    name = cut(printable(short_name(row["cause"])), MAX_NAME)
    return f"; it spends {duration(row['cause_ns'])} more than the others in {name}"


def _slow_link(run: Run) -> str:
    if not (members := run.judged("slow_link")):
        return ""
    [worst] = run.rows("FROM slow_links ORDER BY excess_ns DESC, rank LIMIT 1")
    return (
        f"Slow link: {worst['operation']} runs at {worst['bus_gb_per_s'] or 0:,.1f} GB/s against "
        f"{worst['peer_gb_per_s'] or 0:,.1f} in like groups, which adds "
        f"{duration(worst['excess_ns'])} of transfer a step. It affects {_ranks(members)}."
    )


def _nobody(run: Run) -> str:
    steps = max(row["steps"] for row in run.verdicts)
    if run.judged("on_time"):
        return f"No straggler: over {counted(steps, 'step')}, no rank is consistently late."
    if steps:
        return f"Cannot tell who is late: it takes 3 steps in common, not {steps}."
    return "Cannot tell who is late: no collective could be matched between ranks."


def _unseen(run: Run) -> str:
    """Say whom a verdict does not cover."""
    if not run.judged("on_time"):
        return ""
    if unknown := run.judged("unknown"):
        return f"Too little to compare: {_ranks(unknown)}."
    if (run.facts["world_size"] or 0) > run.facts["ranks"]:
        return "Ranks with no trace are not judged."
    return ""


def _skew(run: Run) -> str:
    rows = run.rows(
        f"""
        SELECT rank, offset_ns, (SELECT min(rank) FROM ranks) AS lowest
        FROM clock_offsets
        WHERE abs(offset_ns) >= greatest({NOTABLE_SKEW_NS}, 5 * spread_ns)
        ORDER BY abs(offset_ns) DESC, rank
        LIMIT 1
        """
    )
    if not rows:
        return ""
    [row] = rows
    side = "ahead of" if row["offset_ns"] > 0 else "behind"
    offset = duration(abs(row["offset_ns"]))
    return f"Rank {row['rank']}'s clock is {offset} {side} rank {row['lowest']}'s."


def _ranks(rows: Sequence[Row]) -> str:
    numbers = ", ".join(map(str, sorted(row["rank"] for row in rows)[:MAX_LISTED]))
    more = f" and {len(rows) - MAX_LISTED:,} more" * (len(rows) > MAX_LISTED)
    return f"rank{'s' * (len(rows) > 1)} {numbers}{more}"
