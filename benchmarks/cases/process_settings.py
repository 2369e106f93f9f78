"""What each setting of the command line's process is worth: a command with it, and without."""

import sys
from collections.abc import Iterator

from benchmarks import programs
from benchmarks.bench import Bench
from benchmarks.measure import Command
from benchmarks.report import Row

# A setting that saves less than this should be deleted.
WORTH = 1.03
# The functions of `tracewh.cli.process`: the command that each serves, and what it saves there.
SETTINGS = {
    "do_without_pandas": ("ingest", "CPU time"),
    "do_without_numpy": ("show", "CPU time"),
    "collect_seldom": ("show", "CPU time"),
    "skip_last_collection": ("show", "CPU time"),
    "use_one_blas_thread": ("ingest", "CPU time"),
    "keep_freed_memory": ("ingest", "CPU time"),
    "use_one_allocator": ("ingest", "peak memory"),
}
_FIGURES = {"CPU time": "cpu_s", "peak memory": "peak_bytes"}
_RUN_WITHOUT = """\
import sys
from tracewh.cli import main, process
if setting := sys.argv.pop(1):
    # Its code, since its callers have imported it by name.
    getattr(process, setting).__code__ = (lambda: None).__code__
main()
"""


def run(bench: Bench) -> Iterator[Row]:
    # The trace as it is: a large one would hide what starting and ending the process costs.
    trace = bench.workload(1).path
    warehouse = programs.kept_warehouse(trace, "process-settings")
    arguments = {
        "show": ("show", "temporal_breakdown", "-w", str(warehouse)),
        "ingest": ("ingest", str(trace), "-w", "warehouse"),
    }

    def without(setting: str, command: str) -> Command:
        argv = (sys.executable, "-c", _RUN_WITHOUT, setting, *arguments[command])
        return Command(f"tracewh {command} without {setting or 'change'}", argv)

    pairs = {name: (without("", on), without(name, on)) for name, (on, _) in SETTINGS.items()}
    # All at once, so that they take turns.
    bench.measure(*(command for pair in pairs.values() for command in pair))
    for name, (command, saves) in SETTINGS.items():
        ours, plain = bench.measure(*pairs[name])
        ratio = getattr(plain, _FIGURES[saves]) / getattr(ours, _FIGURES[saves])
        what = f"`{name}`: {saves} of `{command}`, against that without it"
        yield Row(what, str(ours), str(plain), ratio, f"at least {WORTH}x", ratio >= WORTH)
