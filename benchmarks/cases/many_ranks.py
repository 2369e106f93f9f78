"""What a rank costs: ingest of a thousand small ones, and a question about one of them."""

from collections.abc import Iterator
from dataclasses import replace

from benchmarks import REPOSITORY, programs, workloads
from benchmarks.bench import Bench
from benchmarks.cases import _page
from benchmarks.report import Row, megabytes, peak_memory, slowdown

FEW, MANY, ASKED = 128, 1024, 5
# A real GPU trace of 1 MB is not ours to ship; the example is smaller and synthetic.
_REAL = REPOSITORY.parent / "shared" / "traces" / "public" / "v100_dlrm_8_ranks"
TRACE = min(_REAL.glob("worker1*.gz"), default=min(REPOSITORY.glob("examples/balanced/*.json*")))


def run(bench: Bench) -> Iterator[Row]:
    few, many = (workloads.ranks_of(TRACE, 1, ranks) for ranks in (FEW, MANY))
    among = programs.kept_warehouse(many.path, "many_ranks")
    ingest, of_few, as_one, analyze = bench.measure(
        *map(programs.ingest, (many.path, few.path, workloads.repeated(TRACE, MANY).path)),
        programs.tracewh("analyze", "-w", among),
    )
    what = f"Ingest of {MANY:,} ranks of {megabytes(many.json_bytes / MANY)}"
    yield slowdown(f"{what}, against {FEW}", ingest, of_few, at_most=10)
    yield slowdown(f"{what}, against one trace of the same bytes", ingest, as_one, at_most=4)
    yield peak_memory(f"{what}, peak memory", ingest, under_bytes=1.5e9)
    yield slowdown("The first `analyze` of them, against their ingest", analyze, ingest, at_most=1)
    yield from _page.rows("Their report", among)

    alone = programs.kept_warehouse(many.path / f"rank{ASKED}.json.gz", "one_rank")
    for question in (
        ("show", "temporal_breakdown", "--rank", str(ASKED)),
        ("sql", f"FROM temporal_breakdown WHERE rank = {ASKED}"),
    ):
        commands = (
            replace(programs.tracewh(*question, "-w", path), label=f"{question[0]}, {path.name}")
            for path in (among, alone)
        )
        what = f"`{question[0]}` on one rank among {MANY:,}, against that rank alone"
        yield slowdown(what, *bench.measure(*commands), at_most=1.5)
