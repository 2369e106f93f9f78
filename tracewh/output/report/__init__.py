"""One offline HTML page on a run. Python chooses and bounds the figures; report.js draws them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pyarrow as pa

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.files import writing
from tracewh.output.report import across_ranks, model, resources, timeline, verdict
from tracewh.output.report.page import page
from tracewh.output.report.section import Section, Subject
from tracewh.storage.layout import StrPath


def write_report(file: StrPath, found: Diagnosis, diff: tuple[str, pa.Table] | None = None) -> None:
    """`diff` is an earlier run's name, and the changes from it."""
    # Opened first, so that a bad path is refused before the work and not after it.
    with writing(file, found.run, make_folders=False) as out:
        subject = Subject(found)
        builders: list[Callable[[Subject], Section]] = [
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
        if diff:
            builders.insert(2, partial(verdict.diff, before=diff[0], changes=diff[1]))
        # Planning a query takes one core, so a second section uses the time.
        with ThreadPoolExecutor(2) as pool:
            sections = list(pool.map(lambda build: build(subject), builders))
        out.write(page(found.run.name, verdict.facts(subject), sections))
