"""What things are called for people: short names of kernels, and the classes of a path."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from tracewh.loading.names import demangled, short_name

# Each `bound_by` class in a word or two, and in full.
BOUNDS = {
    "cpu_bound": ("host", "the host: ops, Python and calls to the runtime"),
    "gpu_compute_bound": ("GPU compute", "GPU compute: kernels, copies and memsets"),
    "gpu_communication_bound": ("communication", "communication, with the wait for other ranks"),
    "gpu_kernel_kernel_overhead": ("kernel gaps", "gaps between kernels that were already queued"),
    "gpu_kernel_launch_overhead": ("launch delay", "delay from a launch to its kernel's start"),
}
# The columns that `temporal_breakdown` and `steps` split a span into, in a heading and in a chart.
PARTS = {
    "compute_ns": ("compute", "Compute kernels"),
    "exposed_communication_ns": ("exposed comm", "Communication"),
    "exposed_memory_ns": ("exposed mem", "Copies"),
    "idle_ns": ("idle", "Idle"),
}
GAP_CAUSES = {
    "queued": "between queued kernels",
    "data_loading": "data loading",
    "host_sync": "after blocking calls",
    "garbage_collection": "garbage collection",
    "warm_up": "warm-up",
    "profiler": "the profiler",
    "earlier_work": "unrecorded earlier work",
    "host_work": "host work",
    "unknown": "not recorded",
}
# Where steps come from, if not from the profiler.
STEP_SOURCES = {
    "user": "from --steps",
    "engine": "from the engine's marks",
    "range": "from the job's ranges",
    "xla": "from XLA's calls or marks",
    "optimizer": "from the optimizer's marks",
    "inferred": "inferred from repetition",
}
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")


def unnamed(bound: str) -> str:
    """Return what a stretch of the path with no event is."""
    return "(between host events)" if bound == "cpu_bound" else "(earlier work, not recorded)"


def short_labels(names: Sequence[str]) -> list[str]:
    """Shorten names, keeping a word of the arguments where different kernels would look alike.

    >>> short_labels(["void each<4, Fill<float>>()", "void each<4, Add<float>>()", "void mm<8>()"])
    ['each<Fill>', 'each<Add>', 'mm']
    """
    families = defaultdict(list)
    for name in dict.fromkeys(names):
        families[short_name(name)].append(name)
    labels = {}
    for short, family in families.items():
        words = {n: dict.fromkeys(_IDENTIFIER.findall(demangled(n) or n)) for n in family}
        uses = Counter(word for name in family for word in words[name])
        for name in family:
            # PyTorch's elementwise kernels differ only in a functor, whose name is their rarest
            # word. Of equally rare words, a short one is most often just a type.
            telling = [word for word in words[name] if uses[word] < len(family)]
            word = min(telling, key=lambda word: (uses[word], len(word) < 9), default=None)
            labels[name] = f"{short.rpartition('::')[2]}<{word}>" if word else short
    return [labels[name] for name in names]
