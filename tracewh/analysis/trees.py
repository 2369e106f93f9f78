"""A rank's op tree and module tree, merged by path."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tracewh.query.run import Run
from tracewh.query.texts import query_text

NO_MODULE = "(no module)"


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


def op_tree(rank: Run) -> Node:
    rows = rank.rows(query_text("trees/ops"))
    nodes = {r["path"]: Node(r["name"], r["calls"], r["self_ns"], r["gpu_self_ns"]) for r in rows}
    nodes[0] = Node("")
    for row in rows:
        nodes[row["above"]].children[row["name"]] = nodes[row["path"]]
    return _totalled(nodes[0])


def module_tree(rank: Run) -> Node:
    root = Node("")
    for row in rank.rows(query_text("trees/modules")):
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
