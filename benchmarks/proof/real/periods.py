"""A recording's step times, read without tracewh."""

import json
from itertools import pairwise
from pathlib import Path


def periods_ns(trace: Path) -> list[float]:
    """From each ProfilerStep's start to the next one's, and for the last to its end."""
    marks = sorted(
        (event["ts"], event["dur"])
        for event in json.loads(trace.read_text())["traceEvents"]
        if event.get("cat") == "user_annotation" and event["name"].startswith("ProfilerStep#")
    )
    bounds = [start for start, _ in marks] + [sum(marks[-1])]
    return [1_000 * (end - start) for start, end in pairwise(bounds)]
