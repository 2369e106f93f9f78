"""HTA's choice of stragglers, from the view `late_starts`."""

from collections.abc import Sequence

import pandas as pd

from tracewh.errors import TracewhError, listing
from tracewh.hta.trace import Trace

_MOST_UNEVEN = """
    WITH starts AS MATERIALIZED (FROM late_starts WHERE list_contains($steps::BIGINT[], step)),
    chosen AS (
        SELECT name, nth
        FROM (SELECT name, nth, step, stddev(dur_ns) AS spread FROM starts GROUP BY ALL)
        GROUP BY name, nth ORDER BY avg(spread) DESC, name, nth LIMIT 1
    )
    SELECT rank, step AS iteration, name, dur_ns / 1000 AS dur, late_ns / 1000 AS ts
    FROM starts JOIN chosen USING (name, nth) ORDER BY step, rank
"""


def most_uneven(trace: Trace, steps: Sequence[int] | None) -> pd.DataFrame:
    """Return the calls of the collective whose duration varies most. `ts` counts from the first."""
    query = "SELECT DISTINCT marks_step FROM events WHERE marks_step NOTNULL ORDER BY 1"
    held = trace.frame(query)["marks_step"].tolist()
    asked = [int(step) for step in steps or held]
    if held and not set(asked) & set(held):
        raise TracewhError(f"There is no step {asked[0]}. The steps are: {listing(held)}.")
    if not held or len(trace.get_ranks()) < 2:
        return pd.DataFrame(columns=["rank", "iteration", "name", "dur", "ts"])
    return trace.frame(_MOST_UNEVEN, {"steps": asked})


def latest_starters(starts: pd.DataFrame, num_candidates: int, visualize: bool) -> pd.Series:
    """Count the steps in which a rank is among the last to start, for the ranks with the most."""
    if visualize:
        import plotly.express as px

        px.bar(
            starts.astype({"rank": str, "iteration": str}),
            x="rank",
            y="ts",
            color="iteration",
            barmode="group",
            labels={"ts": "start after the first rank (us)"},
            title=starts["name"].iloc[0],
        ).show()
    last = starts.sort_values("ts", ascending=False).groupby("iteration").head(num_candidates)
    votes = last.groupby("rank")["ts"].agg(["count", "sum"])
    return votes.nlargest(num_candidates, ["count", "sum"])["count"].sort_index()
