"""One offline HTML page on a run. Python chooses and bounds the figures, and web/ draws them."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.files import writing
from tracewh.output.report import across_ranks, changes, model, resources, timeline, verdict
from tracewh.output.report.page import page
from tracewh.output.report.section import Section, Subject
from tracewh.query.run import Run
from tracewh.storage.layout import StrPath

# In a rank's step. With more, two sections at once take much more memory and hardly less time.
_MAX_EVENTS_AT_ONCE = 200_000


def write_report(
    file: StrPath, found: Diagnosis, before: Run | None = None, detail: Run | None = None
) -> None:
    """`before` is an earlier run to compare with, and `detail` the rank to show in detail."""
    # Opened first, so that a bad path is refused before the work and not after it.
    with writing(file, found.run, make_folders=False) as out:
        subject = Subject(found, detail)
        builders: list[Callable[[Subject], Section]] = [verdict.findings, verdict.health]
        builders += [partial(changes.diff, before=before)] if before else []
        builders += [timeline.timeline, across_ranks.steps]
        builders += [across_ranks.by_rank] * found.run.has_many_ranks
        builders += [across_ranks.waits, model.kernels, model.ops, model.modules, model.flame_graph]
        builders += [resources.roofline, resources.memory]
        # Planning a query takes one core, so a second section uses the time, if memory allows.
        is_tight = found.run.session.memory.is_tight or found.room.events > _MAX_EVENTS_AT_ONCE
        with ThreadPoolExecutor(1 if is_tight else 2) as pool:
            sections = list(pool.map(lambda build: build(subject), builders))
        out.write(page(found.run.name, verdict.facts(subject), sections))
