"""What a case is given: the options of this run, its workloads and its measurements."""

from dataclasses import dataclass, field
from pathlib import Path

from benchmarks import workloads
from benchmarks.measure import Command, Cost, side_by_side


@dataclass
class Bench:
    trace: Path
    repeat: int
    runs: int
    _costs: dict[Command, Cost] = field(default_factory=dict, init=False)

    def workload(self, times: int | None = None, rank: int | None = None) -> workloads.Workload:
        """The trace repeated `times` times, or as often as `--repeat` says."""
        return workloads.repeated(self.trace, self.repeat if times is None else times, rank=rank)

    def measure(self, *commands: Command) -> list[Cost]:
        """The median cost of each command.

        One that an earlier case measured is not run again: HTA's load takes a minute, and many
        cases compare with it.
        """
        new = [command for command in commands if command not in self._costs]
        self._costs |= side_by_side(new, self.runs)
        return [self._costs[command] for command in commands]
