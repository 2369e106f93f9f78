"""Hand-made traces of graphs: their capture, an eager pass, and their replay."""

from typing import NamedTuple

from tests.traces import annotation, call, frame, kernel, op


class Node(NamedTuple):
    kernel: str
    op: str
    dims: list
    module: str
    grid: int | None = None


def model(batch=32, layers=3, gemm="gemm"):
    """An embedding, then layers of a norm, a product and an activation, then a head."""
    nodes = [Node("gather", "aten::embedding", [[batch]], "Embedding_0")]
    for n in range(layers):
        nodes += [
            Node("rms", "aten::rms_norm", [[batch, 64]], f"Block_{n}"),
            Node(gemm, "aten::mm", [[batch, 64], [64, 128]], f"Block_{n}", grid=batch),
            Node("silu", "aten::silu", [[batch, 128]], f"Block_{n}"),
        ]
    return [*nodes, Node("head", "aten::mm", [[batch, 64], [64, 1000]], "Head_0")]


def launched(nodes, start, *, hip=True, runs=False, grids=False):
    """A call of Net_0, 10 us for each node. Only ROCm's launches name their kernels."""
    entries = [frame("nn.Module: Net_0", start, 10 * len(nodes))]
    for n, node in enumerate(nodes):
        at = start + 10 * n
        grid = {"grid": [node.grid, 1, 1]} if grids and node.grid else {}
        inputs = {"Input Dims": node.dims, "Input type": ["c10::BFloat16"] * len(node.dims)}
        entries += [frame(f"nn.Module: {node.module}", at + 1, 8)]
        entries += [op("aten::linear", at + 2, 6)] * (node.op == "aten::mm")
        entries += [op(node.op, at + 3, 4, **inputs)]
        if hip:
            entries += [call(at + 4, 1, at, "hipLaunchKernel", kernel=node.kernel, **grid)]
        else:
            entries += [call(at + 4, 1, at, "cudaLaunchKernel")]
        entries += [kernel(node.kernel, at + 5, 3, at, **grid)] * runs
    return entries


def captured(nodes, start=1000, *, label=None, hip=True, grids=False):
    api, end = "hip" if hip else "cuda", start + 10 * len(nodes)
    return [
        *([annotation(label, start - 5, end - start + 10)] if label else []),
        call(start - 2, 1, start - 2, f"{api}StreamBeginCapture"),
        *launched(nodes, start, hip=hip, grids=grids),
        call(end + 1, 1, end + 1, f"{api}StreamEndCapture"),
    ]


def replayed(nodes, start=50_000, *, tokens=None, grids=False):
    """One launch, whose kernels take 2 us each. With `tokens`, it is a decode step of vLLM's."""
    mark = f"execute_context_0(0)_generation_{tokens}({tokens})" if tokens else "serve"
    entries = [annotation(mark, start, 10), call(start + 1, 5, start, "cudaGraphLaunch")]
    for n, node in enumerate(nodes):
        grid = {"grid": [node.grid, 1, 1]} if grids and node.grid else {}
        entries.append(kernel(node.kernel, start + 10 + 2 * n, 2, start, **grid))
    return entries
