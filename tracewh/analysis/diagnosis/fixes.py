"""Rank findings by what a replay says that they gain, and stack the best into a plan."""

from collections.abc import Sequence
from typing import NamedTuple

from tracewh.analysis.diagnosis.findings import Finding
from tracewh.analysis.diagnosis.replay import Replay

# A smaller part of the step is no gain, and a smaller cost is not worth saying what hides it.
LEAST_GAIN, LARGE_COST = 0.01, 0.1
# What must be left of a symptom, once its cause is mended, to be a fix of its own.
_LEAST_LEFT = 0.05
MAX_PLAN = 3


class Fix(NamedTuple):
    finding: Finding
    gain_ns: int
    # The fixes of which it is mostly a symptom. Its gain is then what is left after them.
    after: tuple[str, ...] = ()

    @property
    def what_if(self) -> str:
        return self.finding.what_if + f", after {' and '.join(self.after)}" * bool(self.after)


class Stage(NamedTuple):
    """The typical and the mean step, once this fix and those before it are made."""

    finding: Finding
    step_ns: int
    mean_step_ns: int


class Ranking:
    def __init__(
        self, findings: Sequence[Finding], replay: Replay, step_ns: int, mean_step_ns: int
    ) -> None:
        self._replay, self._step_ns, self._mean_step_ns = replay, step_ns, mean_step_ns
        self._changes = {each.name: replay.change(each.rows) for each in findings}
        self._periods: dict[frozenset[str], float] = {}

        alone = [Fix(each, self._gains(each)[1]) for each in findings]
        causes = [fix.finding for fix in alone if self._is_gain(fix.gain_ns)]
        judged = [self._beside_causes(fix, causes) for fix in alone]
        kept = [fix for fix in judged if not fix.after or fix.gain_ns >= _LEAST_LEFT * step_ns]
        self.fixes = sorted(
            (fix for fix in kept if self._is_gain(fix.gain_ns)), key=lambda fix: -fix.gain_ns
        )
        self.plan = self._plan([fix.finding for fix in kept]) if self.fixes else []
        planned = {stage.finding.name for stage in self.plan}
        # Those that gain nothing for now, as something else is the limit.
        self.hidden = [
            finding
            for finding, gain_ns, _ in kept
            if not self._is_gain(gain_ns)
            and (finding.name in planned or finding.cost_ns >= LARGE_COST * step_ns)
        ]

    @property
    def spent(self) -> list[str]:
        """The fixes that the plan leaves out as, once it is made, they gain nothing more."""
        made = [stage.finding.name for stage in self.plan]
        if not 0 < len(made) < MAX_PLAN:
            return []
        rest = (fix.finding for fix in self.fixes if fix.finding.name not in made)
        return [each.name for each in rest if not self._is_gain(self._gains(each, *made)[1])]

    @property
    def meets_host(self) -> bool:
        """Whether the best fix gains under half its cost, as the host then becomes the limit."""
        if not self.fixes or 2 * self.fixes[0].gain_ns > self.fixes[0].finding.cost_ns:
            return False
        name, replay = self.fixes[0].finding.name, self._replay
        host_ns = replay.period_ns([self._changes[name], replay.instant_device])
        return host_ns > 0.95 * self._period_ns(name)

    def _is_gain(self, gain_ns: int) -> bool:
        return gain_ns >= max(LEAST_GAIN * self._step_ns, 1)

    def _period_ns(self, *names: str) -> float:
        if (key := frozenset(names)) not in self._periods:
            self._periods[key] = self._replay.period_ns([self._changes[name] for name in names])
        return self._periods[key]

    def _gains(self, finding: Finding, *made: str) -> tuple[int, int]:
        """Return what it gains in the typical and in the mean step, on top of some fixes."""
        saved_ns = self._period_ns(*made) - self._period_ns(*made, finding.name)
        typical_ns, mean_ns = (
            round(min(max(gain_ns, 0), finding.cost_ns))
            for gain_ns in (saved_ns, saved_ns + (finding.beyond_ns or 0))
        )
        return typical_ns, mean_ns

    def _beside_causes(self, fix: Fix, causes: Sequence[Finding]) -> Fix:
        names = tuple(cause.name for cause in causes if fix.finding.name in cause.explains)
        if not names or not self._is_gain(fix.gain_ns):
            return fix
        left_ns = self._gains(fix.finding, *names)[1]
        return Fix(fix.finding, left_ns, names) if 2 * left_ns < fix.gain_ns else fix

    def _plan(self, findings: list[Finding]) -> list[Stage]:
        plan: list[Stage] = []
        best, step_ns, mean_ns = self.fixes[0].finding, self._step_ns, self._mean_step_ns
        gains = self._gains(best)
        while self._is_gain(gains[1]) and gains[0] < step_ns and gains[1] < mean_ns:
            step_ns, mean_ns = step_ns - gains[0], mean_ns - gains[1]
            if best.beyond_ns is not None:
                # A stall on one rank can spill into the others' next step, and so into the median.
                step_ns = min(step_ns, mean_ns)
            plan.append(Stage(best, step_ns, mean_ns))
            made = [stage.finding.name for stage in plan]
            rest = [each for each in findings if each.name not in made]
            if not rest or len(plan) == MAX_PLAN:
                break
            tried = [(self._gains(each, *made), each) for each in rest]
            gains, best = max(tried, key=lambda pair: pair[0][1])
        return plan
