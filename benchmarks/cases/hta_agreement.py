"""HTA and `tracewh.hta`, method by method, on every reference trace that HTA can load.

A difference counts as explained only if the trace has what sets off one of HTA's known faults
(docs/start/from-hta.md) in that method. The differing values are left in build/bench/agreement.
"""

import json
import math
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import BUILD_DIR, REPOSITORY, BenchmarkError, programs
from benchmarks.bench import Bench
from benchmarks.cases._child import output_of
from benchmarks.cases._hta_faults import faults_in
from benchmarks.report import Row

TRACES = REPOSITORY.parent / "shared" / "traces" / "public"
RESULTS = BUILD_DIR / "agreement"


def run(bench: Bench) -> Iterator[Row]:
    if not TRACES.is_dir():
        raise BenchmarkError("the reference traces are not here")
    RESULTS.mkdir(parents=True, exist_ok=True)
    # HTA's rounding to whole microseconds would otherwise explain every difference.
    os.environ |= {"HTA_DISABLE_NS_ROUNDING": "1", "TRACEWH_CACHE": str(BUILD_DIR / "hta-cache")}
    verdicts: dict[str, Counter[str]] = defaultdict(Counter)
    differences = {}
    for folder in sorted(TRACES.iterdir()):
        # HTA's version is pinned, so its results are kept.
        if not (theirs := _results(programs.hta_python, "hta", folder, keep=True)):
            continue
        ours, faults = _results(lambda: sys.executable, "tracewh.hta", folder), faults_in(folder)
        for method, expected in theirs.items():
            found = ours.get(method, "did not load")
            if isinstance(found, str):
                verdict, detail = "unexplained", found
            elif isinstance(expected, str):
                verdict, detail = "HTA raises", expected
            elif detail := _differing(expected, found):
                verdict = faults.get(method, "unexplained")
            else:
                verdict = "equal"
            verdicts[method][verdict] += 1
            if detail:
                differences[f"{folder.name} {method}: {verdict}"] = detail
    (RESULTS / "differences.json").write_text(json.dumps(differences, indent=1))
    for method, counts in verdicts.items():
        summary = "; ".join(f"{count} {verdict}" for verdict, count in counts.most_common())
        yield Row(f"`{method}`", summary, target="none unexplained", met=not counts["unexplained"])


def _results(python: Callable[[], str], package: str, folder: Path, keep: bool = False) -> dict:
    out = RESULTS / f"{folder.name}.{package}.json"
    if not (keep and out.exists()):
        script = Path(__file__).parents[1] / "hta_calls.py"
        output_of(f"{package} on {folder.name}", python(), script, package, folder, out)
    return json.loads(out.read_text())


def _differing(theirs: dict[str, float], ours: dict[str, float]) -> dict[str, tuple[float, float]]:
    pairs = {key: (theirs.get(key, 0), ours.get(key, 0)) for key in sorted({*theirs, *ours})}
    return {k: p for k, p in pairs.items() if not math.isclose(*p, rel_tol=1e-6, abs_tol=0.02)}
