"""How one rank uses the hardware: the roofline and memory."""

from tracewh.output.report.section import Run, Section
from tracewh.output.units import share, size
from tracewh.query.tables import literal

MAX_POINTS = 300
MAX_DEVICES = 8
_BINS = 1_000


def roofline(run: Run) -> Section:
    section = Section(run, "roofline", "Roofline")
    if section.lacks("device", "shapes"):
        return section
    table = section.fetch(
        f"FROM {section.source('op_roofline')}\n    AND tflops > 0 AND intensity > 0\n"
        "ORDER BY gpu_ns DESC, name, shapes"
    )
    if not table.num_rows:
        return section.empty("No op whose FLOPs are known launched work on a device.")
    points = table.slice(0, MAX_POINTS).to_pylist()
    # Ops that take next to no time would stretch the axes by decades.
    points = [point for point in points if point["gpu_ns"] * 200 >= points[0]["gpu_ns"]]
    [(total,)] = (
        row.values()
        for row in section.fetch(
            f"SELECT sum(dur_ns)::BIGINT FROM {section.source('gpu_events')}"
        ).to_pylist()
    )
    covered = share(sum(point["gpu_ns"] for point in points), total)
    text = f"The dots are {covered} of the device time, and their area is time. "
    text += "FLOPs and bytes are derived from shapes, not measured, so a dot can pass the roof. "
    gpu, bandwidth = points[0]["gpu"], None
    if gpu:
        peaks = section.fetch(
            f"SELECT gb_per_s FROM gpu_peaks WHERE gpu = {literal(gpu)} ORDER BY is_own DESC"
        )
        bandwidth = peaks[0][0].as_py()
        section.note(f"{text}Roofs are the peaks of the {gpu}.")
    else:
        section.note(f"{text}This GPU's peaks are unknown: add them to own_gpu_peaks.")
    keys = ("name", "category", "dtype", "intensity", "tflops", "gpu_ns", "peak_tflops")
    drawn = [{key: p[key] for key in keys} | {"shapes": (p["shapes"] or "")[:90]} for p in points]
    section.add("roofline", points=drawn, gb_per_s=bandwidth)
    columns = {"name": "Op", "shapes": "Shapes", "dtype": "Type", "calls": "Calls"}
    columns |= {"gpu_ns": "GPU time", "tflops": "TFLOP/s"}
    if gpu:
        columns |= {"pct_of_peak": "Of peak", "pct_of_bandwidth": "Of bandwidth", "bound": "Bound"}
    return section.table(table, columns)


def memory(run: Run) -> Section:
    section = Section(run, "memory", "Memory")
    if section.lacks("memory"):
        return section
    # Each bin keeps its highest and its last value, so no peak is lost.
    bins = section.fetch(
        f"""SELECT device_type, device, bool_or(is_relative) AS is_relative,
    arg_max(at_ns, allocated_bytes) AS peak_ns, max(allocated_bytes) AS peak_bytes,
    max(at_ns) AS last_ns, arg_max(allocated_bytes, (at_ns, event_id)) AS last_bytes,
    max(reserved_bytes) AS reserved_bytes
FROM (
    SELECT *, ts_ns - min(ts_ns) OVER () AS at_ns,
        max(ts_ns) OVER () - min(ts_ns) OVER () AS span_ns
    FROM {section.source("memory_timeline")}
        AND ts_ns IS NOT NULL AND allocated_bytes IS NOT NULL
)
GROUP BY device_type, device, at_ns // (span_ns // {_BINS} + 1)
ORDER BY device_type = 'cpu', device_type, device, last_ns"""
    ).to_pylist()
    if not bins:
        return section.empty("The trace's memory events have no times or sizes.")
    lines, peaks = [], []
    for key in list(dict.fromkeys((b["device_type"], b["device"]) for b in bins))[:MAX_DEVICES]:
        own = [each for each in bins if (each["device_type"], each["device"]) == key]
        label = "host" if key[0] == "cpu" else f"{key[0]}:{key[1]}"
        used = [[b[f"{k}_ns"], b[f"{k}_bytes"]] for b in own for k in ("peak", "last")]
        lines.append({"label": f"{label} allocated", "points": used, "is_reserved": False})
        if held := [[b["last_ns"], b["reserved_bytes"]] for b in own if b["reserved_bytes"]]:
            lines.append({"label": f"{label} reserved", "points": held, "is_reserved": True})
        relative = " (counted from the start of the trace)" if own[0]["is_relative"] else ""
        peaks.append(f"{size(max(b['peak_bytes'] for b in own))} on {label}{relative}")
    section.add("lead", text=f"Peak: {', '.join(peaks)}.")
    section.add("memory", lines=lines)
    table = section.fetch(
        f"""SELECT if(device_type = 'cpu', 'host', concat(device_type, ':', device)) AS place,
    coalesce(outer_op, CASE origin WHEN 'before_trace' THEN '(before the trace)'
        WHEN 'traced' THEN '(in no op)' ELSE '(unknown)' END) AS owner,
    module, phase, sum(blocks)::BIGINT AS blocks, sum(bytes)::BIGINT AS bytes, sum(pct) AS pct
FROM {section.source("memory_at_peak")}
GROUP BY place, owner, module, phase
ORDER BY place = 'host', bytes DESC, owner, module, phase"""
    )
    if set(table["owner"].to_pylist()) <= {"(unknown)"}:
        return section.note("The trace does not show which blocks are held at the peak.")
    columns = {"owner": "In memory at the peak", "place": "Device"}
    if table["module"].null_count < table.num_rows:
        columns["module"] = "Module"
    columns |= {"phase": "Phase", "blocks": "Blocks", "bytes": "Size", "pct": "Share"}
    return section.table(table, columns)
