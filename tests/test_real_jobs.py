"""What is known of real jobs, in the form of the reference cases."""

import json
import re

import pytest

from tests.cli_support import output
from tests.folders import SHARED
from tests.traces import rows

JOBS = SHARED / "traces" / "jobs.json"
CASES = json.loads(JOBS.read_text()) if JOBS.exists() else {"absent": {"path": "", "job": [{}]}}


def holds(warehouse, check):
    if "sql" in check:
        expected = [pytest.approx(tuple(row), abs=check["tolerance"]) for row in check["rows"]]
        assert rows(warehouse, check["sql"]) == expected
    else:
        printed = output(*check["command"], "-w", warehouse.path)
        assert re.search(check.get("says", ""), printed)
        assert not re.search(check.get("never_says", r"(?!)"), printed)


@pytest.mark.parametrize(
    ("path", "check"),
    [
        pytest.param(case["path"], check, id=f"{name}-{number}")
        for name, case in CASES.items()
        for number, check in enumerate(case.get("job", []))
    ],
)
def test_the_job_is_known(reference, path, check):
    holds(reference(f"traces/{path}"), check)


@pytest.mark.parametrize("path", [case["path"] for case in CASES.values()])
def test_gaps_sum_to_the_idle_time(reference, path):
    warehouse = reference(f"traces/{path}")

    gaps = rows(
        warehouse, "SELECT rank, device, sum(dur_ns) FROM gpu_gaps GROUP BY ALL ORDER BY ALL"
    )

    idle = "SELECT rank, device, idle_ns FROM temporal_breakdown WHERE idle_ns > 0 ORDER BY ALL"
    assert gaps == rows(warehouse, idle)
