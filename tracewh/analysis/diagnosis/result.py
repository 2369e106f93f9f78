"""All that tracewh concludes about a run. Each part is worked out when first asked for."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property

from tracewh.analysis.diagnosis.findings import Finding, with_gains
from tracewh.analysis.diagnosis.job import Job
from tracewh.analysis.graph.path import SolvedPath
from tracewh.analysis.graph.search import solve
from tracewh.errors import TracewhError
from tracewh.query.run import Row, Run
from tracewh.query.texts import query_text

# Past these, a replay across all ranks would hold up the answer.
MAX_REPLAYED_RANKS = 16
MAX_REPLAYED_ENTRIES = 400_000
# The graph of a longer window would hold up the answer.
MAX_PATH_ENTRIES = 250_000
# With no steps, the path of the rank in detail is that of its whole trace.
MAX_DETAIL_ENTRIES = 3_000_000
# A larger run's queries use all cores already, and two at once would only take more memory.
MAX_ENTRIES_AHEAD = 1_000_000
_UNSURE_BUSY_TIME = ("dropped_device_events", "overlong_kernels", "earlier_work")


class Diagnosis:
    def __init__(self, run: Run, most_findings: int | None = None) -> None:
        self.run, self._most_findings = run, most_findings
        self._paths: dict[tuple[int | None, int | None], SolvedPath | None] = {}
        self._ahead: Future[list[Row]] | None = None

    def _ask(self, name: str, **params: object) -> list[Row]:
        return self.run.rows(query_text(f"diagnosis/{name}"), params or None)

    @contextmanager
    def working_ahead(self) -> Iterator[None]:
        """Find the findings on a second thread, as a small run's time goes to planning."""
        with ThreadPoolExecutor(1) as helper:
            if self.run.facts["entries"] <= MAX_ENTRIES_AHEAD:
                # Both threads need these, so they come first.
                self.run.query("SELECT 1 FROM _idle_causes, _typical_step LIMIT 1")
                self._ahead = helper.submit(self._ask, "findings")
            yield

    @cached_property
    def job(self) -> Job:
        return Job(self.run)

    @cached_property
    def findings(self) -> list[Finding]:
        rows = (self._ahead.result() if self._ahead else self._ask("findings"))[
            : self._most_findings
        ]
        return with_gains(rows, self._path_of_all() if any(r["pattern"] for r in rows) else None)

    def _path(self, rank: int | None, step: int | None) -> SolvedPath | None:
        if (key := (rank, step)) not in self._paths:
            self._paths[key] = None
            with suppress(TracewhError):
                run = self.run if rank is None else self.run.of_rank(rank)
                self._paths[key] = SolvedPath(solve(run, steps=step))
        return self._paths[key]

    def _path_of_all(self) -> SolvedPath | None:
        """Return that of the typical step. One rank's gain alone would ignore that others wait."""
        run, step = self.run, self.run.typical_step
        if step and not step.is_on_all_ranks:
            return None
        entries = run.facts["entries"] / (run.facts["steps"] or 1)
        is_quick = len(run.ranks) <= MAX_REPLAYED_RANKS and entries <= MAX_REPLAYED_ENTRIES
        path = self._path(run.only_rank, step.step if step else None) if is_quick else None
        return None if path and path.doubt else path

    @cached_property
    def typical_window(self) -> tuple[int, int | None]:
        """The rank and number of the typical step; with no steps, the lowest rank's trace."""
        step = self.run.typical_step
        return (step.rank, step.step) if step else (self.run.ranks[0], None)

    @cached_property
    def typical_path(self) -> SolvedPath | None:
        """None if the window is too long to be quick, or holds only metadata."""
        run = self.run
        windows = (run.facts["steps"] or 1) * len(run.ranks)
        is_quick = run.facts["entries"] / windows <= MAX_PATH_ENTRIES
        return self._path(*self.typical_window) if is_quick else None

    @cached_property
    def copies_on_path_ns(self) -> int:
        """The part of the typical path's `gpu_compute_bound` that is copies and memsets."""
        if not (path := self.typical_path) or not self.devices:
            return 0
        rank, inputs = self.run.of_rank(path.ranks[0]), {"segments": path.segments()}
        return int(rank.query(query_text("diagnosis/copies_on_path"), inputs=inputs)[0][0].as_py())

    @cached_property
    def detail(self) -> tuple[Run, str]:
        """The rank that is most worth a close look, and why."""
        for finding in self.findings:
            if finding.name == "straggler":
                return self.run.of_rank(finding.rank), "the straggler"
        if self.findings:
            return self.run.of_rank(self.findings[0].rank), "where the top finding costs most"
        return self.run.of_rank(self.run.ranks[0]), "the lowest"

    def detail_path(self) -> SolvedPath:
        rank = self.detail[0]
        if not rank.typical_step and rank.facts["entries"] > MAX_DETAIL_ENTRIES:
            raise TracewhError("The trace is long and has no steps. Try `tracewh critical-path`.")
        return SolvedPath(solve(rank, steps=rank.typical_step.step if rank.typical_step else None))

    @cached_property
    def problems(self) -> list[Row]:
        return self._ask("problems", run=self.run.name)

    @property
    def knows_busy_time(self) -> bool:
        """Whether the device's records are whole, so that shares of the trace mean anything."""
        return not any(row["problem"] in _UNSURE_BUSY_TIME for row in self.problems)

    @cached_property
    def devices(self) -> list[Row]:
        return self.run.rows("FROM temporal_breakdown ORDER BY rank, device")

    def device_total(self, column: str) -> int:
        return sum(device[column] for device in self.devices)

    @cached_property
    def hidden_communication_pct(self) -> float | None:
        return self._ask("hidden_communication")[0]["pct"] if self.devices else None

    @cached_property
    def steps_by_rank(self) -> list[Row]:
        return self.run.rows("SELECT rank, step_ns, slowest_ns FROM _typical_step ORDER BY rank")

    @cached_property
    def hotspots(self) -> list[Row]:
        return self._ask("hotspots")

    @cached_property
    def verdicts(self) -> list[Row]:
        """The rows of `stragglers`, the latest rank first; none for a run of one rank."""
        if not self.run.has_many_ranks:
            return []
        rows = self.run.rows("FROM stragglers ORDER BY delay_ns DESC NULLS LAST, rank")
        # A small excess, which some name always has, explains nothing.
        return [
            row | {"cause": None} if row["cause"] and 4 * row["cause_ns"] < row["delay_ns"] else row
            for row in rows
        ]

    def judged(self, verdict: str) -> list[Row]:
        return [row for row in self.verdicts if row["verdict"] == verdict]

    @cached_property
    def slowest_link(self) -> Row:
        return self.run.rows("FROM slow_links ORDER BY excess_ns DESC, rank LIMIT 1")[0]

    @cached_property
    def worst_clock(self) -> Row | None:
        return next(iter(self._ask("worst_clock")), None)
