"""Where one rank's time goes: by kernel, op and module, and as a flame graph."""

from tracewh.analysis import trees
from tracewh.output.report.section import Section, Subject
from tracewh.query.requirements import remedy_for
from tracewh.query.texts import query_text

MAX_FRAMES = 400
_ADD_HOST = "Add ProfilerActivity.CPU to the profiler's activities."


def kernels(subject: Subject) -> Section:
    section = Section(subject, "kernels", "Kernels")
    if section.lacks("device"):
        return section
    columns = {"name": "Name", "class": "Class", "calls": "Calls", "total_ns": "Total"}
    columns |= {"pct": "Share", "mean_ns": "Mean", "p50_ns": "Median", "max_ns": "Longest"}
    table = section.view("kernel_breakdown", columns, "total_ns DESC, name")
    section.note("Device time over the whole trace. Overlapping streams each count.")
    return section.table(table, columns).shorten()


def _no_host(section: Section) -> Section:
    remedy = remedy_for(section.run, "launches", _ADD_HOST)
    return section.empty(f"The trace has no host events. {remedy}")


def ops(subject: Subject) -> Section:
    section = Section(subject, "ops", "Ops")
    table = section.ask("ops")
    if not table.num_rows:
        return _no_host(section)
    columns = {"name": "Name", "kind": "Kind", "calls": "Calls"}
    columns |= {"self_ns": "Host self", "total_ns": "Host total"}
    if subject.has["device"]:
        columns |= {"gpu_self_ns": "GPU self", "gpu_total_ns": "GPU total"}
    section.note("Over the whole trace, by the larger self time. Totals include what is nested.")
    return section.table(table, columns)


def modules(subject: Subject) -> Section:
    section = Section(subject, "modules", "Modules")
    if section.lacks("stacks"):
        return section
    columns = {"module": "Module", "phase": "Phase", "ops": "Ops", "self_ns": "Host self"}
    if subject.has["device"]:
        columns |= {"kernels": "Kernels", "gpu_self_ns": "GPU self"}
    first = "gpu_self_ns DESC, " * subject.has["device"]
    table = section.view("module_breakdown", columns, f"{first}self_ns DESC, module, phase")
    if table["module"].null_count == table.num_rows:
        return section.empty("The trace has Python frames, but no op ran inside an nn.Module.")
    table = table.set_column(0, "module", table["module"].fill_null(trees.NO_MODULE))
    section.note("Over the whole trace, without submodules, so the rows add up.")
    return section.table(table, columns).shorten(_tails)


def _tails(paths: list[str]) -> list[str]:
    """Modules differ at the end of their paths, so that is the part to keep."""
    return [path if len(path) <= 64 else "…" + path[-63:] for path in paths]


def flame_graph(subject: Subject) -> Section:
    section = Section(subject, "flame", "Flame graph")
    root = trees.op_tree(subject.rank)
    if not root.total_ns:
        return _no_host(section)
    section.cite(query_text("report/op_paths"))
    weights = {"Device time launched": "gpu_total_ns", "Host time": "total_ns"}
    graphs = [[label, _frames(root, key)] for label, key in weights.items() if getattr(root, key)]
    section.note("Calls merged by path, over all steps and threads. Choose a frame to zoom.")
    return section.add("flame", graphs=graphs)


def _frames(root: trees.Node, weight: str) -> list[tuple[str, int | None, int, int]]:
    """Return the name, parent, time and calls of the widest frames, level by level."""
    total = getattr(root, weight)
    weights = sorted((getattr(node, weight) for _, node in root.walk(24)), reverse=True)
    least = max(1, total // 2000, *weights[MAX_FRAMES : MAX_FRAMES + 1])
    nodes = [(root, 0)]
    frames: list[tuple[str, int | None, int, int]] = [("all", None, total, 0)]
    for place, (node, depth) in enumerate(nodes):
        for child in node.children.values() if depth < 24 else ():
            if getattr(child, weight) >= least and len(frames) < 2 * MAX_FRAMES:
                nodes.append((child, depth + 1))
                frames.append((child.name[:120], place, getattr(child, weight), child.calls))
    return frames
