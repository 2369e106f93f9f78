"""HTA's `TraceAnalysis`. Its methods are grouped by topic, in the classes that it inherits."""

import os
from collections.abc import Mapping

from tracewh.hta.breakdowns import Breakdowns
from tracewh.hta.operators import Operators
from tracewh.hta.paths import Paths
from tracewh.hta.time_series import TimeSeries, TimeSeriesTypes
from tracewh.hta.trace import Trace

__all__ = ["TimeSeriesTypes", "TraceAnalysis"]


class TraceAnalysis(Breakdowns, TimeSeries, Operators, Paths):
    """Analyses of a job's traces, as pandas frames in microseconds.

    `trace_files` maps ranks to files; otherwise each .json or .gz file in `trace_dir` is a rank.
    `warehouse` opens the same traces for SQL, with their last step.
    """

    def __init__(
        self,
        trace_files: Mapping[int, str | os.PathLike[str]] | None = None,
        trace_dir: str | os.PathLike[str] = "/tmp/trace",
        include_last_profiler_step: bool = False,
    ) -> None:
        self.t = Trace(trace_files, trace_dir, include_last_profiler_step)
        self.warehouse = self.t.warehouse
