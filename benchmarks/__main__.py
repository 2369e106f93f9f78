"""Measures tracewh against its targets. The exit status is 1 if one is missed."""

import argparse
import compileall
import sys
from pathlib import Path

from benchmarks import REPOSITORY, BenchmarkError, cases, report
from benchmarks.bench import Bench

# The trace that the targets were set on. It is not ours to ship.
DEFAULT_TRACES = REPOSITORY.parent / "shared" / "traces" / "public" / "v100_ddp"


def main() -> int:
    options = _options()
    # As `pip install` does, and did for HTA. An editable install would compile at each start
    # wherever Python is told not to write bytecode.
    compileall.compile_dir(REPOSITORY / "tracewh", quiet=1)
    bench = Bench(options.trace, options.repeat, options.runs)
    rows: list[report.Row] = []
    failed = False
    for name in options.cases or cases.names():
        # One broken case must not cost the minutes already spent on the others.
        try:
            rows.extend(cases.run(name, bench))
        except BenchmarkError as error:
            print(f"{name}: {error}", file=sys.stderr)
            failed = True
    if rows:
        print(report.table(rows))
        print(f"\nTrace: {bench.trace.name}. Runs: {bench.runs}, of whole processes; medians.")
        print(f"Machine: {report.machine()}.")
    return int(failed or any(row.met is False for row in rows))


def _options() -> argparse.Namespace:
    known = cases.names()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "cases", nargs="*", metavar="CASE", help=f"any of {', '.join(known)} (default: all)"
    )
    parser.add_argument(
        "--trace",
        type=Path,
        metavar="FILE",
        default=min(DEFAULT_TRACES.glob("*.json*"), default=None),
        help="a Kineto JSON trace, gzipped or plain",
    )
    parser.add_argument(
        "--repeat", type=int, default=10, metavar="N", help="copies of the trace (default: 10)"
    )
    parser.add_argument(
        "--runs", type=int, default=3, metavar="N", help="runs of each process (default: 3)"
    )
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.cases if name not in known]:
        parser.error(f"no case {unknown[0]!r}; choose from {', '.join(known)}")
    if min(options.repeat, options.runs) < 1:
        parser.error("--repeat and --runs must be at least 1")
    if options.trace is None:
        parser.error("the default trace is not here; pass --trace FILE with any Kineto JSON trace")
    if not options.trace.is_file():
        parser.error(f"--trace names no file: {options.trace}")
    return options


if __name__ == "__main__":
    sys.exit(main())
