"""HTA's known faults: what in a trace sets each off, and which methods it spoils."""

from pathlib import Path

from tracewh.hta import TraceAnalysis

_KERNELS = ("get_gpu_kernel_breakdown, types", "get_gpu_kernel_breakdown, kernels")
_IDLE, _DIFF = "get_idle_time_breakdown", "TraceDiff.compare_traces"
_BUSY = ("get_temporal_breakdown", _IDLE, *_KERNELS)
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
    (
        "a device annotation is taken for the last step",
        """events AS drawn JOIN (
            SELECT rank, max(ts_ns) AS last_ns FROM events
            WHERE marks_step NOTNULL GROUP BY rank HAVING count(*) > 1
        ) USING (rank)
        WHERE kind = 'gpu_annotation' AND name ^@ 'ProfilerStep#' AND ts_ns > last_ns""",
        [
            *_BUSY,
            "get_profiler_steps",
            "get_comm_comp_overlap",
            "get_gpu_user_annotation_breakdown",
            "get_gpu_kernels_with_user_annotations",
        ],
    ),
    (
        "a device annotation stretches its step",
        """events AS drawn JOIN events AS host USING (rank, name)
        WHERE drawn.kind = 'gpu_annotation' AND host.marks_step NOTNULL AND EXISTS (
            FROM frames WHERE frames.rank = host.rank AND frames.ts_ns
                BETWEEN host.ts_ns + host.dur_ns AND drawn.ts_ns + drawn.dur_ns
        )""",
        [_DIFF],
    ),
    (
        "an op with a stream counts as device work",
        """events JOIN args USING (rank, event_id)
        WHERE kind = 'op' AND TRY_CAST(args ->> 'stream' AS BIGINT) >= 0""",
        ["get_temporal_breakdown", *_KERNELS, _DIFF],
    ),
    ("work on stream 0 is in no step", "gpu_events WHERE stream = 0 AND step NOTNULL", [_DIFF]),
    (
        "overlaps count as negative gaps",
        """gpu_events QUALIFY ts_ns
            < lag(ts_ns + dur_ns) OVER (PARTITION BY rank, device, stream ORDER BY ts_ns)""",
        [_IDLE],
    ),
    (
        "the first entry stands in for a missing launch",
        """gpu_events JOIN idle_gaps USING (rank, event_id)
        JOIN (SELECT rank, ts_ns AS first_ns FROM events WHERE event_id = 0) USING (rank)
        WHERE coalesce(launch_id, -1) < 0 AND gap_ns > 0 AND first_ns > ts_ns - gap_ns""",
        [_IDLE],
    ),
    (
        "times since the epoch lose their nanoseconds",
        """gpu_events JOIN ranks USING (rank)
        WHERE ts_ns - base_time_ns > 1e18 AND ts_ns % 1000 <> 0""",
        ["get_temporal_breakdown", _IDLE],
    ),
    (
        "an op takes the kernels of a child that starts with it",
        """op_launches AS child JOIN op_launches AS parent USING (rank, launch_id, op_ts_ns)
        JOIN gpu_events USING (rank, launch_id)
        WHERE child.depth > parent.depth AND child.op ^@ 'aten::' AND parent.op ^@ 'aten::'""",
        ["get_aten_op_kernels_and_delay"],
    ),
    (
        "work on stream 0 is under no op",
        "gpu_events WHERE stream = 0",
        ["get_frequent_cuda_kernel_sequences"],
    ),
    (
        "a late rank's short kernel is passed over",
        "late_starts WHERE 100 * dur_ns < (SELECT avg(dur_ns) FROM steps)",
        ["get_potential_stragglers"],
    ),
    ("MTIA's copies are missed", "events WHERE name = 'dma_request'", ["get_memory_bw_summary"]),
]


def faults_in(folder: Path) -> dict[str, str]:
    """Return, by method, the first fault that these traces set off."""
    warehouse = TraceAnalysis(trace_dir=folder).warehouse
    found: dict[str, str] = {}
    for fault, rows, methods in FAULTS:
        if warehouse.sql(f"SELECT 1 FROM {rows} LIMIT 1").num_rows:
            found = dict.fromkeys(methods, fault) | found
    return found
