"""The public way to load traces."""

import logging
import os
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from tracewh.api.warehouse import Warehouse
from tracewh.api.workers import cluster_of, usable_cores
from tracewh.errors import TracewhError
from tracewh.storage import layout
from tracewh.storage.layout import Place
from tracewh.storage.s3.address import S3Path

if TYPE_CHECKING:
    from tracewh.loading.ingest import Outcome

_log = logging.getLogger("tracewh")


def ingest(
    paths: Place | Iterable[Place],
    warehouse: Place = "warehouse",
    run: str | None = None,
    skip_debug: bool = False,
    replace: bool = False,
    jobs: int | None = None,
    ray: bool | str = False,
) -> Warehouse:
    """Load trace files, folders or globs into a warehouse, creating it if need be, and open it.

    Warnings and notes go to the logger `tracewh`. If a file is refused, the others are still
    loaded before TracewhError is raised. With `ray`, True or an address, each file is a task on a
    Ray cluster, and `jobs` is the cores of one task.
    """
    outcomes = ingest_files(
        paths, warehouse, run=run, skip_debug=skip_debug, replace=replace, jobs=jobs, ray=ray
    )
    for outcome in outcomes:
        for message in (*outcome.warnings, *outcome.notes):
            _log.warning("%s", message)
    if errors := [outcome.error for outcome in outcomes if outcome.error]:
        raise TracewhError("\n".join(errors))
    return Warehouse(warehouse)


def ingest_files(
    paths: Place | Iterable[Place],
    warehouse: Place,
    *,
    run: str | None = None,
    skip_debug: bool = False,
    replace: bool = False,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    ranks: Sequence[int] | None = None,
    ray: bool | str = False,
) -> list["Outcome"]:
    """Ingest, and say what became of each file. This serves the command line and is not public."""
    from tracewh.loading.ingest import Ingest

    if jobs is not None and jobs < 1:
        raise TracewhError(f"jobs must be at least 1, not {jobs}.")
    with cluster_of(ray, jobs) as cluster:
        return Ingest(
            layout.resolve(warehouse),
            run=None if run is None else str(run),
            skip_debug=bool(skip_debug),
            replace=replace,
            jobs=jobs or usable_cores(),
            progress=progress,
            remote=cluster.stage if cluster else None,
        ).load([paths] if isinstance(paths, str | os.PathLike | S3Path) else list(paths), ranks)
