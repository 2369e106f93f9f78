"""What a section of the summary is written to."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tracewh.output.terminal.grid import INDENT, Column, titled
from tracewh.output.text import wrap
from tracewh.query.run import Run


class Screen(NamedTuple):
    width: int
    # Spells a tracewh command, given as words, so that it reaches this warehouse and run.
    command: Callable[[Run, Sequence[str]], str]

    def prose(self, text: str) -> list[str]:
        return wrap(text, self.width, rest=INDENT)

    def table(self, title: str, columns: Sequence[Column]) -> list[str]:
        return titled(title, columns, self.width)
