"""Numbers as people read them. The name of a column says what its unit is."""

import math
import re
from collections.abc import Callable, Sequence
from decimal import Decimal

Number = int | float | Decimal

_INSTANT = re.compile(r"(^|_)(ts|start|end|base_time)_ns$")
_COUNT = re.compile(r"(^|_)(calls|entries|events|count|launches)$|^count(_star)?\(")
# These keep their argument's unit, and DuckDB names an unaliased column after its expression.
_AGGREGATE = re.compile(r'(?:sum|min|max|avg|mean|median)\("?(\w+)"?\)')


def duration(ns: Number) -> str:
    """Return nanoseconds to three or more significant digits.

    >>> [duration(ns) for ns in (0, 850, 12_345, 999_999, -5_000_000, 4_000 * 10**9)]
    ['0', '850 ns', '12.3 us', '1.00 ms', '-5.00 ms', '4,000 s']
    """
    return _scaled(float(ns), ("ns", "us", "ms", "s")) if ns else "0"


def size(count: Number) -> str:
    """Return bytes in decimal units, as `gb_per_s` counts them.

    >>> size(512), size(2_183_176)
    ('512 B', '2.18 MB')
    """
    return _scaled(float(count), ("B", "kB", "MB", "GB", "TB"))


def _scaled(value: float, units: Sequence[str]) -> str:
    power = 0
    while abs(value) >= 999.5 and power < len(units) - 1:
        value /= 1000
        power += 1
    digits = f"{value:.0f}" if power == 0 and value.is_integer() else _three_digits(value)
    return f"{digits} {units[power]}"


def _three_digits(value: float) -> str:
    if 0 < abs(value) < 0.1:
        return f"{value:.3g}"
    return f"{value:,.{2 if abs(value) < 9.995 else 1 if abs(value) < 99.95 else 0}f}"


def percent(pct: Number) -> str:
    """Return a percentage that shows as 0 or 100 only if it is.

    >>> [percent(pct) for pct in (0, 0.01, 41.26, 99.99, 100)]
    ['0.0%', '<0.1%', '41.3%', '>99.9%', '100.0%']
    """
    if 0 < pct < 0.05:
        return "<0.1%"
    return ">99.9%" if 99.95 <= pct < 100 else f"{pct:.1f}%"


def share(part: Number, whole: Number) -> str:
    """Return `part` as a percentage of `whole`, or a dash if there is no whole."""
    return percent(100 * (float(part) / float(whole))) if whole else "-"


def counted(count: int, one: str, many: str | None = None) -> str:
    """Return a count with its noun.

    >>> counted(1, "rank"), counted(1200, "entry", "entries")
    ('1 rank', '1,200 entries')
    """
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def plain(value: Number) -> str:
    """Return a number of no known unit. Only a float's fraction is rounded.

    >>> plain(2 / 3), plain(1234567.8), plain(10**20)
    ('0.666667', '1234568', '100000000000000000000')
    """
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e21 else f"{value:.6g}"
    return f"{value:f}" if isinstance(value, Decimal) else str(value)


def for_column(column: str) -> Callable[[Number], str]:
    """Return the function that shows a column's numbers.

    >>> for_column("sum(dur_ns)")(1500), for_column("ts_ns")(1500), for_column("calls")(1500)
    ('1.50 us', '1500', '1,500')
    """
    column = column.lower()
    if aggregate := _AGGREGATE.fullmatch(column):
        column = aggregate[1]
    show = _unit(column)
    return lambda value: show(value) if math.isfinite(value) else str(value)


def _unit(column: str) -> Callable[[Number], str]:
    words = column.split("_")
    if not column.isidentifier() and not _COUNT.search(column):
        # In an expression such as `bytes / total_ns`, the last word is not the unit.
        return plain
    if column.endswith("gb_per_s"):
        return lambda value: f"{_three_digits(float(value))} GB/s"
    if "per" in words:
        return plain
    if column.endswith("_ns") and not _INSTANT.search(column):
        return duration
    if words[-1] == "bytes":
        return size
    if "pct" in (words[0], words[-1]):
        return percent
    if _COUNT.search(column):
        return lambda value: f"{value:,}" if isinstance(value, int) else plain(value)
    return plain
