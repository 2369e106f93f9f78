"""Reading an XSpace, beside JAX's own reader walking the same file with its stats."""

import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks import BUILD_DIR, BenchmarkError, programs
from benchmarks.bench import Bench
from benchmarks.measure import Command
from benchmarks.report import Row, slowdown
from tracewh.formats.xspace.schema import XLine, XSpace

LAUNCHES = 50_000
_JAX_WALK = """\
import sys
from jax.profiler import ProfileData
for plane in ProfileData.from_file(sys.argv[1]).planes:
    for line in plane.lines:
        for event in line.events:
            event.name, event.start_ns, event.duration_ns, dict(event.stats)
"""


def run(bench: Bench) -> Iterator[Row]:
    if importlib.util.find_spec("jax") is None:
        raise BenchmarkError("the comparison needs JAX: pip install jax")
    small, large = _write(LAUNCHES), _write(10 * LAUNCHES)
    walk = Command("JAX's reader", (sys.executable, "-c", _JAX_WALK, str(large)))
    tenth, ours, theirs = bench.measure(programs.ingest(small), programs.ingest(large), walk)
    events = 20 * LAUNCHES
    yield Row(
        f"Ingest of a synthetic XSpace of {events:,} events, beside JAX's reader walking it",
        f"{events / ours.wall_s:,.0f} events/s",
        f"{events / theirs.wall_s:,.0f} events/s",
        ratio := theirs.wall_s / ours.wall_s,
        "at least 2x as fast",
        ratio >= 2,
    )
    yield slowdown("That ingest, against a tenth of it", ours, tenth, at_most=12)


def _write(launches: int) -> Path:
    """A host thread that launches kernels of 100 names on one GPU stream."""

    def plane(name: str, line_name: str, delay_ps: int) -> dict[str, object]:
        line = XLine(id=7, name=line_name.encode())
        for n in range(launches):
            stats = [
                {"metadata_id": 1, "int64_value": n + 1},
                {"metadata_id": 2, "str_value": b"regs:32 grid:64,1,1 block:256,1,1"},
                {"metadata_id": 3, "str_value": b"fusion.%d" % (n % 100)},
            ]
            at_ps = n * 10**7 + delay_ps
            line.events.add(
                metadata_id=n % 100, offset_ps=at_ps, duration_ps=4 * 10**6, stats=stats
            )
        stat_names = ("", "correlation_id", "kernel_details", "hlo_op")
        return {
            "name": name.encode(),
            "lines": [line.SerializeToString()],
            "event_metadata": [{"key": n, "value": {"name": b"kernel_%d" % n}} for n in range(100)],
            "stat_metadata": [
                {"key": n, "value": {"name": s.encode()}} for n, s in enumerate(stat_names)
            ],
        }

    path = BUILD_DIR / "xspace" / f"{launches}.xplane.pb"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        planes = [plane("/device:GPU:0", "Stream #7", 5 * 10**6), plane("/host:CPU", "python", 0)]
        path.write_bytes(XSpace(planes=planes).SerializeToString())
    return path
