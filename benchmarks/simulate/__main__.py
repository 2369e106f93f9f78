"""Writes one drawn job's synthetic traces and a warehouse of them, and says what is true of it."""

import argparse
import sys
from pathlib import Path

from benchmarks.simulate.compare import Comparison
from benchmarks.simulate.draw import KINDS, draw


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.simulate", description=__doc__)
    parser.add_argument("quirk", choices=KINDS, metavar="QUIRK", help=", ".join(KINDS))
    parser.add_argument("seed", type=int, metavar="SEED")
    parser.add_argument("folder", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    job = draw(options.quirk, options.seed)
    print(job, f"Traces: {options.folder / job.name}", sep="\n")
    verdict = Comparison([job], options.folder).verdict(job)
    print(f"The replay is {verdict.error:.2%} off.", *verdict.faults, sep="\n")
    return int(bool(verdict.faults))


if __name__ == "__main__":
    sys.exit(main())
