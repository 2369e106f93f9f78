"""Lay out columns of text in a given width.

Where room is short, headings fold at their underscores, then text is cut, and then the columns
continue in a further block. A number is never cut and a column is never dropped.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tracewh.output.text import cells, cut, printable, wrap

GAP = INDENT = "  "
# Text cut shorter than this no longer tells one kernel from another.
MIN_TEXT = 24


@dataclass
class Column:
    heading: str
    values: list[str]
    is_number: bool = True

    def __post_init__(self) -> None:
        self.heading = printable(self.heading)
        self.values = [printable(value) for value in self.values]

    @property
    def value_width(self) -> int:
        return max(map(cells, self.values), default=0)

    @property
    def full_width(self) -> int:
        return max(cells(self.heading), self.value_width)

    @property
    def folded_width(self) -> int:
        longest_word = max(map(cells, _words(self.heading)), default=0)
        return max(min(longest_word, MIN_TEXT), self.value_width)

    @property
    def least_width(self) -> int:
        return self.folded_width if self.is_number else min(self.folded_width, MIN_TEXT)


def lay_out(columns: Sequence[Column], width: int | None, *, ruled: bool = True) -> list[str]:
    """Return the lines of a table no wider than `width`, unless one number is.

    >>> print(*lay_out([Column("name", ["mm"], False), Column("calls", ["7"])], 80), sep="\\n")
    name  calls
    ----  -----
    mm        7
    """
    if width is None:
        return _block(columns, [column.full_width for column in columns], ruled)
    lines: list[str] = []
    for block in _blocks(columns, width):
        lines += ["", *_block(block, _fit(block, width), ruled)]
    return lines[1:]


def titled(title: str, columns: Sequence[Column], width: int) -> list[str]:
    """Return an indented table under its title, or nothing if it has no rows."""
    if not columns[0].values:
        return []
    lines = lay_out(columns, width - len(INDENT), ruled=False)
    return [*wrap(title, width, rest=INDENT), *((INDENT + line).rstrip() for line in lines)]


def fits(columns: Sequence[Column], width: int) -> bool:
    """Return whether the columns can share one block."""
    return _total([column.least_width for column in columns]) <= width


def _total(widths: Sequence[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _blocks(columns: Sequence[Column], width: int) -> Iterator[Sequence[Column]]:
    if len(columns) < 2 or fits(columns, width):
        yield columns
        return
    # Row numbers join the blocks.
    numbers = Column("#", [str(row + 1) for row in range(len(columns[0].values))])
    block = [numbers]
    for column in columns:
        if len(block) > 1 and not fits([*block, column], width):
            yield block
            block = [numbers]
        block.append(column)
    yield block


def _fit(columns: Sequence[Column], width: int) -> list[int]:
    widths = [column.least_width for column in columns]
    spare = width - _total(widths)
    texts = [i for i, column in enumerate(columns) if not column.is_number]
    if spare < 0 and texts:
        widths[texts[-1]] = max(widths[texts[-1]] + spare, 4)
    # Text shares the spare room evenly; what a short column does not need goes to longer ones.
    texts.sort(key=lambda i: columns[i].folded_width - widths[i])
    for place, i in enumerate(texts):
        more = min(columns[i].folded_width - widths[i], max(spare, 0) // (len(texts) - place))
        widths[i] += more
        spare -= more
    for i in sorted(range(len(columns)), key=lambda i: columns[i].full_width - widths[i]):
        if (more := columns[i].full_width - widths[i]) <= spare:
            widths[i] += more
            spare -= more
    return widths


def _words(heading: str) -> list[str]:
    return re.findall(r"[^_ ]*[_ ]|[^_ ]+", heading)


def _fold(heading: str, width: int) -> list[str]:
    lines = [""]
    for word in _words(heading):
        if lines[-1] and cells((lines[-1] + word).rstrip()) > width:
            lines.append("")
        lines[-1] += word
    return [cut(line.rstrip(), width) for line in lines]


def _block(columns: Sequence[Column], widths: Sequence[int], ruled: bool) -> list[str]:
    headings = [_fold(column.heading, w) for column, w in zip(columns, widths, strict=True)]
    height = max(map(len, headings), default=0)
    stacks = []
    for column, heading, width in zip(columns, headings, widths, strict=True):
        rule = ["-" * width] if ruled else []
        texts = [""] * (height - len(heading)) + heading + rule + column.values
        stacks.append([_pad(cut(text, width), width, column.is_number) for text in texts])
    return [GAP.join(row).rstrip() for row in zip(*stacks, strict=True)]


def _pad(text: str, width: int, to_right: bool) -> str:
    padding = " " * (width - cells(text))
    return padding + text if to_right else text + padding
