"""As many synthetic Python frames in deep stacks as in shallow ones."""

import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks import BUILD_DIR, programs
from benchmarks.bench import Bench
from benchmarks.report import Row, slowdown

FRAMES, DEEP, SHALLOW = 200_000, 2000, 200
# PyTorch records about so many frames for each call of a module.
_FRAMES_PER_MODULE = 5


def run(bench: Bench) -> Iterator[Row]:
    traces = [_write(DEEP), _write(SHALLOW)]
    against = f"of stacks {DEEP:,} deep, against {SHALLOW} deep"
    yield slowdown(f"Ingest {against}", *bench.measure(*map(programs.ingest, traces)), at_most=1.5)
    warehouses = [programs.kept_warehouse(trace, trace.stem) for trace in traces]
    for view in ("module_breakdown", "source_breakdown"):
        commands = (
            replace(programs.tracewh("show", view, "-w", path), label=f"{view}, {path.name}")
            for path in warehouses
        )
        yield slowdown(f"`{view}` {against}", *bench.measure(*commands), at_most=1.5)


def _write(depth: int) -> Path:
    """Each module runs an op, and then calls the next."""

    def span(cat: str, name: str, start: int, end: int) -> dict[str, object]:
        place = {"pid": 1, "tid": 1, "ts": start, "dur": end - start}
        return {"ph": "X", "cat": cat, "name": name, **place}

    def entries() -> Iterator[dict[str, object]]:
        for zero in range(10, 8 * FRAMES, 8 * depth):
            for level in range(depth):
                start, end = zero + 4 * level, zero + 8 * depth - 4 * level - 1
                module, place = divmod(level, _FRAMES_PER_MODULE)
                name = f"model.py({place}): call" if place else f"nn.Module: Block_{module}"
                yield span("python_function", name, start, end)
                if place == 1:
                    yield span("cpu_op", "aten::mm", start + 1, start + 3)

    path = BUILD_DIR / "deep_stacks" / f"depth{depth}.json"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"traceEvents": list(entries())}))
    return path
