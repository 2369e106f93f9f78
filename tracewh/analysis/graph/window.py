"""Choose the stretch of a rank's trace that a path is to explain."""

import re
from numbers import Integral
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tracewh.errors import TracewhError, listing, ranges
from tracewh.formats.arrays import Ints, to_ints
from tracewh.query.requirements import NEEDS
from tracewh.query.run import Row, Run
from tracewh.query.session import Query
from tracewh.query.texts import query_text

Instance = int | tuple[int, int] | list[int] | None


class NoSuchAnnotation(TracewhError):
    """No host event has the text in its name."""


class Window(NamedTuple):
    # The graph holds what happens from here on, but time counts only from `start_ns`.
    since_ns: int
    start_ns: int
    # Where the chosen annotations or steps end, and where the device work that they launched does.
    host_end_ns: int
    end_ns: int
    matches: Ints
    # The numbers of the steps, if it is their periods. `matches` then has their marks.
    steps: Ints | None = None


def of_steps(run: Run, steps: Instance) -> dict[int, Window]:
    """Return the periods of a step, or of a range of them, on each rank that has all."""
    first, last = _as_pair(steps, "A step")
    rows = run.rows(query_text("graph/periods"), [first, last])
    if rows := [row for row in rows if len(row["steps"]) == last - first + 1]:
        return {row.pop("rank"): Window(**row | _as_ints(row, "matches", "steps")) for row in rows}
    if not (held := step_numbers(run)):
        raise TracewhError(f"The trace has no steps. {NEEDS['steps'].remedy}")
    asked = first if first == last else f"{first}:{last}"
    raise TracewhError(f"There is no step {asked}. The steps are: {ranges(set(held))}.")


def _as_ints(row: Row, *columns: str) -> Row:
    return {column: np.array(row[column], np.int64) for column in columns}


def step_numbers(run: Run) -> list[int]:
    query = "SELECT step FROM _step_marks GROUP BY step ORDER BY min(ts_ns)"
    return list(run.query(query)[0].to_pylist())


def steps_meant(run: Run, annotation: str, instance: Instance) -> tuple[int, int] | None:
    """Return the steps that `ProfilerStep` stands for in a trace that marks them another way."""
    if not (match := re.fullmatch(r"ProfilerStep(?:#([0-9]{1,18})?)?", annotation)):
        return None
    held = [step for step in step_numbers(run) if match[1] is None or step == int(match[1])]
    if not held:
        return None
    first, last = _within(len(held), annotation, instance)
    return held[first], held[last]


def choose(query: Query, annotation: str | None, instance: Instance) -> pa.Table | None:
    """Return the chosen matches of an annotation, or None for the whole trace."""
    if not annotation:
        if _as_pair(instance) != (0, 0):
            raise TracewhError("An instance needs an annotation, such as ProfilerStep.")
        return None
    matches = query(query_text("graph/matches"), [annotation])
    if not (count := matches.num_rows):
        raise NoSuchAnnotation(
            f"No host event has {annotation!r} in its name. {_what_exists(query)}"
        )
    first, last = _within(count, annotation, instance)
    return matches.slice(first, last - first + 1)


def _within(count: int, annotation: str, instance: Instance) -> tuple[int, int]:
    first, last = _as_pair(instance)
    if not 0 <= first <= last < count:
        found = "once: instance 0" if count == 1 else f"{count:,} times: instances 0 to {count - 1}"
        raise TracewhError(f"There is no instance {instance}. {annotation!r} occurs {found}.")
    return first, last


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
    return Window(start_ns, start_ns, host_end_ns, end_ns, ids)


def _as_pair(instance: Instance, what: str = "An instance") -> tuple[int, int]:
    pair = instance if isinstance(instance, tuple | list) else (instance or 0,) * 2
    if len(pair) != 2 or not all(isinstance(number, Integral) for number in pair):
        raise TracewhError(f"{what} is a number or an inclusive pair, not {instance!r}.")
    return int(pair[0]), int(pair[1])


def _what_exists(query: Query) -> str:
    rows = query(query_text("graph/annotations")).to_pylist()
    names = (f"{row['label'][:100]!r} ({row['calls']:,})" for row in rows)
    return f"The trace has: {listing(names)}." if rows else "The trace has no host events."
