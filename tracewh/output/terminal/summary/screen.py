"""What a section of the summary is written to."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from tracewh.output.make_up import NOTABLE_SHARE
from tracewh.output.terminal.grid import INDENT, Column, titled
from tracewh.output.text import wrap
from tracewh.query.run import Run

MIN_SHARES = 3


class Screen(NamedTuple):
    width: int
    # Spells a tracewh command, given as words, so that it reaches this warehouse and run.
    command: Callable[[Run, Sequence[str]], str]

    def prose(self, text: str) -> list[str]:
        return wrap(text, self.width, rest=INDENT)

    def item(self, text: str) -> list[str]:
        return wrap(text, self.width, first=INDENT)

    def shares(self, label: str, parts: Mapping[str, float], total: float) -> list[str]:
        """Return one line with the parts in their order, less the smallest if they do not fit."""
        shown = {name: part for name, part in parts.items() if part > NOTABLE_SHARE * total}
        while shown:
            listed = ", ".join(f"{part / total:.0%} {name}" for name, part in shown.items())
            if len(lines := self.item(f"{label}: {listed}.")) == 1 or len(shown) <= MIN_SHARES:
                return lines
            del shown[min(shown, key=shown.__getitem__)]
        return []

    def table(self, title: str, columns: Sequence[Column]) -> list[str]:
        return titled(title, columns, self.width)
