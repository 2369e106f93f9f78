"""How one rank uses the hardware: the roofline and memory."""

from tracewh.output.report.section import Section, Subject
from tracewh.output.units import share, size
from tracewh.query.tables import literal

MAX_POINTS = 300
MAX_DEVICES = 8


def roofline(subject: Subject) -> Section:
    section = Section(subject, "roofline", "Roofline")
    if section.lacks("device", "shapes"):
        return section
    table = section.ask("roofline")
    if not table.num_rows:
        return section.empty("No op whose FLOPs are known launched work on a device.")
    points = table.slice(0, MAX_POINTS).to_pylist()
    # Ops that take next to no time would stretch the axes by decades.
    points = [point for point in points if point["gpu_ns"] * 200 >= points[0]["gpu_ns"]]
    total = section.fetch(
        "-- All device time, of which the dots are a part.\n"
        "SELECT sum(dur_ns)::BIGINT AS total_ns FROM _device_events WHERE $here"
    )[0][0].as_py()
    covered = share(sum(point["gpu_ns"] for point in points), total)
    text = f"The dots are {covered} of the device time, and their area is time. "
    text += "FLOPs and bytes are derived from shapes, not measured, so a dot can pass the roof. "
    gpu, bandwidth = points[0]["gpu"], None
    if gpu:
        peaks = "-- The slope of the roof.\nSELECT gb_per_s FROM gpu_peaks WHERE gpu = $gpu\n"
        peaks += "ORDER BY is_own DESC LIMIT 1"
        bandwidth = section.fetch(peaks, gpu=literal(gpu))[0][0].as_py()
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


def memory(subject: Subject) -> Section:
    section = Section(subject, "memory", "Memory")
    if section.lacks("memory"):
        return section
    bins = section.ask("memory_bins").to_pylist()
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
    table = section.ask("memory_owners")
    if set(table["owner"].to_pylist()) <= {"(unknown)"}:
        return section.note("The trace does not show which blocks are held at the peak.")
    columns = {"owner": "In memory at the peak", "place": "Device"}
    if table["module"].null_count < table.num_rows:
        columns["module"] = "Module"
    columns |= {"phase": "Phase", "blocks": "Blocks", "bytes": "Size", "pct": "Share"}
    return section.table(table, columns)
