"""The quirks of real recordings that a drawn job can have."""

from enum import Enum
from itertools import combinations


class Quirk(Enum):
    FULL_QUEUE = "full_queue"
    FULL_QUEUE_MARKED = "full_queue_marked"
    POLLING = "polling"
    INTEL = "intel"
    BLOCKING_COPY = "blocking_copy"
    PAGEABLE_COPY = "pageable_copy"
    GRAPH_CHAIN = "graph_chain"
    GRAPH_FORKS = "graph_forks"
    TWO_GPUS = "two_gpus"
    EARLIER_WORK = "earlier_work"
    CORRELATION_ZERO = "correlation_zero"
    RUNTIME_TID = "runtime_tid"
    CROSSING_MARKS = "crossing_marks"
    BUFFER_STALLS = "buffer_stalls"
    COPY_COLLECTIVE = "copy_collective"
    PIPELINE = "pipeline"
    BATCHED_PIPELINE = "batched_pipeline"


FULL_QUEUES = {Quirk.FULL_QUEUE, Quirk.FULL_QUEUE_MARKED}
GRAPHS = {Quirk.GRAPH_CHAIN, Quirk.GRAPH_FORKS}
PIPELINES = {Quirk.PIPELINE, Quirk.BATCHED_PIPELINE}
# Only CUPTI writes overhead records.
CUDA_ONLY = {Quirk.FULL_QUEUE_MARKED, Quirk.BUFFER_STALLS}
# The health problem that a quirk rightly raises.
DAMAGE = {Quirk.EARLIER_WORK: "earlier_work", Quirk.BUFFER_STALLS: "profiler_overhead"}

_WITH_INTEL = {Quirk.FULL_QUEUE, Quirk.POLLING, Quirk.EARLIER_WORK, Quirk.CROSSING_MARKS}
_WITH_PIPELINES = {Quirk.RUNTIME_TID, Quirk.BUFFER_STALLS}
# Each of these sets the shape of the program.
_SHAPES = FULL_QUEUES | GRAPHS | PIPELINES | {Quirk.TWO_GPUS}


def go_together(quirks: set[Quirk]) -> bool:
    for pair in map(set, combinations(quirks, 2)):
        if pair <= _SHAPES:
            return False
        if Quirk.INTEL in pair and not pair & _WITH_INTEL:
            return False
        if pair & PIPELINES and not pair & _WITH_PIPELINES:
            return False
    return True
