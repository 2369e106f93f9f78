"""Results against their targets, as a Markdown table."""

import os
import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from benchmarks.measure import Cost


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    baseline: str = ""
    ratio: float | None = None
    target: str = ""
    met: bool | None = None  # None for a figure that has no target.


def speedup(what: str, ours: Cost, baseline: Cost, *, at_least: float) -> Row:
    ratio = baseline.wall_s / ours.wall_s
    return Row(
        what, str(ours), str(baseline), ratio, f"at least {at_least:g}x as fast", ratio >= at_least
    )


def slowdown(what: str, ours: Cost, baseline: Cost, *, at_most: float) -> Row:
    ratio = ours.wall_s / baseline.wall_s
    return Row(
        what, str(ours), str(baseline), ratio, f"at most {at_most:g}x as long", ratio <= at_most
    )


def peak_memory(what: str, ours: Cost, *, under_bytes: float) -> Row:
    return Row(
        what,
        megabytes(ours.peak_bytes),
        target=f"under {megabytes(under_bytes)}",
        met=ours.peak_bytes < under_bytes,
    )


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def table(rows: Iterable[Row]) -> str:
    lines = [("What", "tracewh", "Baseline", "Ratio", "Target", "Met"), ("---",) * 6]
    for row in rows:
        ratio = "" if row.ratio is None else f"{row.ratio:.2f}x"
        met = {True: "yes", False: "**no**", None: ""}[row.met]
        lines.append((row.what, row.measured, row.baseline, ratio, row.target, met))
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)


def machine() -> str:
    # A container may use fewer cores than the machine has.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return (
        f"{_processor()}, {cores} cores, {memory / 1e9:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}, DuckDB {version('duckdb')}"
    )


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    return model[1] if model else platform.machine()
