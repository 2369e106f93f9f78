"""The op tree and the module tree, merged by path: as a table, as text and as folded stacks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import pyarrow as pa

from tracewh.output.terminal.grid import Column, lay_out
from tracewh.output.text import printable
from tracewh.output.units import duration, share

Query = Callable[[str], pa.Table]
NO_MODULE = "(no module)"

# A path is known by a hash, as spelling it out for each call would take far longer.
_OPS = """
    WITH RECURSIVE calls AS MATERIALIZED (
        SELECT event_id, parent_id, self_ns, gpu_self_ns,
            if(marks_step IS NULL, coalesce(name, ''), 'ProfilerStep') AS name
        FROM _op_times
    ),
    tree AS (
        SELECT *, 0::UBIGINT AS above, hash(name) AS path FROM calls WHERE parent_id IS NULL
        UNION ALL
        SELECT child.*, tree.path, hash(tree.path, child.name)
        FROM tree JOIN calls AS child ON child.parent_id = tree.event_id
    )
    SELECT path, above, name, count(*) AS calls, sum(self_ns)::BIGINT AS self_ns,
        sum(gpu_self_ns)::BIGINT AS gpu_self_ns
    FROM tree GROUP BY ALL
"""
_MODULES = """
    SELECT module, if(module IS NULL, phase, NULL) AS phase, 0 AS calls,
        sum(self_ns)::BIGINT AS self_ns, sum(gpu_self_ns)::BIGINT AS gpu_self_ns
    FROM module_breakdown GROUP BY ALL
    UNION ALL
    SELECT path, NULL, count(*), 0, 0 FROM _module_calls
    WHERE path = longest_path OR NOT ends_with(longest_path, '/' || path)
    GROUP BY path
"""


@dataclass
class Node:
    name: str
    calls: int = 0
    self_ns: int = 0
    gpu_self_ns: int = 0
    total_ns: int = 0
    gpu_total_ns: int = 0
    children: dict[str, "Node"] = field(default_factory=dict)

    def child(self, name: str) -> "Node":
        return self.children.setdefault(name, Node(name))

    def walk(self, depth: int | None = None) -> Iterator[tuple[tuple[str, ...], "Node"]]:
        """Yield the paths and nodes below this one, depth first, down to so many levels."""
        stack: list[tuple[tuple[str, ...], Node]] = [((), self)]
        while stack:
            path, node = stack.pop()
            if path:
                yield path, node
            if depth is None or len(path) < depth:
                stack += [((*path, name), child) for name, child in reversed(node.children.items())]


def op_tree(query: Query) -> Node:
    """Return the tree of the one rank that `query` sees. All steps merge into one."""
    rows = query(_OPS).to_pylist()
    nodes = {r["path"]: Node(r["name"], r["calls"], r["self_ns"], r["gpu_self_ns"]) for r in rows}
    nodes[0] = Node("")
    for row in rows:
        nodes[row["above"]].children[row["name"]] = nodes[row["path"]]
    return _totalled(nodes[0])


def module_tree(query: Query) -> Node:
    root = Node("")
    for row in query(_MODULES).to_pylist():
        node = root
        for name in row["module"].split("/") if row["module"] else (NO_MODULE, row["phase"]):
            node = node.child(name)
        node.calls += row["calls"]
        node.self_ns += row["self_ns"]
        node.gpu_self_ns += row["gpu_self_ns"]
    return _totalled(root)


def _totalled(root: Node) -> Node:
    for node in reversed([root, *(node for _, node in root.walk())]):
        children = list(node.children.values())
        node.total_ns = node.self_ns + sum(child.total_ns for child in children)
        node.gpu_total_ns = node.gpu_self_ns + sum(child.gpu_total_ns for child in children)
        children.sort(key=lambda c: (c.name == NO_MODULE, -max(c.total_ns, c.gpu_total_ns), c.name))
        node.children = {child.name: child for child in children}
    return root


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
