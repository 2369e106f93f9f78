"""What to know before the names: how two runs differ besides time, and where the change lies."""

import json
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from tracewh.analysis.diagnosis.job import Job
from tracewh.analysis.diff.changes import like_steps
from tracewh.query.run import Row, Run
from tracewh.query.texts import query_text

IDLE, UNKNOWN, OTHER_RANKS = "idle", "unknown", "other_ranks"
# Idle time is told by cause only if it moved by this much of a step, as causes are slow to find.
_NOTABLE_IDLE = 0.005
_VERSION = re.compile(r"(?i)^(?!schema).*version$|^backend$")
_UNNAMED = "unnamed"
_OPTIONS = {"stacks": "Python stacks", "shapes": "shapes", "memory": "memory"}
_PROFILERS = {None: "the framework's own", "nsight": "Nsight Systems", "rocprof": "rocprofv3"}


class Difference(NamedTuple):
    what: str
    before: str
    after: str


class Part(NamedTuple):
    # `busy` with a category, `idle` with a cause, or on a host alone, `phase` with one.
    group: str
    name: str
    before_ns: int
    after_ns: int


class Context(NamedTuple):
    differences: list[Difference]
    # Each side sums to its typical step.
    account: list[Part]
    # The rank that each side is of, or None for a run of one.
    ranks: tuple[int | None, ...]


def context_of(before: Run, after: Run) -> Context:
    steps = like_steps(before, after) if before.typical_step and after.typical_step else (None,) * 2
    jobs = Job(before, steps[0]), Job(after, steps[1])
    # Planning a query takes one core.
    with ThreadPoolExecutor(2) as pool:
        settings = list(pool.map(_setting, (before, after), jobs))
        sides = list(pool.map(_parts, jobs)) if all(steps) else []
        if sides and all(job.has_device_work for job in jobs):
            moved = abs(sides[0][IDLE, IDLE] - sides[1][IDLE, IDLE])
            if moved > _NOTABLE_IDLE * sum(sides[0].values()):
                sides = list(pool.map(_with_causes, jobs, sides))
    is_alike = jobs[0].has_device_work == jobs[1].has_device_work
    account = _account(*sides) if sides and is_alike else []
    runs = zip((before, after), jobs, strict=True)
    ranks = tuple(job.rank.only_rank if run.has_many_ranks else None for run, job in runs)
    return Context(list(_differences(*settings)), account, ranks)


def _setting(run: Run, job: Job) -> Row:
    [row] = job.rank.rows(query_text("diff/setting"), {"step": job.step and job.step.step})
    plain = {
        "device": " and ".join(job.devices) or (_UNNAMED if job.has_device_work else "none"),
        "ranks": f"{max(len(run.ranks), row['world_size'] or 0):,}",
        "profiler": _PROFILERS.get(row["profiler"], row["profiler"]),
        "recorded with": ", ".join(word for key, word in _OPTIONS.items() if row[key])
        or "no option",
    }
    return {"plain": plain, "versions": _versions(row["header"]), "inputs": row["inputs"] or []}


def _versions(header: str | None) -> dict[str, str]:
    values: dict[str, Any] = json.loads(header or "{}")
    if isinstance(inner := values.get("distributedInfo"), dict):
        values |= inner
    known = {k: v for k, v in values.items() if isinstance(v, str | int | float)}
    return {key.replace("_", " "): str(known[key]) for key in known if _VERSION.match(key)}


def _differences(before: Row, after: Row) -> Iterator[Difference]:
    for what, old in before["plain"].items():
        if old != after["plain"][what] and _UNNAMED not in (old, after["plain"][what]):
            yield Difference(what, old, after["plain"][what])
    # One that only one trace states may well be the same in both.
    for what in sorted(before["versions"].keys() & after["versions"].keys()):
        if before["versions"][what] != after["versions"][what]:
            yield Difference(what, before["versions"][what], after["versions"][what])
    old, new = ([(row["op"], row["dims"]) for row in each["inputs"]] for each in (before, after))
    added = {op: dims for op, dims in reversed(new) if (op, dims) not in set(old)}
    for op, dims in old:
        if op in added and (op, dims) not in new:
            yield Difference(f"input shapes, as of {op}", dims, added[op])
            return


_Parts = dict[tuple[str, str], int]


def _parts(job: Job) -> _Parts:
    assert job.step
    period_ns = job.step.finish_ns - job.step.start_ns
    if job.has_device_work:
        parts = {("busy", row["category"]): round(row["total_ns"]) for row in job.busy}
        parts[IDLE, IDLE] = period_ns - sum(parts.values())
    else:
        parts = {("phase", row["phase"]): row["host_ns"] for row in job.phases if row["host_ns"]}
        parts["phase", "other"] = parts.get(("phase", "other"), 0) + period_ns - sum(parts.values())
    # A step's time is the mean over ranks, and the account is of the rank nearest to that.
    return parts | {(OTHER_RANKS, OTHER_RANKS): job.step.step_ns - period_ns}


def _with_causes(job: Job, parts: _Parts) -> _Parts:
    parts, causes = dict(parts), {row["cause"]: row["total_ns"] for row in job.gaps}
    idle_ns = parts.pop((IDLE, IDLE))
    # The gaps go by the step's own launches, and so can reach a little past its period.
    scale = min(idle_ns / max(sum(causes.values()), 1), 1)
    parts |= {(IDLE, cause): int(ns * scale) for cause, ns in causes.items()}
    rest = idle_ns - sum(ns for (group, _), ns in parts.items() if group == IDLE)
    return parts | {(IDLE, UNKNOWN): parts.get((IDLE, UNKNOWN), 0) + rest}


def _account(before: _Parts, after: _Parts) -> list[Part]:
    parts = (Part(*key, before.get(key, 0), after.get(key, 0)) for key in before | after)
    held = (part for part in parts if part.before_ns or part.after_ns)
    return sorted(held, key=lambda part: (-abs(part.after_ns - part.before_ns), part.name))
