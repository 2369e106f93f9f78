"""What knowing the job costs an ingest: nothing much with marks, and little to infer steps."""

import subprocess
import sys
import tarfile
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path

from isal import igzip

from benchmarks import BUILD_DIR, REPOSITORY, BenchmarkError, programs
from benchmarks.bench import Bench
from benchmarks.measure import Command, run_once
from benchmarks.report import Row, megabytes, slowdown

# It knew no steps but the profiler's, and no categories or graphs.
_RELEASE = "08cd00e"
_FROM_FOLDER = (
    "import runpy, sys; sys.path[0] = sys.argv.pop(1); runpy.run_module('tracewh', {}, '__main__')"
)
_INFERRED = "SELECT if(count(*) >= 3, 1, error('none')) FROM steps WHERE source = 'inferred'"


def run(bench: Bench) -> Iterator[Row]:
    workload = bench.workload()
    bare = _without_marks(workload.path)
    run_once(programs.tracewh("sql", _INFERRED, "-w", programs.kept_warehouse(bare, "bare")))
    marked, released, inferring = bench.measure(
        _ingest("with marks", REPOSITORY, workload.path),
        _ingest(_RELEASE, _checkout(), workload.path),
        _ingest("with no marks", REPOSITORY, bare),
    )
    what = f"Ingest of {megabytes(workload.json_bytes)}"
    yield slowdown(f"{what} with marks, against {_RELEASE}", marked, released, at_most=1.03)
    yield slowdown(f"{what} inferring steps, against with marks", inferring, marked, at_most=1.2)


def _ingest(label: str, code: Path, trace: Path) -> Command:
    words = ("-c", _FROM_FOLDER, str(code), "ingest", str(trace), "-w", "warehouse")
    return Command(f"ingest, {label}", (sys.executable, *words))


def _checkout() -> Path:
    if not (folder := BUILD_DIR / f"release-{_RELEASE}").exists():
        git = subprocess.run(["git", "archive", _RELEASE], cwd=REPOSITORY, capture_output=True)
        if git.returncode:
            raise BenchmarkError(f"this clone lacks commit {_RELEASE}")
        with tarfile.open(fileobj=BytesIO(git.stdout)) as archive:
            archive.extractall(folder, filter="data")
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "tracewh"], check=True)
    return folder


def _without_marks(trace: Path) -> Path:
    """The same entries, with other names for the profiler's and the optimizer's marks."""
    if not (bare := trace.parent.with_name(f"{trace.parent.name}-bare") / trace.name).exists():
        text = igzip.decompress(trace.read_bytes())
        text = text.replace(b'"ProfilerStep#', b'"some range - ').replace(
            b'"Optimizer.', b'"an update '
        )
        bare.parent.mkdir(exist_ok=True)
        bare.write_bytes(igzip.compress(text, 2))
    return bare
