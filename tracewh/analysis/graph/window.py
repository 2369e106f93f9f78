"""Choose the stretch of a rank's trace that a path is to explain."""

from numbers import Integral
from typing import NamedTuple

import pyarrow as pa

from tracewh.errors import TracewhError, listing
from tracewh.formats.arrays import Ints, to_ints
from tracewh.query.session import Query
from tracewh.query.texts import query_text

Instance = int | tuple[int, int] | list[int] | None


class NoSuchAnnotation(TracewhError):
    """No host event has the text in its name."""


class Window(NamedTuple):
    start_ns: int
    # Where the chosen annotations end, and where the device work launched by then does.
    host_end_ns: int
    end_ns: int
    matches: Ints


def choose(query: Query, annotation: str | None, instance: Instance) -> pa.Table | None:
    """Return the chosen matches of an annotation, or None for the whole trace."""
    first, last = _as_pair(instance)
    if not annotation:
        if (first, last) != (0, 0):
            raise TracewhError("An instance needs an annotation, such as ProfilerStep.")
        return None
    matches = query(query_text("graph/matches"), [annotation])
    if not (count := matches.num_rows):
        raise NoSuchAnnotation(
            f"No host event has {annotation!r} in its name. {_what_exists(query)}"
        )
    if not 0 <= first <= last < count:
        found = "once: instance 0" if count == 1 else f"{count:,} times: instances 0 to {count - 1}"
        raise TracewhError(f"There is no instance {instance}. {annotation!r} occurs {found}.")
    return matches.slice(first, last - first + 1)


def counterparts(query: Query, annotation: str, chosen: pa.Table) -> pa.Table:
    """Return this rank's matches that have the names, steps and places in them of another's."""
    matches, wanted = (
        query(query_text("graph/matches"), [annotation]),
        set(chosen["label"].to_pylist()),
    )
    return matches.filter(
        pa.array([label in wanted for label in matches["label"].to_pylist()], pa.bool_())
    )


def around(query: Query, matches: pa.Table) -> Window:
    ids, starts, ends = (to_ints(column) for column in matches.columns[:3])
    start_ns, host_end_ns = int(starts[0]), int(ends.max())
    device_end = query(query_text("graph/launched_end"), [start_ns, host_end_ns])[0][0].as_py()
    end_ns = host_end_ns if device_end is None else max(host_end_ns, device_end)
    return Window(start_ns, host_end_ns, end_ns, ids)


def _as_pair(instance: Instance) -> tuple[int, int]:
    pair = instance if isinstance(instance, tuple | list) else (instance or 0,) * 2
    if len(pair) != 2 or not all(isinstance(number, Integral) for number in pair):
        raise TracewhError(f"An instance is a number or an inclusive pair, not {instance!r}.")
    return int(pair[0]), int(pair[1])


def _what_exists(query: Query) -> str:
    rows = query(query_text("graph/annotations")).to_pylist()
    names = (f"{row['label'][:100]!r} ({row['calls']:,})" for row in rows)
    return f"The trace has: {listing(names)}." if rows else "The trace has no host events."
