"""The two programs that are compared, as commands to measure."""

import functools
import os
import shutil
import subprocess
import sys
import sysconfig
from dataclasses import replace
from pathlib import Path

from benchmarks import BUILD_DIR, BenchmarkError
from benchmarks.measure import Command, run_once

# HTA 0.5.0 does not run on pandas 3; an environment of its own keeps that pin out of ours.
HTA_REQUIREMENTS = ("holistictraceanalysis==0.5.0", "pandas<3")

_HTA_LOAD = """\
import sys
from hta.trace_analysis import TraceAnalysis
analysis = TraceAnalysis(trace_dir=sys.argv[1])
assert analysis.t.traces, "HTA loaded no trace"
"""


def tracewh(*args: str | Path) -> Command:
    """The installed `tracewh` command. Paths to inputs must be absolute."""
    program = shutil.which("tracewh", path=sysconfig.get_path("scripts"))
    if not program:
        raise BenchmarkError(f"tracewh is not installed for {sys.executable}")
    return Command(f"tracewh {args[0]}", (program, *map(str, args)))


def ingest(path: Path, *options: str) -> Command:
    """Ingest into an empty warehouse."""
    return tracewh("ingest", path, "-w", "warehouse", *options)


def again(command: Command) -> Command:
    """The same, with the summaries that a first run of it has left."""
    repeated = replace(command, label=f"{command.label} again", cache=BUILD_DIR / "cache")
    run_once(repeated)
    return repeated


def kept_warehouse(path: Path, name: str) -> Path:
    """A new warehouse of these traces, to ask questions of."""
    warehouse = BUILD_DIR / "warehouses" / name
    shutil.rmtree(warehouse, ignore_errors=True)
    run_once(tracewh("ingest", path, "-w", warehouse))
    return warehouse


def hta(folder: Path, then: str = "") -> Command:
    """HTA's load of a folder of traces, and `then` any Python, which sees it as `analysis`."""
    label = "HTA load and analysis" if then else "HTA load"
    return Command(label, (hta_python(), "-c", _HTA_LOAD + then, str(folder)))


@functools.cache
def hta_python() -> str:
    """A Python that has HTA: $TRACEWH_HTA_PYTHON, else an environment made on first use."""
    if chosen := os.environ.get("TRACEWH_HTA_PYTHON"):
        if not (found := shutil.which(chosen)):
            raise BenchmarkError(f"TRACEWH_HTA_PYTHON names no program: {chosen}")
        return os.path.abspath(found)  # Following the link would leave its environment.

    environment = BUILD_DIR / "hta-env"
    python = str(environment / "bin" / "python")
    # Written last, so that an interrupted install is done again.
    stamp = environment / "installed.txt"
    wanted = " ".join(HTA_REQUIREMENTS)
    if not stamp.exists() or stamp.read_text() != wanted:
        print(f"Installing {wanted} in {environment}", file=sys.stderr)
        for argv in (
            [sys.executable, "-m", "venv", "--clear", str(environment)],
            [python, "-m", "pip", "install", "--quiet", *HTA_REQUIREMENTS],
        ):
            if subprocess.run(argv, stdout=sys.stderr).returncode:
                raise BenchmarkError(
                    "cannot install HTA; set TRACEWH_HTA_PYTHON to a Python that has it"
                )
        stamp.write_text(wanted)
    return python
