"""What a job is, and what its typical step is made of. With no steps, that is the whole trace."""

from functools import cached_property

from tracewh.query.library import Library
from tracewh.query.run import Row, Run, TypicalStep
from tracewh.query.texts import query_text


class Job:
    def __init__(self, run: Run, step: TypicalStep | None = None) -> None:
        """A server has a typical `step` for each batch type."""
        self._run, self.step = run, step or run.typical_step
        self.rank = run.of_rank(self.step.rank if self.step else run.ranks[0])

    def _ask(self, name: str) -> list[Row]:
        rank, params = self.rank, {"step": self.step.step if self.step else None}
        # A warehouse's own views may have had these names first.
        library = Library(rank.session.root).with_builtin("phase_breakdown", "efficiency")
        return list(rank.query(query_text(f"job/{name}"), params, library=library).to_pylist())

    @cached_property
    def _holds(self) -> Row:
        return self.rank.rows(query_text("job/holds"))[0]

    @property
    def has_device_work(self) -> bool:
        return bool(self._holds["device_work"])

    @cached_property
    def busy(self) -> list[Row]:
        """The step's period by category, without what is hidden or idle."""
        assert self.step
        window = {"start": self.step.start_ns, "end": self.step.finish_ns}
        return self.rank.rows(query_text("job/busy"), window)

    @property
    def lacks_device_work(self) -> bool:
        """Whether it used a device whose work was not recorded."""
        return bool(self._holds["uses_device"] and not self._holds["device_work"])

    @property
    def has_stacks(self) -> bool:
        return bool(self.rank.rows("SELECT has_stacks FROM _job_traits")[0]["has_stacks"])

    @cached_property
    def devices(self) -> list[str]:
        """The accelerators' names, the commonest first."""
        if not self._holds["device_work"]:
            return []
        return [row["device"] for row in self._run.rows(query_text("job/devices"))]

    @property
    def chip(self) -> str:
        return "TPU" if any("TPU" in name for name in self.devices) else "GPU"

    @property
    def workload(self) -> str:
        """`training`, `serving`, `inference` or `unknown`."""
        phases = {row["phase"] for row in self.phases}
        if self._holds["backward"] or "backward" in phases:
            return "training"
        if any(step.requests is not None for step in self._run.typical_steps):
            return "serving"
        # Only ops, or the names that XLA gives them, would show a backward pass.
        is_xla = self.step is not None and self.step.source == "xla"
        can_tell = (is_xla or self._holds["ops"]) and (not phases or "forward" in phases)
        may_train = self.step is None and self._holds["may_train"]
        return "inference" if can_tell and not may_train else "unknown"

    @cached_property
    def categories(self) -> list[Row]:
        return self._ask("categories") if self._holds["device_work"] else []

    @cached_property
    def phases(self) -> list[Row]:
        return self._ask("phases") if self.step else []

    @cached_property
    def gaps(self) -> list[Row]:
        return self._ask("gaps") if self.categories else []

    @cached_property
    def efficiency(self) -> Row | None:
        """None unless the MFU is known."""
        can_tell = self.step and (self._holds["shapes"] or self.step.source == "xla")
        rows = self._ask("efficiency") if can_tell and self.categories else []
        return next(iter(rows), None)
