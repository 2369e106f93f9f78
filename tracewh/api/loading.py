"""The public way to load traces."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from tracewh.api.warehouse import Warehouse
from tracewh.api.workers import cluster_of, usable_cores
from tracewh.errors import TracewhError, log
from tracewh.storage import layout
from tracewh.storage import tags as stored_tags
from tracewh.storage.layout import Place
from tracewh.storage.s3.address import S3Path
from tracewh.storage.store import store_of

if TYPE_CHECKING:
    from tracewh.loading.ingest import Outcome


def ingest(
    paths: Place | Iterable[Place],
    warehouse: Place = "warehouse",
    run: str | None = None,
    skip_debug: bool = False,
    replace: bool = False,
    jobs: int | None = None,
    ray: bool | str = False,
    steps: str | None = None,
    graph_capture: Place | None = None,
    tags: Mapping[str, object] | None = None,
) -> Warehouse:
    """Load trace files, folders or globs into a warehouse, creating it if need be, and open it.

    Warnings and notes go to the logger `tracewh`. If a file is refused, the others are still
    loaded before TracewhError is raised. With `ray`, True or an address, each file is a task on a
    Ray cluster, and `jobs` is the cores of one task. `steps` is a regular expression for the names
    of the host events that mark steps, where those that tracewh finds are not the ones you mean.
    `graph_capture` is the trace, or a folder of them, in which the job's CUDA or HIP graphs were
    captured; it gives their kernels ops, shapes and modules. `tags` label the files' runs.
    """
    options = {"skip_debug": bool(skip_debug), "replace": replace, "steps": steps}
    outcomes = ingest_files(
        paths, warehouse, run, jobs, ray, graph_capture=graph_capture, tags=tags, **options
    )
    for message in dict.fromkeys(m for each in outcomes for m in (*each.warnings, *each.notes)):
        log.warning("%s", message)
    if errors := [outcome.error for outcome in outcomes if outcome.error]:
        raise TracewhError("\n".join(errors))
    return Warehouse(warehouse)


def ingest_files(
    paths: Place | Iterable[Place],
    warehouse: Place,
    run: str | None = None,
    jobs: int | None = None,
    ray: bool | str = False,
    tags: Mapping[str, object] | None = None,
    **options: Any,
) -> list["Outcome"]:
    """Ingest, and say what became of each file. This serves the command line and is not public."""
    from tracewh.loading.ingest import Ingest

    if jobs is not None and jobs < 1:
        raise TracewhError(f"jobs must be at least 1, not {jobs}.")
    labels = stored_tags.checked(tags or {})
    given = [paths] if isinstance(paths, str | os.PathLike | S3Path) else list(paths)
    root, run = layout.resolve(warehouse), None if run is None else str(run)
    with cluster_of(ray, jobs) as cluster:
        remote = cluster.stage if cluster else None
        outcomes = Ingest(root, run, jobs or usable_cores(), remote, **options).load(given)
    if labels and (runs := sorted({each.run for each in outcomes if each.run is not None})):
        stored_tags.change(store_of(root), runs, labels)
    return outcomes
