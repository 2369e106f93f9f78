"""All that tracewh concludes about a run. Each part is worked out when first asked for."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property

import pyarrow as pa

from tracewh.analysis.diagnosis import findings, other_steps, ranks
from tracewh.analysis.diagnosis.findings import Finding
from tracewh.analysis.diagnosis.fixes import LARGE_COST, Fix, Ranking, Stage
from tracewh.analysis.diagnosis.job import Job
from tracewh.analysis.diagnosis.replay import Replay
from tracewh.analysis.graph.search import gather
from tracewh.analysis.graph.solution import Solution
from tracewh.errors import TracewhError
from tracewh.query.library import Library
from tracewh.query.run import Row, Run
from tracewh.query.texts import query_text

# A larger run's queries use all cores already, and two at once would only take more memory.
MAX_ENTRIES_AHEAD = 1_000_000
_HEALTHY_SHARE = 0.7
_UNSURE_BUSY_TIME = ("dropped_device_events", "overlong_kernels", "earlier_work")
_LIMITS = {
    "cpu_bound": "host",
    "gpu_kernel_launch_overhead": "host",
    "gpu_compute_bound": "compute",
    "gpu_kernel_kernel_overhead": "compute",
    "gpu_communication_bound": "communication",
    "copies": "memory",
}


class Diagnosis:
    def __init__(self, run: Run) -> None:
        self.run = run
        self._ahead: Future[list[Finding]] | None = None

    def _ask(self, name: str, **params: object) -> list[Row]:
        return self.run.rows(query_text(f"diagnosis/{name}"), params or None)

    @contextmanager
    def working_ahead(self) -> Iterator[None]:
        """Find the findings on a second thread, as a small run's time goes to planning."""
        with ThreadPoolExecutor(1) as helper:
            if self.run.facts["entries"] <= MAX_ENTRIES_AHEAD and self._windows:
                self._ahead = helper.submit(self._find)
                # Whatever is asked first will wait for them, so the others' turn is now.
                _ = self.problems, self.job.workload, self.job.categories, self.job.efficiency
            yield

    @cached_property
    def job(self) -> Job:
        return Job(self.run)

    @cached_property
    def _library(self) -> Library:
        return findings.library_for(self.run)

    @cached_property
    def findings(self) -> list[Finding]:
        """By cost, largest first."""
        return self._ahead.result() if self._ahead else self._find()

    def _find(self) -> list[Finding]:
        return findings.find(self.run, self._library, with_lists=self.room.ranks > 0)

    @cached_property
    def room(self) -> ranks.Room:
        return ranks.Room(self.run)

    @cached_property
    def _windows(self) -> pa.Table:
        return self.run.query(query_text("diagnosis/set_aside"), library=self._library)

    @cached_property
    def window(self) -> Row:
        """The typical step on its rank or, with no steps, the longest trace: see `_focus`."""
        rows, step = self._windows.drop_columns("host").to_pylist(), self.run.typical_step
        return dict(next(row for row in rows if step is None or row["rank"] == step.rank))

    @property
    def typical_window(self) -> tuple[int, int | None]:
        step = self.run.typical_step
        return self.window["rank"], step.step if step else None

    @property
    def step_ns(self) -> int:
        step, window = self.run.typical_step, self.window
        return int(
            max(step.step_ns - window["set_aside_ns"], 0) if step else window["step_ns"] or 0
        )

    @property
    def mean_step_ns(self) -> int:
        step = self.run.typical_step
        return self.step_ns + (step.mean_ns - step.step_ns if step else 0)

    @cached_property
    def _replay(self) -> Replay | str:
        """The typical step across ranks, or why there is no such thing."""
        run, (rank, step) = self.run, self.typical_window
        if not self.room.ranks:
            return f"{self.room.lack}, so no gain is predicted."
        chosen = transfers = None
        if self.is_sampled:
            named = [*(each.rank for each in self.findings), rank]
            chosen = ranks.that_matter(run, named, step, self.room.ranks)
            transfers = run.query(
                query_text("diagnosis/transfers"), {"step": step, "ranks": chosen}
            )
        try:
            return Replay(gather(run, steps=step, only_ranks=chosen), self._windows, transfers)
        except TracewhError as error:
            return str(error)

    @property
    def doubt(self) -> str | None:
        """Why neither the limit nor any gain can be told."""
        return self._replay if isinstance(self._replay, str) else self._replay.doubt

    @property
    def replayed_ranks(self) -> list[int]:
        return [] if isinstance(self._replay, str) else self._replay.ranks

    @property
    def is_sampled(self) -> bool:
        """Whether it has too many ranks to replay them all."""
        return len(self.run.ranks) > self.room.ranks

    @cached_property
    def _ranking(self) -> Ranking | None:
        if isinstance(self._replay, str) or self.doubt:
            return None
        return Ranking(self.findings, self._replay, self.step_ns, self.mean_step_ns)

    @property
    def fixes(self) -> list[Fix]:
        return self._ranking.fixes if self._ranking else []

    @property
    def plan(self) -> list[Stage]:
        return self._ranking.plan if self._ranking else []

    @property
    def spent(self) -> list[str]:
        return self._ranking.spent if self._ranking else []

    @cached_property
    def meets_host(self) -> bool:
        return self.bound_by != "host" and self._ranking is not None and self._ranking.meets_host

    @property
    def costs(self) -> list[Finding]:
        """The large findings that are no fix: their gain is hidden, or cannot be told."""
        return self._ranking.hidden if self._ranking else self.findings

    @cached_property
    def path_parts(self) -> dict[str, int]:
        """The critical path's time by class, with `copies` apart. Empty if in doubt."""
        if isinstance(self._replay, str) or self.doubt:
            return {}
        path = self._replay.path
        parts = {row["bound_by"]: row["dur_ns"] for row in path.summary().to_pylist()}
        if parts["gpu_compute_bound"]:
            text, inputs = query_text("diagnosis/copies_on_path"), {"segments": path.segments()}
            parts["copies"] = self.run.query(text, inputs=inputs)[0][0].as_py()
            parts["gpu_compute_bound"] -= parts["copies"]
        return parts

    @property
    def bound_by(self) -> str:
        totals = dict.fromkeys(_LIMITS.values(), 0)
        for part, dur_ns in self.path_parts.items():
            totals[_LIMITS[part]] += dur_ns
        limit = max(totals, key=totals.__getitem__)
        # Any cold start is bound by the host.
        is_known = totals[limit] and not (limit == "host" and self.window["is_cold"])
        return limit if is_known else "unknown"

    @property
    def is_healthy(self) -> bool:
        """Whether it does its own work at a steady pace, and a sound trace shows nothing to fix."""
        found = {(row["problem"], row["severity"]) for row in self.problems}
        is_sound = all(severity != "error" for _, severity in found)
        is_sound &= ("whole_graphs", "warning") not in found
        is_seen = self.run.typical_step is not None and not self.job.lacks_device_work
        own = "gpu_compute_bound" if self.job.categories else "cpu_bound"
        works = self.path_parts.get(own, 0) > _HEALTHY_SHARE * sum(self.path_parts.values())
        if not (works and is_sound and is_seen) or self.fixes or self.costs:
            return False
        waits = self.waiting_pct or self.bubble_ns
        return not (waits or self.window["is_cold"] or self.slow_steps or self.idle_batches)

    @cached_property
    def slow_steps(self) -> Row | None:
        return other_steps.slow_steps(self.run, self.fixes)

    @cached_property
    def idle_batches(self) -> list[other_steps.IdleBatch]:
        return other_steps.idle_batches(self.run)

    def evidence_words(self, finding: Finding) -> tuple[str, ...]:
        """Return the command that shows a finding's evidence."""
        compares = finding.shown_by in ("stragglers", "slow_links")
        of_rank = self.run.has_many_ranks and not compares
        return ("show", finding.shown_by, *("--rank", str(finding.rank)) * of_rank)

    @cached_property
    def detail(self) -> tuple[Run, str]:
        """The rank that is most worth a close look, and why."""
        found = [fix.finding for fix in self.fixes] + self.findings
        for finding in found:
            if finding.name == "straggler":
                return self.run.of_rank(finding.rank), "the straggler"
        if found:
            return self.run.of_rank(found[0].rank), "where the top fix costs most"
        return self.run.of_rank(self.run.ranks[0]), "the lowest"

    def recorded(self, step: int | None, only_ranks: list[int]) -> Solution:
        """Return the graph of a step as it ran on some ranks; with None, of the whole trace."""
        if not self.room.ranks:
            raise TracewhError(f"{self.room.lack}.")
        is_replayed = step == self.typical_window[1] and only_ranks == self.replayed_ranks
        if is_replayed and not isinstance(self._replay, str):
            return self._replay.recorded
        return gather(self.run, steps=step, only_ranks=only_ranks).solved()

    @cached_property
    def _waiting(self) -> Row:
        return self._ask("waiting", step=self.typical_window[1])[0]

    @property
    def bubble_ns(self) -> float | None:
        """What a rank waits in sends and receives, if that is much and nothing shown says why."""
        names = {each.name for each in (*(fix.finding for fix in self.fixes), *self.costs)}
        if not self.run.has_many_ranks or names & {"straggler", "pipeline_imbalance"}:
            return None
        wait_ns = self._waiting["pair_wait_ns"]
        return wait_ns if wait_ns and wait_ns >= LARGE_COST * self.step_ns > 0 else None

    @property
    def waiting_pct(self) -> float | None:
        """The part of collectives' time that is a wait, if it is most, and much of the step."""
        if not self.run.has_many_ranks:
            return None
        row = self._waiting
        is_much = row["pct"] and row["pct"] >= 50 and row["wait_ns"] >= LARGE_COST * self.step_ns
        return float(row["pct"]) if is_much else None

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
