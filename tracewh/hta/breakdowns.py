"""Where device time goes: by class, by name, in gaps and after launches."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from tracewh.errors import TracewhError
from tracewh.hta import plots
from tracewh.hta.trace import Trace, steps_of
from tracewh.query.texts import query_text

DESCRIBE = ["count", "mean", "std", "min", "25%", "50%", "75%", "max"]
_STATS = ["sum (us)", "max (us)", "min (us)", "stddev", "mean (us)"]
_TYPES = {"compute": "COMPUTATION", "communication": "COMMUNICATION", "memory": "MEMORY"}


class Breakdowns:
    t: Trace

    @cached_property
    def _mixes(self) -> pd.DataFrame:
        return self.t.frame("FROM class_overlap").astype({"rank": "int64"})

    def _time_by_rank(self, condition: str | None = None) -> pd.Series:
        mixes = self._mixes
        times = mixes["total_ns"] * (mixes.eval(condition) if condition else 1)
        return times.groupby(mixes["rank"]).sum()

    def get_profiler_steps(self) -> list[int]:
        """Return the numbers of the steps that were kept."""
        return steps_of(self.t, self.t.get_ranks())

    def get_temporal_breakdown(self, visualize: bool = True) -> pd.DataFrame:
        """Split each rank's device time into idle, compute and the rest."""
        span, compute = self._time_by_rank(), self._time_by_rank("has_compute")
        idle = self._time_by_rank("~(has_compute | has_communication | has_memory)")
        parts = {"idle": idle, "compute": compute, "non_compute": span - idle - compute}
        times = {f"{name}_time(us)": ns / 1000 for name, ns in (parts | {"kernel": span}).items()}
        shares = {f"{name}_time_pctg": (100 * ns / span).round(2) for name, ns in parts.items()}
        result = pd.DataFrame(times | shares).reset_index()
        if visualize:
            plots.bars(result, "rank", list(shares), "Temporal breakdown", "% of device time")
        return result

    def get_comm_comp_overlap(self, visualize: bool = True) -> pd.DataFrame:
        """Return the percentage of communication during which computation runs too."""
        hidden = self._time_by_rank("has_communication & has_compute")
        share = 100 * hidden / self._time_by_rank("has_communication")
        result = share.round(2).rename("comp_comm_overlap_pctg").reset_index()
        if visualize:
            plots.bars(result, "rank", "comp_comm_overlap_pctg", "Overlap", "% of communication")
        return result

    def get_gpu_kernel_breakdown(
        self,
        visualize: bool = True,
        duration_ratio: float = 0.8,
        num_kernels: int = 10,
        include_memory_kernels: bool = True,
        image_renderer: str | None = "",
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the time in each mix of kernel types, and each rank's longest kernels."""
        classes = [name for name in _TYPES if include_memory_kernels or name != "memory"]
        labels = [
            " overlapping ".join(_TYPES[name] for name in classes if mix[f"has_{name}"])
            for mix in self._mixes.to_dict("records")
        ]
        sums = self._mixes["total_ns"].groupby(pd.Series(labels, dtype=str)).sum() / 1000
        sums = sums.drop("", errors="ignore").sort_values(ascending=False)
        types = pd.DataFrame({"sum": sums, "percentage": (100 * sums / sums.sum()).round(1)})
        types = types.rename_axis("kernel_type").reset_index()

        names = self.t.frame(query_text("hta/by_name"), {"kind": "device"})
        kernels = _folded(names[names["class"].isin(classes)], duration_ratio, num_kernels)
        kernels["kernel_type"] = kernels["class"].map(_TYPES)
        kernels = kernels.sort_values(["kernel_type", "name", "rank"], ignore_index=True)
        if visualize:
            plots.bars(types, "kernel_type", "sum", "Kernel types", "µs", renderer=image_renderer)
            for kernel_type, some in kernels.groupby("kernel_type"):
                plots.names(some, f"{kernel_type} kernels", image_renderer)
        return types, kernels[["name", *_STATS, "kernel_type", "rank"]]

    def get_gpu_user_annotation_breakdown(
        self,
        use_gpu_annotation: bool = True,
        visualize: bool = True,
        duration_ratio: float = 0.8,
        num_kernels: int = 1000,
        allowlist_patterns: Sequence[str] | None = None,
        image_renderer: str | None = None,
    ) -> pd.DataFrame | None:
        """Return the time by annotation. A name that contains an allowed pattern never folds."""
        kind = "gpu_annotation" if use_gpu_annotation else "annotation"
        names = self.t.frame(query_text("hta/by_name"), {"kind": kind})
        if names.empty:
            return None
        result = _folded(names, duration_ratio, num_kernels, allowlist_patterns or ())
        if visualize:
            plots.names(result, "Annotations", image_renderer)
        return result[["name", *_STATS, "rank"]]

    def get_idle_time_breakdown(
        self,
        ranks: Sequence[int] | None = None,
        streams: Sequence[int] | None = None,
        visualize: bool = True,
        visualize_pctg: bool = True,
        show_idle_interval_stats: bool = False,
        consecutive_kernel_delay: float = 30,
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """Return why each stream stands idle, and on request the statistics of its gaps."""
        query, params = query_text("hta/idle"), {"delay": float(consecutive_kernel_delay)}
        idle = pd.concat(
            self.t.frame(query, params, r) for r in dict.fromkeys(self.t.chosen(ranks))
        )
        if streams is not None and len(streams):
            idle = idle[idle["stream"].isin(streams)]
        idle = idle.reset_index(drop=True)
        whole = idle.groupby(["rank", "stream"])["idle_time"].transform("sum")
        idle["idle_time_ratio"] = (idle["idle_time"] / whole).round(2)
        if visualize:
            y, unit = ("idle_time_ratio", "share") if visualize_pctg else ("idle_time", "µs")
            for rank, some in idle.groupby("rank"):
                plots.bars(some, "stream", y, f"Idle on rank {rank}", unit, color="idle_category")
        stats = None
        if show_idle_interval_stats:
            stats = idle.set_index("idle_category")[["rank", "stream", *DESCRIBE]].round(2)
        return idle[["rank", "stream", "idle_category", "idle_time", "idle_time_ratio"]], stats

    def get_cuda_kernel_launch_stats(
        self,
        ranks: Sequence[int] | None = None,
        runtime_cutoff: float = 50,
        launch_delay_cutoff: float = 100,
        include_memory_events: bool = True,
        visualize: bool = True,
    ) -> dict[int, pd.DataFrame]:
        """Return each device event beside its launch. The cutoffs only affect the plots."""
        query, params = query_text("hta/launches"), {"memory": bool(include_memory_events)}
        result = {rank: self.t.frame(query, params, rank) for rank in self.t.chosen(ranks)}
        if visualize:
            for rank, launches in result.items():
                plots.launches(launches, rank, runtime_cutoff, launch_delay_cutoff)
        return result


def _folded(
    names: pd.DataFrame, ratio: float, limit: int, allowed: Sequence[str] = ()
) -> pd.DataFrame:
    """Pool the tail of each rank and class as `others`. The names come longest first."""
    if not 0 <= ratio <= 1:
        raise TracewhError(f"duration_ratio is {ratio}. Give a share from 0 to 1.")
    allowed = [allowed] if isinstance(allowed, str) else allowed
    names = names.astype({"rank": "int64"})
    for _, group in names.groupby(["rank", "class"]):
        if len(group) > limit:
            running = group["total_ns"].cumsum()
            is_tail = (running > running.quantile(ratio)) | (running.rank(method="first") > limit)
            is_free = [not any(part in name for part in allowed) for name in group["name"]]
            names.loc[group.index[is_tail & pd.Series(is_free, group.index)], "name"] = "others"
    keys = ["rank", "class", "name"]
    pools = names.groupby(keys)[["total_ns", "calls"]].transform("sum")
    # A pool's spread is that within its names plus that between their means.
    apart = names["total_ns"] / names["calls"] - pools["total_ns"] / pools["calls"]
    names["squares"] += names["calls"] * apart**2
    how = {"total_ns": "sum", "calls": "sum", "squares": "sum", "max_ns": "max", "min_ns": "min"}
    pooled = names.groupby(keys).agg(how)
    stddev = (pooled["squares"] / (pooled["calls"] - 1).clip(lower=1)) ** 0.5
    total = pooled["total_ns"]
    stats = [total, pooled["max_ns"], pooled["min_ns"], stddev, total / pooled["calls"]]
    return (pd.DataFrame(dict(zip(_STATS, stats, strict=True))) / 1000).reset_index()
