"""Benchmarks of whole processes, side by side with Holistic Trace Analysis (HTA).

Run `python -m benchmarks --help`. To add a case, see `benchmarks.cases`.
"""

from pathlib import Path

REPOSITORY = Path(__file__).resolve().parent.parent
BUILD_DIR = REPOSITORY / "build" / "bench"


class BenchmarkError(Exception):
    """The benchmark cannot run, for a reason that its user can mend."""
