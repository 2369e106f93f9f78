"""HTA's comparison of two traces by name, over the view `step_calls`."""

import os
from collections.abc import Iterable
from enum import Enum
from pathlib import Path

import numpy as np
import pandas as pd

from tracewh.errors import TracewhError, listing
from tracewh.hta.trace import Trace, steps_of
from tracewh.query.texts import query_text

__all__ = ["DeviceType", "LabeledTrace", "TraceDiff"]

Numbers = int | Iterable[int] | None


class DeviceType(Enum):
    CPU = 1
    GPU = 2
    ALL = 3


class LabeledTrace:
    """A loaded trace, or a folder with all its steps. `label` names its columns in a comparison."""

    def __init__(
        self,
        label: str | None = None,
        t: Trace | None = None,
        trace_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        if t is None and trace_dir is None:
            raise TracewhError("LabeledTrace has no trace. Give t or trace_dir.")
        self.label = label
        self.t = t or Trace(trace_dir=trace_dir, include_last_profiler_step=True)

    def ranks(self) -> list[int]:
        return self.t.get_ranks()

    def iterations(self) -> list[int]:
        return steps_of(self.t, self.ranks())


def _totals(t: Trace, rank: Numbers, iteration: Numbers, on: DeviceType, key: str) -> pd.DataFrame:
    ranks = t.chosen(rank)
    held = steps_of(t, ranks)
    asked = (
        [] if iteration is None else iteration if isinstance(iteration, Iterable) else [iteration]
    )
    steps = [int(step) for step in asked] or held[:1]
    if absent := [step for step in steps if step not in held]:
        hint = f"The steps are: {listing(held)}" if held else "The trace has no steps"
        raise TracewhError(f"There is no iteration {absent[0]}. {hint}.")
    sides = [False, True] if on is DeviceType.ALL else [on is DeviceType.GPU]
    params = {"ranks": ranks, "steps": steps, "sides": sides, "key": key}
    return t.frame(query_text("hta/totals"), params).set_index("key").rename_axis(key)


Source = LabeledTrace | Trace | str | os.PathLike[str]


class TraceDiff:
    @classmethod
    def compare_traces(
        cls,
        control: Source,
        test: Source,
        control_rank: Numbers = None,
        test_rank: Numbers = None,
        control_iteration: Numbers = None,
        test_iteration: Numbers = None,
        device_type: DeviceType = DeviceType.ALL,
        use_short_name: bool = False,
    ) -> pd.DataFrame:
        """Return counts and microseconds by name. Differences are test less control."""
        if not isinstance(device_type, DeviceType):
            raise TracewhError(
                f"device_type is {device_type!r}. Give DeviceType.CPU, .GPU or .ALL."
            )
        key = "short_name" if use_short_name else "name"
        control, test = _labeled(control), _labeled(test)
        before, after = _totals(control.t, control_rank, control_iteration, device_type, key).align(
            _totals(test.t, test_rank, test_iteration, device_type, key), fill_value=0
        )
        labels = [control.label or "Control", test.label or "Test"]
        if labels[0] == labels[1]:
            labels = [f"{labels[0]}_control", f"{labels[1]}_test"]
        columns = {}
        for label, side in zip(labels, (before, after), strict=True):
            columns[f"{label}_counts"] = side["counts"].astype("int64")
            columns[f"{label}_total_duration"] = side["total_ns"] / 1000
        change = (after - before).astype("int64")
        columns["diff_counts"] = change["counts"]
        columns["diff_duration"] = change["total_ns"] / 1000
        columns["counts_change_categories"] = np.sign(change["counts"]).map(
            {1: "+", 0: "=", -1: "-"}
        )
        return pd.DataFrame(columns).sort_index()

    @classmethod
    def ops_diff(
        cls,
        control: Source,
        test: Source,
        control_rank: Numbers = None,
        test_rank: Numbers = None,
        control_iteration: Numbers = None,
        test_iteration: Numbers = None,
        device_type: DeviceType = DeviceType.ALL,
    ) -> dict[str, list[str]]:
        """Return the names, sorted into five lists by how their counts changed."""
        frame = cls.compare_traces(
            control, test, control_rank, test_rank, control_iteration, test_iteration, device_type
        )
        before, after = frame.iloc[:, 0], frame.iloc[:, 2]
        classes = {
            "added": before == 0,
            "deleted": after == 0,
            "increased": (before > 0) & (after > before),
            "decreased": (after > 0) & (after < before),
            "unchanged": after == before,
        }
        return {name: frame.index[chosen].tolist() for name, chosen in classes.items()}

    @classmethod
    def visualize_counts_diff(
        cls, df: pd.DataFrame, show_image: bool = True, export_image_path: str | None = None
    ) -> None:
        """Draw both traces' counts. Export to .html, or with kaleido to an image."""
        _draw(df, "_counts", "calls", show_image, export_image_path)

    @classmethod
    def visualize_duration_diff(
        cls, df: pd.DataFrame, show_image: bool = True, export_image_path: str | None = None
    ) -> None:
        """Draw both traces' durations. Export to .html, or with kaleido to an image."""
        _draw(df, "_total_duration", "total duration (us)", show_image, export_image_path)


def _labeled(source: Source) -> LabeledTrace:
    if isinstance(source, LabeledTrace):
        return source
    if isinstance(source, Trace):
        return LabeledTrace(t=source)
    if isinstance(source, str | os.PathLike):
        return LabeledTrace(trace_dir=source)
    raise TracewhError(
        f"A {type(source).__name__} is not a trace. Give a folder, a LabeledTrace or analyzer.t."
    )


def _draw(frame: pd.DataFrame, suffix: str, unit: str, show: bool, path: str | None) -> None:
    import plotly.graph_objects as go

    bars = [
        go.Bar(name=column.removesuffix(suffix), x=frame.index, y=frame[column])
        for column in frame
        if column.endswith(suffix) and column != "diff_counts"
    ]
    figure = go.Figure(bars, {"barmode": "group", "yaxis": {"title": unit}})
    if path:
        file = Path(path).expanduser()
        try:
            (figure.write_html if file.suffix == ".html" else figure.write_image)(file)
        except (OSError, ValueError, RuntimeError) as error:
            reason = str(error).strip().partition("\n")[0].rstrip(",.")
            raise TracewhError(f"{file} cannot be written: {reason}.") from error
    if show:
        figure.show()
