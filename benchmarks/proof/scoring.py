"""Holds what tracewh says of a trial's two runs against the truth."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from benchmarks.proof.trial import WARM_UP, WITH, WITHOUT, Trial

Diagnosis = Mapping[str, Any]  # As `analyze().to_dict()` returns it.


class FalseName(NamedTuple):
    """A cause that was named in a run into which it was not put."""

    side: str
    cause: str
    share: float | None  # The gain that was claimed, as a part of the step.


@dataclass(frozen=True)
class Score:
    trial: Trial
    runs: Mapping[str, Diagnosis]  # By side.

    @property
    def fixes(self) -> list[Mapping[str, Any]]:
        return list(self.runs[WITH]["fixes"])

    @property
    def is_found(self) -> bool:
        if self.trial.cause == WARM_UP:
            return _sees_warm_up(self.runs[WITH]) and not self.fixes
        return bool(self.fixes) and self._is_the_cause(self.fixes[0])

    @property
    def predicted_ns(self) -> float:
        """The gain, which is nothing if the cause is not named. For a warm-up, the step."""
        if self.trial.cause == WARM_UP:
            return self.runs[WITH]["step_ns"]
        return next((fix["gain_ns"] for fix in self.fixes if self._is_the_cause(fix)), 0)

    @property
    def true_ns(self) -> float:
        return self.trial.after_ns if self.trial.cause == WARM_UP else self.trial.gain_ns

    @property
    def error(self) -> float:
        """As a part of the step with the cause; for a warm-up, of the warm step."""
        step_ns = self.trial.after_ns if self.trial.cause == WARM_UP else self.trial.before_ns
        return abs(self.predicted_ns - self.true_ns) / step_ns

    def cause_in(self, side: str) -> str | None:
        return self.trial.cause if side == WITH else None

    def false_names(self) -> Iterator[FalseName]:
        for side, said in self.runs.items():
            step_ns = self.trial.after_ns if side == WITHOUT else self.trial.before_ns
            # In reverse, so that a finding with several fixes keeps its largest.
            named = {fix["finding"]: fix["gain_ns"] / step_ns for fix in reversed(said["fixes"])}
            for cause in [*reversed(named), *[WARM_UP] * _sees_warm_up(said)]:
                if cause != self.cause_in(side):
                    yield FalseName(side, cause, named.get(cause))

    def _is_the_cause(self, fix: Mapping[str, Any]) -> bool:
        return fix["finding"] == self.trial.cause and self.trial.rank in (None, fix["rank"])


def _sees_warm_up(said: Diagnosis) -> bool:
    return any(problem["problem"] == WARM_UP for problem in said["health"])
