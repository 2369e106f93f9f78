"""Time and memory of whole processes, start-up included."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks import BUILD_DIR, BenchmarkError

_PROBE = Path(__file__).with_name("probe.py")


@dataclass(frozen=True)
class Command:
    """A process to measure. Each run starts in a new empty folder, which is then removed."""

    label: str
    argv: tuple[str, ...]
    status: int = 0
    # The cache that it runs with, if not an empty one.
    cache: Path | None = None


@dataclass(frozen=True)
class Cost:
    wall_s: float
    cpu_s: float
    peak_bytes: float  # Summed over the process tree, so pages that forks share count twice.

    def __str__(self) -> str:
        return f"{self.wall_s:.2f} s ({self.cpu_s:.2f} s CPU, {self.peak_bytes / 1e6:,.0f} MB)"


def run_once(command: Command) -> Cost:
    # Not the system's temporary folder, which may be memory and would flatter writing.
    BUILD_DIR.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="scratch-", dir=BUILD_DIR) as scratch:
        result = subprocess.run(
            [sys.executable, "-I", "-S", _PROBE, *command.argv],
            cwd=scratch,
            env=os.environ | {"TRACEWH_CACHE": str(command.cache or Path(scratch, "cache"))},
            capture_output=True,
            text=True,
            errors="replace",
        )
    if result.returncode != command.status:
        last_lines = "\n".join(result.stderr.splitlines()[-10:])
        raise BenchmarkError(f"{command.label} ended with status {result.returncode}\n{last_lines}")
    return Cost(**json.loads(result.stdout))


def side_by_side(commands: Sequence[Command], runs: int) -> dict[Command, Cost]:
    """Median costs. The commands take turns, so a slow spell of the machine falls on all."""
    costs: dict[Command, list[Cost]] = {command: [] for command in commands}
    for run in range(1, runs + 1):
        for command, so_far in costs.items():
            so_far.append(run_once(command))
            print(f"{command.label}, run {run} of {runs}: {so_far[-1]}", file=sys.stderr)
    return {command: _median(each) for command, each in costs.items()}


def bytes_in(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def _median(costs: list[Cost]) -> Cost:
    return Cost(
        wall_s=statistics.median(cost.wall_s for cost in costs),
        cpu_s=statistics.median(cost.cpu_s for cost in costs),
        peak_bytes=statistics.median(cost.peak_bytes for cost in costs),
    )
