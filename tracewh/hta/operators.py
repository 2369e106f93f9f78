"""HTA's analyses that tie device work to the ops and annotations behind it."""

import json
import os
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from tracewh.errors import TracewhError, log
from tracewh.hta import sequences, stragglers
from tracewh.hta.trace import Trace
from tracewh.loading.names import short_name
from tracewh.query.texts import query_text


class Operators:
    t: Trace

    def get_gpu_kernels_with_user_annotations(
        self,
        rank: int,
        expand_names: bool = True,
        shortern_names: bool = True,
        *,
        shorten_names: bool | None = None,
    ) -> pd.DataFrame | None:
        """Return device events with the shortest device annotation over each; None if none exist.

        An event under no annotation has the id -1 and the text "".
        """
        [rank] = self.t.chosen(rank)
        if self.t.frame(
            "SELECT 1 FROM events WHERE kind = 'gpu_annotation' LIMIT 1", rank=rank
        ).empty:
            return None
        found = self.t.frame(query_text("hta/annotated"), rank=rank)
        found = found.set_index("event_id").rename_axis(None)
        kernels = self.t.get_trace(rank).loc[found.index]
        kernels["index_correlation"] = found["index_correlation"]
        kernels["user_annotation"] = pd.Index(self.t.symbols).get_indexer(found["annotation"])
        texts = {column: kernels.pop(column) for column in ("s_name", "s_cat")}
        if not expand_names:
            return kernels
        texts["s_user_annotation"] = found["annotation"].fillna("")
        if shortern_names if shorten_names is None else shorten_names:
            names = texts["s_name"]
            texts["s_name"] = names.map(
                {name: short_name(name) for name in names.dropna().unique()}
            )
        return kernels.assign(**texts)

    def get_aten_op_kernels_and_delay(
        self, ranks: Sequence[int] | None = None, sort_by: str | Sequence[str] | None = None
    ) -> dict[int, pd.DataFrame]:
        """Return the view `aten_delays` for each rank, largest `sort_by` first."""
        keys = [sort_by] if isinstance(sort_by, str) else list(sort_by or ["occurrence_count"])
        frames = {}
        for rank in self.t.chosen(ranks):
            frame = self.t.frame(query_text("hta/aten_delays"), rank=rank)
            if unknown := [key for key in keys if key not in frame]:
                raise TracewhError(f"Cannot sort by {unknown[0]}. Choose from: {', '.join(frame)}.")
            frames[rank] = frame.sort_values(keys, ascending=False, kind="stable")
        return frames

    def get_frequent_cuda_kernel_sequences(
        self,
        operator_name: str,
        output_dir: str | os.PathLike[str],
        min_pattern_len: int = 3,
        rank: int = 0,
        top_k: int = 5,
        visualize: bool = False,
        compress_other_kernels: bool = True,
    ) -> pd.DataFrame:
        """Count what the shallowest ops containing the name launch, and write `overlaid_<file>`.

        The `top_k` patterns are marked by `args.Patterns`. Compressing leaves the other kernels
        a short name and no args.
        """
        # 0 is the default, and so stands for the lowest rank where there is no rank 0.
        [rank] = self.t.chosen(rank or None)
        asked = {"name": operator_name, "least": min_pattern_len}
        calls = self.t.frame(query_text("hta/sequences"), asked, rank)
        patterns = sequences.patterns(calls)
        top = patterns.head(max(top_k, 0))
        sequences.write_overlay(self.t, rank, calls, top, output_dir, compress_other_kernels)
        if visualize:
            sequences.draw(top)
        return patterns

    def get_potential_stragglers(
        self,
        profiler_steps: Sequence[int] | None = None,
        num_candidates: int = 2,
        visualize: bool = False,
        straggler_identification_impl: Callable[..., Any] = stragglers.latest_starters,
    ) -> list[int]:
        """Return the ranks that most often start the most uneven collective last.

        These are candidates even on a healthy job; the view `stragglers` gives a verdict.
        `straggler_identification_impl(starts, num_candidates, visualize)` gets that collective's
        `rank, iteration, name, dur, ts`, and returns ranks, or a Series of counts by rank.
        """
        if num_candidates < 1:
            raise TracewhError(f"num_candidates is {num_candidates}. Give 1 or more.")
        starts = stragglers.most_uneven(self.t, profiler_steps)
        if starts.empty:
            return []
        found = straggler_identification_impl(starts, num_candidates, visualize)
        if isinstance(found, pd.Series):
            found = found[found > 0].sort_values(ascending=False, kind="stable").index
        return [int(rank) for rank in found]

    def get_cupti_counter_data_with_operators(
        self, ranks: Sequence[int] | None = None
    ) -> list[pd.DataFrame]:
        """Return, for each rank, CUPTI's measurements beside the ops that launched them."""
        return [_measurements(self.t, rank) for rank in self.t.chosen(ranks)]


def _measurements(trace: Trace, rank: int) -> pd.DataFrame:
    found = trace.frame(query_text("hta/measurements"), rank=rank)
    if found["launch_id"].isna().any():
        log.warning(
            "Rank %d: measurements and launches do not pair up, so their ops are unknown.", rank
        )
    events = trace.get_trace(rank).reindex(found["event_id"]).reset_index(drop=True)
    events["name"], events["cat"] = events.pop("s_name"), events.pop("s_cat")
    args = pd.DataFrame([json.loads(text) for text in found["args"].fillna("{}")])
    stacks = [list(ops) if pd.api.types.is_list_like(ops) else [] for ops in found["op_stack"]]
    # Metrics are named `unit__quantity`, unlike the ids that can stand beside them.
    return events.join(args[[key for key in args if "__" in key]]).assign(
        op_stack=pd.Series(stacks, dtype=object),
        top_level_op=[ops[0] if ops else None for ops in stacks],
        bottom_level_op=[ops[-1] if ops else None for ops in stacks],
    )
