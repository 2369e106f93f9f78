"""HTA's known faults: what in a trace sets each off, and which methods it spoils."""

from pathlib import Path

from tracewh.hta import TraceAnalysis

_KERNELS = ("get_gpu_kernel_breakdown, types", "get_gpu_kernel_breakdown, kernels")
_BUSY = ("get_temporal_breakdown", "get_idle_time_breakdown", *_KERNELS)
_LAUNCHES = (
    "get_cuda_kernel_launch_stats",
    "get_queue_length_summary",
    "get_aten_op_kernels_and_delay",
)

# The fault, rows that exist only if a trace sets it off, and the methods.
FAULTS = [
    ("path does not sum to the window", "ranks", ["critical_path_analysis"]),
    ("sync records count as work", "events WHERE kind = 'sync'", _BUSY),
    (
        "launches found by name",
        """launch_delays WHERE launch_name NOT IN
            ('cudaLaunchKernel', 'cudaLaunchKernelExC', 'cudaMemcpyAsync', 'cudaMemsetAsync')""",
        _LAUNCHES,
    ),
    (
        "custom all-reduce counts as compute",
        "gpu_events WHERE class = 'communication' AND NOT name ^@ 'nccl'",
        ["get_temporal_breakdown", "get_comm_comp_overlap", *_KERNELS],
    ),
    ("times cut to whole microseconds", "gpu_events WHERE dur_ns % 1000 <> 0", _KERNELS[:1]),
]


def faults_in(folder: Path) -> dict[str, str]:
    """Return, by method, the first fault that these traces set off."""
    warehouse = TraceAnalysis(trace_dir=folder).warehouse
    found: dict[str, str] = {}
    for fault, rows, methods in FAULTS:
        if warehouse.sql(f"SELECT 1 FROM {rows} LIMIT 1").num_rows:
            found = dict.fromkeys(methods, fault) | found
    return found
