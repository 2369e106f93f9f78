"""HTA's choice of stragglers, from the view `late_starts`."""

from collections.abc import Sequence

import pandas as pd

from tracewh.errors import TracewhError, listing
from tracewh.hta import plots
from tracewh.hta.trace import Trace, steps_of
from tracewh.query.texts import query_text


def most_uneven(trace: Trace, steps: Sequence[int] | None) -> pd.DataFrame:
    """Return the calls of the collective whose duration varies most. `ts` counts from the first."""
    held = steps_of(trace, trace.get_ranks())
    asked = [int(step) for step in steps or held]
    if held and not set(asked) & set(held):
        raise TracewhError(f"There is no step {asked[0]}. The steps are: {listing(held)}.")
    if not held or len(trace.get_ranks()) < 2:
        return pd.DataFrame(columns=["rank", "iteration", "name", "dur", "ts"])
    return trace.frame(query_text("hta/most_uneven"), {"steps": asked})


def latest_starters(starts: pd.DataFrame, num_candidates: int, visualize: bool) -> pd.Series:
    """Count the steps in which a rank is among the last to start, for the ranks with the most."""
    if visualize:
        rows, unit = starts.astype({"iteration": str}), "start after the first rank (µs)"
        plots.bars(rows, "rank", "ts", rows.name.iloc[0], unit, color="iteration", barmode="group")
    last = starts.sort_values("ts", ascending=False).groupby("iteration").head(num_candidates)
    votes = last.groupby("rank")["ts"].agg(["count", "sum"])
    return votes.nlargest(num_candidates, ["count", "sum"])["count"].sort_index()
