"""What a section of the summary is written to."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tracewh.output.terminal.grid import INDENT, Column, titled
from tracewh.output.text import wrap
from tracewh.query.run import Run

# The columns that `temporal_breakdown` and `steps` split a span into, and their headings.
PARTS = {
    "compute_ns": "compute",
    "exposed_communication_ns": "exposed comm",
    "exposed_memory_ns": "exposed mem",
    "idle_ns": "idle",
}


class Screen(NamedTuple):
    width: int
    # Spells a tracewh command, given as words, so that it reaches this warehouse and run.
    command: Callable[[Run, Sequence[str]], str]

    def prose(self, text: str) -> list[str]:
        return wrap(text, self.width, rest=INDENT)

    def table(self, title: str, columns: Sequence[Column]) -> list[str]:
        return titled(title, columns, self.width)
