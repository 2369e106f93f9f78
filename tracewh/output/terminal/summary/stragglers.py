"""Who holds up a run of several ranks, if anybody does."""

from collections.abc import Sequence

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.loading.names import short_name
from tracewh.output import verdict
from tracewh.output.terminal.summary.screen import Screen
from tracewh.output.text import cut, printable
from tracewh.output.units import counted, duration
from tracewh.query.run import Row

MAX_LISTED = 3
MAX_NAME = 64


def who_is_late(found: Diagnosis, screen: Screen) -> list[str]:
    if not found.verdicts:
        return []
    fixed = {fix.finding.name for fix in found.fixes[: verdict.MAX_FIXES]}
    if "straggler" in fixed:
        texts = [_others(found), _slow_link(found)]
    elif "pipeline_imbalance" in fixed and not found.judged("straggler"):
        texts = []
    else:
        texts = [text for text in (_late(found), _slow_link(found)) if text] or [_nobody(found)]
    text = " ".join(filter(None, [_waiting(found), *texts, _unseen(found), _skew(found)]))
    return screen.prose(text) if text else []


def _waiting(found: Diagnosis) -> str:
    wait_ns, pct = found.waiting["wait_ns"] or 0, found.waiting["pct"] or 0
    if pct < 50 or wait_ns < 0.1 * found.step_ns:
        return ""
    late = "a late host" if found.bound_by == "host" and found.job.categories else "the last rank"
    return f"{min(pct, 99):.0f}% of the time in collectives is a wait for {late}, not transfer."


def _others(found: Diagnosis) -> str:
    groups = {"Also late": found.judged("straggler")[1:], "Only held up": found.judged("held_up")}
    return " ".join(f"{label}: {_ranks(rows)}." for label, rows in groups.items() if rows)


def _late(found: Diagnosis) -> str:
    if stragglers := found.judged("straggler"):
        worst = stragglers[0]
        late = f"{duration(worst['delay_ns'])} late per step"
        text = f"Straggler: rank {worst['rank']} is {late}{_cause(worst)}."
    elif suspects := found.judged("suspect"):
        worst = suspects[0]
        text = (
            f"Suspect: rank {worst['rank']} is {duration(worst['delay_ns'])} late{_cause(worst)}. "
            f"It takes 3 steps to be sure, not {worst['steps']}."
        )
    else:
        return ""
    return f"{text} {_others(found)}"


def _cause(row: Row) -> str:
    if row["cause"] is None:
        return ""
    name = cut(printable(short_name(row["cause"])), MAX_NAME)
    return f"; it spends {duration(row['cause_ns'])} more than the others in {name}"


def _slow_link(found: Diagnosis) -> str:
    if not (members := found.judged("slow_link")):
        return ""
    worst = found.slowest_link
    return (
        f"Slow link: {worst['operation']} runs at {worst['bus_gb_per_s'] or 0:,.1f} GB/s against "
        f"{worst['peer_gb_per_s'] or 0:,.1f} in like groups, which adds "
        f"{duration(worst['excess_ns'])} of transfer per step. It affects {_ranks(members)}."
    )


def _nobody(found: Diagnosis) -> str:
    steps = max(row["steps"] for row in found.verdicts)
    if found.judged("on_time"):
        return f"No straggler: over {counted(steps, 'step')}, no rank is consistently late."
    if steps:
        return f"Cannot tell who is late: it takes 3 steps in common, not {steps}."
    if any("sends and receives" in row["message"] for row in found.verdicts):
        return "Cannot tell who is late: the ranks only send and receive, as pipeline stages do."
    return "Cannot tell who is late: no collective could be matched between ranks."


def _unseen(found: Diagnosis) -> str:
    """Say whom a verdict does not cover."""
    if not found.judged("on_time"):
        return ""
    if unknown := found.judged("unknown"):
        return f"Too little to compare: {_ranks(unknown)}."
    if (found.run.facts["world_size"] or 0) > found.run.facts["ranks"]:
        return "Ranks with no trace are not judged."
    return ""


def _skew(found: Diagnosis) -> str:
    if not (row := found.worst_clock):
        return ""
    side = "ahead of" if row["offset_ns"] > 0 else "behind"
    offset = duration(abs(row["offset_ns"]))
    return f"Rank {row['rank']}'s clock is {offset} {side} rank {found.run.ranks[0]}'s."


def _ranks(rows: Sequence[Row]) -> str:
    numbers = ", ".join(map(str, sorted(row["rank"] for row in rows)[:MAX_LISTED]))
    more = f" and {len(rows) - MAX_LISTED:,} more" * (len(rows) > MAX_LISTED)
    return f"rank{'s' * (len(rows) > 1)} {numbers}{more}"
