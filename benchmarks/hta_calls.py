"""Call HTA's methods on a folder of traces, and write each result as flat JSON.

It runs under HTA's own Python too, so it imports nothing from this project:
`python hta_calls.py hta|tracewh.hta FOLDER OUT`.
"""

import contextlib
import importlib
import io
import json
import sys
import tempfile


def flat(frame, keys, values):
    """Return {"key/key/column": number}. Rows of one key are summed, and zeros left out."""
    if frame is None or not len(frame):
        return {}
    if frame.columns.nlevels > 1:
        frame = frame.droplevel(0, axis=1)
    if not set(keys) <= set(frame.columns):
        frame = frame.reset_index()
    result = {}
    for row in frame.to_dict("records"):
        key = "/".join(str(row[key]).removesuffix(".0") for key in keys)
        for column in values:
            if (value := float(row[column])) == value and value:
                result[f"{key}/{column}"] = result.get(f"{key}/{column}", 0) + value
    return result


def by_rank(frames, keys, values):
    return {
        f"{rank}/{key}": value
        for rank, frame in (frames or {}).items()
        for key, value in flat(frame.assign(rows=1), keys, ["rows", *values]).items()
    }


def calls(package, analysis, folder):
    a, ranks = analysis, sorted(analysis.t.get_ranks())
    first, quiet = ranks[0], {"visualize": False}
    times = ["idle_time(us)", "compute_time(us)", "non_compute_time(us)", "kernel_time(us)"]
    stats = ["sum (us)", "max (us)", "min (us)", "mean (us)"]

    def path():
        graph, _ = a.critical_path_analysis(first, "", 0)
        return flat(graph.get_critical_path_breakdown(), ["bound_by"], ["duration"])

    def diff():
        compare = importlib.import_module(f"{package}.trace_diff").TraceDiff.compare_traces
        return flat(compare(a.t, a.t), [], ["Control_counts", "Test_counts", "diff_counts"])

    def annotated():
        frame = a.get_gpu_kernels_with_user_annotations(first)
        if frame is None:
            return {}
        return flat(frame[frame["user_annotation"] >= 0].assign(rows=1), [], ["rows"])

    return {
        "get_profiler_steps": lambda: {str(step): 1 for step in a.get_profiler_steps()},
        "get_temporal_breakdown": lambda: flat(a.get_temporal_breakdown(**quiet), ["rank"], times),
        "get_comm_comp_overlap": lambda: flat(
            a.get_comm_comp_overlap(**quiet), ["rank"], ["comp_comm_overlap_pctg"]
        ),
        "get_gpu_kernel_breakdown, types": lambda: flat(
            a.get_gpu_kernel_breakdown(**quiet)[0], ["kernel_type"], ["sum"]
        ),
        "get_gpu_kernel_breakdown, kernels": lambda: flat(
            a.get_gpu_kernel_breakdown(num_kernels=10**6, duration_ratio=1, **quiet)[1],
            ["rank", "kernel_type", "name"],
            stats,
        ),
        "get_gpu_user_annotation_breakdown": lambda: flat(
            a.get_gpu_user_annotation_breakdown(**quiet), ["rank", "name"], stats
        ),
        "get_gpu_kernels_with_user_annotations": annotated,
        "get_idle_time_breakdown": lambda: flat(
            a.get_idle_time_breakdown(ranks, **quiet)[0],
            ["rank", "stream", "idle_category"],
            ["idle_time"],
        ),
        "get_cuda_kernel_launch_stats": lambda: by_rank(
            a.get_cuda_kernel_launch_stats(ranks, **quiet),
            [],
            ["cpu_duration", "gpu_duration", "launch_delay"],
        ),
        "get_aten_op_kernels_and_delay": lambda: by_rank(
            a.get_aten_op_kernels_and_delay([first]), ["aten_op_name"], ["occurrence_count"]
        ),
        "get_queue_length_summary": lambda: flat(
            a.get_queue_length_summary(ranks), ["rank", "stream"], ["count", "max"]
        ),
        "get_memory_bw_summary": lambda: flat(
            a.get_memory_bw_summary(ranks), ["rank", "name"], ["max"]
        ),
        "get_frequent_cuda_kernel_sequences": lambda: flat(
            a.get_frequent_cuda_kernel_sequences("aten::", folder, rank=first, **quiet),
            [],
            ["count", "GPU kernel duration (us)"],
        ),
        "get_potential_stragglers": lambda: {str(r): 1 for r in a.get_potential_stragglers()},
        "get_cupti_counter_data_with_operators": lambda: {
            "rows": sum(map(len, a.get_cupti_counter_data_with_operators([first]) or []))
        },
        "critical_path_analysis": path,
        "TraceDiff.compare_traces": diff,
    }


def main(package, traces, out):
    results = {}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        try:
            load = importlib.import_module(f"{package}.trace_analysis").TraceAnalysis
            methods = calls(package, load(trace_dir=traces), folder)
        except Exception:
            methods = {}
        for name, call in methods.items():
            try:
                results[name] = call()
            except Exception as error:
                results[name] = f"{type(error).__name__}: {error}"[:200]
    with open(out, "w") as file:
        json.dump(results, file)


if __name__ == "__main__":
    main(*sys.argv[1:])
