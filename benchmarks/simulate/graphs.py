"""A plan's layers as one graph, whose kernels the driver spreads over many streams."""

import random

from benchmarks.simulate.plan import Plan, spread
from benchmarks.simulate.process import Node, Process


def chain(plan: Plan, process: Process, rng: random.Random) -> list[Node]:
    streams = [process.stream, *map(process.side, range(rng.randint(2, 9)))]
    return [
        Node(work.kernel, work.dur_ns, rng.choice(streams), [number - 1] if number else [])
        for number, work in enumerate(list(plan.layer) * plan.layers)
    ]


def forks(plan: Plan, process: Process, rng: random.Random) -> list[Node]:
    """Each layer's first kernel feeds several branches, and the next layer's joins them."""
    root, *rest = plan.layer
    branches = [
        [(work, spread(rng, 0.4, 2.5)) for work in rng.sample(rest, rng.randint(1, 2))]
        for _ in range(rng.randint(2, 4))
    ]
    nodes: list[Node] = []
    tips: list[int] = []
    for layer in range(plan.layers):
        nodes.append(Node(root.kernel, root.dur_ns, process.stream, tips))
        fork, tips = len(nodes) - 1, []
        for number, branch in enumerate(branches):
            stream = process.side((3 * layer + number) % 9) if number else process.stream
            tip = fork
            for work, size in branch:
                nodes.append(Node(work.kernel, work.dur_ns * size, stream, [tip]))
                tip = len(nodes) - 1
            tips.append(tip)
    return nodes
