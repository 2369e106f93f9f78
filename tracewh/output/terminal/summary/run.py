"""What a section of the summary works from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tracewh.output.terminal.grid import Column, lay_out
from tracewh.output.text import wrap

if TYPE_CHECKING:
    from tracewh.analysis.graph.path import CriticalPath

Row = dict[str, Any]

# The columns that `temporal_breakdown` and `steps` split a span into, and their headings.
PARTS = {
    "compute_ns": "compute",
    "exposed_communication_ns": "exposed comm",
    "exposed_memory_ns": "exposed mem",
    "idle_ns": "idle",
}
INDENT = "  "


@dataclass
class Run:
    """One run, with the figures that several sections share, each fetched once."""

    facts: Row
    """Its row of `Warehouse.runs()`."""
    query: Callable[[str], pa.Table]
    """Runs SQL over this run alone."""
    critical_path: Callable[[int | str, str | None], "CriticalPath"]
    """Finds the path of a rank of this run, given an annotation."""
    command: Callable[..., str]
    """Spells a tracewh command, given as words, so that it reaches this warehouse and run."""
    width: int

    def rows(self, sql: str) -> list[Row]:
        rows: list[Row] = self.query(sql).to_pylist()
        return rows

    @property
    def has_many_ranks(self) -> bool:
        return bool(self.facts["ranks"] > 1)

    @cached_property
    def devices(self) -> list[Row]:
        return self.rows("FROM temporal_breakdown ORDER BY rank, device")

    @cached_property
    def steps(self) -> list[Row]:
        """A row per step and rank, but for steps whose time the profiler lost."""
        return self.rows("FROM steps WHERE dur_ns IS NOT NULL ORDER BY step, rank")

    @cached_property
    def verdicts(self) -> list[Row]:
        """The rows of `stragglers`, the latest rank first; none for a run of one rank."""
        if not self.has_many_ranks:
            return []
        return self.rows("FROM stragglers ORDER BY delay_ns DESC NULLS LAST, rank")

    def judged(self, verdict: str) -> list[Row]:
        return [row for row in self.verdicts if row["verdict"] == verdict]

    def device_total(self, column: str) -> int:
        return sum(device[column] for device in self.devices)

    def prose(self, text: str) -> list[str]:
        return wrap(text, self.width, rest=INDENT)

    def table(self, title: str, columns: Sequence[Column]) -> list[str]:
        lines = lay_out(columns, self.width - len(INDENT), ruled=False)
        return [*self.prose(title), *((INDENT + line).rstrip() for line in lines)]
