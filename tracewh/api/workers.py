"""Where work runs: on this machine's cores, or on a Ray cluster."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tracewh.integrations.ray.driver import Cluster


def cluster_of(
    ray: bool | str, jobs: int | None = None
) -> AbstractContextManager["Cluster | None"]:
    if not ray and ray != "":
        return nullcontext()
    from tracewh.integrations.ray.driver import Cluster

    return Cluster(ray, usable_cores(), jobs or 1)


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    # Past this, more workers only take more memory.
    return min(cores or 1, 16)
