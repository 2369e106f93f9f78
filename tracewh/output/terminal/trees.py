"""A tree as a table, as text and as folded stacks."""

from collections.abc import Iterator

import pyarrow as pa

from tracewh.analysis.trees import Node
from tracewh.output.terminal.grid import Column, lay_out
from tracewh.output.text import printable
from tracewh.output.units import duration, share


def as_table(root: Node, depth: int | None) -> pa.Table:
    numbers = ("calls", "total_ns", "self_ns", "gpu_total_ns", "gpu_self_ns")
    rows = [
        {"path": " > ".join(path), "name": node.name, "depth": len(path) - 1}
        | {number: getattr(node, number) for number in numbers}
        for path, node in root.walk(depth)
    ]
    types = {"path": pa.string(), "name": pa.string()} | dict.fromkeys(
        ("depth", *numbers), pa.int64()
    )
    return pa.Table.from_pylist(rows, pa.schema(types))


def as_lines(root: Node, depth: int | None, width: int | None, limit: int | None) -> list[str]:
    """Return the tree for people. With a limit, only the largest nodes and their ancestors show."""
    everything = list(root.walk(depth))

    def weight(node: Node) -> float:
        on_host = node.total_ns / (root.total_ns or 1)
        return max(on_host, node.gpu_total_ns / (root.gpu_total_ns or 1))

    # A parent weighs at least as much as its child, and the sort keeps it first.
    largest = sorted(range(len(everything)), key=lambda place: -weight(everything[place][1]))
    shown = [everything[place] for place in sorted(largest[:limit])]
    nodes = [node for _, node in shown]
    columns = [
        Column("calls", [f"{node.calls:,}" if node.calls else "-" for node in nodes]),
        Column("host", [duration(node.total_ns) for node in nodes]),
        Column("share", [share(node.total_ns, root.total_ns) for node in nodes]),
        Column("self", [duration(node.self_ns) for node in nodes]),
    ]
    if root.gpu_total_ns:
        columns.append(Column("GPU", [duration(node.gpu_total_ns) for node in nodes]))
        columns.append(Column("share", [share(n.gpu_total_ns, root.gpu_total_ns) for n in nodes]))
    names = ["  " * (len(path) - 1) + node.name for path, node in shown]
    lines = lay_out([*columns, Column("name", names, is_number=False)], width)
    if hidden := len(everything) - len(shown):
        lines.append(f"{hidden:,} smaller rows are not shown; --limit 0 shows all.")
    return lines


def as_folded(root: Node, depth: int | None, on_gpu: bool) -> Iterator[str]:
    """Yield `a;b;c nanoseconds` lines, as flamegraph.pl, inferno and speedscope read them."""
    for path, node in root.walk(depth):
        if len(path) == depth:
            weight = node.gpu_total_ns if on_gpu else node.total_ns
        else:
            weight = node.gpu_self_ns if on_gpu else node.self_ns
        if weight:
            names = (printable(name).replace(";", ",") or "(unnamed)" for name in path)
            yield f"{';'.join(names)} {weight}"
