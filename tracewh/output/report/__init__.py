"""One offline HTML page on a run. Python chooses and bounds the figures; report.js draws them."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from tracewh.analysis.diagnosis.findings import top_findings
from tracewh.output.report import across_ranks, model, resources, timeline, verdict
from tracewh.output.report.page import page, writing
from tracewh.output.report.section import Run, Section

if TYPE_CHECKING:
    from tracewh.analysis.graph.path import CriticalPath


def write_report(
    file: str | os.PathLike[str],
    name: str,
    query: Callable[..., pa.Table],
    critical_path: Callable[[int | str, str | None], "CriticalPath"],
    before: str | None = None,
    changes: pa.Table | None = None,
) -> None:
    """`query` sees one run, or with `rank=` one rank. `changes` is its diff from `before`."""
    # Opened first, so that a bad path is refused before the work and not after it.
    with writing(file) as out:
        findings = top_findings(query, critical_path)
        run = Run(name, query, critical_path, findings)
        builders: list[Callable[[Run], Section]] = [
            verdict.findings,
            verdict.health,
            across_ranks.steps,
            timeline.timeline,
            model.kernels,
            model.ops,
            model.modules,
            model.flame_graph,
            resources.roofline,
            resources.memory,
            across_ranks.waits,
        ]
        if changes is not None:
            builders.insert(2, partial(verdict.diff, before=str(before), changes=changes))
        # Planning a query takes one core, so a second section uses the time.
        with ThreadPoolExecutor(2) as pool:
            sections = list(pool.map(lambda build: build(run), builders))
        out.write(page(name, verdict.facts(run), sections))
