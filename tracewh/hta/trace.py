"""The loaded trace, `TraceAnalysis.t`: the views over the events that HTA would keep."""

import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

import pandas as pd

from tracewh.errors import TracewhError, listing
from tracewh.hta import cache
from tracewh.query.run import Run
from tracewh.query.session import Params, Session
from tracewh.query.texts import query_text
from tracewh.storage.layout import names_in

_LAUNCHED = "kind IN ('kernel', 'memcpy', 'memset', 'sync')"


class Trace:
    def __init__(
        self,
        trace_files: Mapping[int, str | os.PathLike[str]] | None = None,
        trace_dir: str | os.PathLike[str] | None = "/tmp/trace",
        include_last_profiler_step: bool = False,
    ) -> None:
        self.trace_path = os.path.expanduser(trace_dir or "")
        self.warehouse, self.trace_files = cache.warehouse_for(
            *_files_and_ranks(trace_files, Path(self.trace_path))
        )
        self.run = cache.RUN
        # HTA's times count from the earliest event of all ranks.
        self.start_ns: int = self.warehouse.sql(
            "SELECT coalesce(least(min(start_ns), (SELECT min(ts_ns) FROM frames)), 0) FROM ranks"
        )[0][0].as_py()
        kept = None if include_last_profiler_step else self._before_last_step()
        self.session = Session(self.warehouse.path, kept)

    def _before_last_step(self) -> str | None:
        """Return a condition that drops each rank's last step, if it has two or more."""
        cuts = self.warehouse.sql(query_text("hta/last_steps")).to_pylist()
        cases = " ".join(
            f"WHEN {cut['rank']} THEN if({_LAUNCHED}, "
            f"step <> {cut['last_step']} "
            f"OR event_id IN ({','.join(map(str, cut['ids'] or [-1]))}), "
            f"kind = 'metadata' OR ts_ns < {cut['cut_ns']})"
            for cut in cuts
        )
        return f"CASE rank {cases} ELSE true END" if cuts else None

    def get_ranks(self) -> list[int]:
        return list(self.trace_files)

    def chosen(self, ranks: int | Iterable[int] | None) -> list[int]:
        """Check the ranks. HTA's default is rank 0; where there is none, this takes the lowest."""
        if ranks is None:
            return self.get_ranks()[:1]
        asked = [int(rank) for rank in ranks] if isinstance(ranks, Iterable) else [int(ranks)]
        if absent := [rank for rank in asked if rank not in self.trace_files]:
            held = listing(self.trace_files)
            raise TracewhError(f"There is no rank {absent[0]}. The ranks are: {held}.")
        return asked or self.chosen(None)

    def frame(self, sql: str, params: Params = None, rank: int | None = None) -> pd.DataFrame:
        """Run SQL over the kept events of one rank, or of all."""
        return self.session.query(sql, params, run=self.run, rank=rank).to_pandas()

    @cached_property
    def symbols(self) -> list[str]:
        """The text behind the integer ids in the columns `name` and `cat`."""
        query = "SELECT name FROM symbols UNION SELECT cat FROM events WHERE cat NOTNULL ORDER BY 1"
        return list(self.warehouse.sql(query)[0].to_pylist())

    def get_trace(self, rank: int) -> pd.DataFrame:
        """Return a rank's spans, indexed by their place in the file. Times are in microseconds."""
        events = self.frame(
            query_text("hta/events"), {"start": self.start_ns}, self.chosen(rank)[0]
        )
        for column in ("name", "cat"):
            events[column] = pd.Index(self.symbols).get_indexer(events[f"s_{column}"])
        return numbered(events).set_index("index", drop=False).rename_axis(None)

    @cached_property
    def traces(self) -> dict[int, pd.DataFrame]:
        return {rank: self.get_trace(rank) for rank in self.trace_files}

    def get_all_traces(self) -> dict[int, pd.DataFrame]:
        return self.traces


def numbered(rows: pd.DataFrame) -> pd.DataFrame:
    """Make integers of the pids, and of the tids, if all of them are."""
    for column in {"pid", "tid"} & set(rows):
        codes, ids = rows[column].factorize(use_na_sentinel=False)
        if all(re.fullmatch(r"-?[0-9]{1,18}", str(each)) for each in ids):
            rows[column] = ids.astype("int64").take(codes)
    return rows


def whole(trace: Trace, rank: int) -> Run:
    """Return a rank with its last step, which the trace's own session may drop."""
    return Run(Session(trace.warehouse.path), trace.run, trace.chosen(rank))


def steps_of(trace: Trace, ranks: list[int]) -> list[int]:
    return list(trace.frame(query_text("hta/iterations"), [ranks])["step"].tolist())


def _files_and_ranks(
    trace_files: Mapping[int, str | os.PathLike[str]] | None, folder: Path
) -> tuple[list[Path], list[int] | None]:
    if trace_files:
        ranks = sorted(trace_files)
        paths = [Path(trace_files[rank]).expanduser() for rank in ranks]
        # As in HTA, a relative path counts from trace_dir.
        files = [folder / path if (folder / path).exists() else path for path in paths]
        return files, [int(rank) for rank in ranks]
    names = sorted(name for name in names_in(folder) if name.endswith((".json", ".gz")))
    if not names:
        raise TracewhError(
            f"There is no .json or .gz file in {folder}. Give trace_dir or trace_files."
        )
    return [folder / name for name in names], None
