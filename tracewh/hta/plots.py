"""What `visualize=True` draws. An empty frame draws nothing."""

from typing import Any

import pandas as pd

_LABEL_LENGTH = 60


def bars(rows: pd.DataFrame, x: str, y: str | list[str], title: str, unit: str, **how: Any) -> None:
    if rows.empty:
        return
    import plotly.express as px

    renderer = how.pop("renderer", None)
    figure = px.bar(rows, x=x, y=y, title=title, **how)
    figure.update_layout(xaxis_type="category", yaxis_title=unit, legend_title_text="")
    figure.show(renderer=renderer or None)


def names(rows: pd.DataFrame, title: str, renderer: str | None) -> None:
    """Draw the time by name, with the ranks side by side."""
    import plotly.express as px

    rows = rows.sort_values("sum (us)", ascending=False).astype({"rank": str})
    hover = ["mean (us)", "min (us)", "max (us)"]
    figure = px.bar(
        rows, "name", "sum (us)", "rank", barmode="group", hover_data=hover, title=title
    )
    # Only the labels are cut, since kernels can differ in nothing but the end of their names.
    full = list(rows["name"].unique())
    figure.update_xaxes(type="category", tickvals=full, ticktext=[n[:_LABEL_LENGTH] for n in full])
    figure.show(renderer=renderer or None)


def launches(rows: pd.DataFrame, rank: int, runtime_cutoff: float, delay_cutoff: float) -> None:
    """Draw the three kinds of launch that are worth a look."""
    import plotly.express as px

    call = rows["cpu_duration"]
    is_short = (rows["gpu_duration"] < call) & (call <= runtime_cutoff)
    for title, column, chosen in (
        ("Work shorter than its launch", "gpu_duration", is_short),
        (f"Launches over {runtime_cutoff} µs", "cpu_duration", call > runtime_cutoff),
        (f"Delays over {delay_cutoff} µs", "launch_delay", rows["launch_delay"] > delay_cutoff),
    ):
        if chosen.any():
            figure = px.histogram(rows[chosen], x=column, title=f"{title} on rank {rank}")
            figure.update_xaxes(title=f"{column} (µs)").show()
