"""What is known of real jobs, and of synthetic recordings that have their quirks."""

import json
import re

import pytest

from tests.cases import CASES
from tests.cli_support import output
from tests.folders import SHARED
from tests.traces import rows

JOBS_FILE = SHARED / "traces" / "jobs.json"
JOBS = (
    json.loads(JOBS_FILE.read_text())
    if JOBS_FILE.exists()
    else {"absent": {"path": "", "job": [{}]}}
)
RECORDINGS = json.loads((CASES / "recordings/expected.json").read_text())


def holds(warehouse, check):
    if "sql" in check:
        expected = [pytest.approx(tuple(row), abs=check["tolerance"]) for row in check["rows"]]
        assert rows(warehouse, check["sql"]) == expected
    elif "diagnosis" in check:
        agrees(warehouse.analyze().to_dict(), **check["diagnosis"])
    elif "command" in check:
        printed = output(*check["command"], "-w", warehouse.path)
        assert re.search(check.get("says", ""), printed)
        assert not re.search(check.get("never_says", r"(?!)"), printed)
    else:
        path = warehouse.critical_path(**check["path"])
        assert path.doubt is None
        for bound, (low, high) in check.get("pct", {}).items():
            parts = (row for row in path.summary().to_pylist() if re.search(bound, row["bound_by"]))
            assert low <= round(sum(row["pct"] for row in parts), 6) <= high
        for change in check.get("what_if", []):
            gain_ns = path.window_ns - path.what_if(change["scale"]).window_ns
            assert gain_ns == pytest.approx(change["gain_ns"], abs=change["tolerance_ns"])


def agrees(found, has=(), lacks=(), health=(), never_advises="(?!)", **expected):
    fixes = found["fixes"]
    first = fixes[0] if fixes else {"finding": "", "gain_ns": 0}
    found |= {"first": first["finding"], "first_gain_ns": first["gain_ns"]}
    for key, wanted in expected.items():
        if key.endswith("_ns"):
            assert wanted[0] <= found[key] <= wanted[1]
        else:
            assert re.search(wanted, found[key])
    assert set(has) <= {fix["finding"] for fix in fixes}
    assert not set(lacks) & {fix["finding"] for fix in fixes}
    assert set(health) <= {row["problem"] for row in found["health"]}
    assert not any(re.search(never_advises, fix["advice"]) for fix in fixes + found["costs"])
    assert all(0 < fix["gain_ns"] <= fix["cost_ns"] <= found["step_ns"] for fix in fixes)


def checks(cases, *topics):
    return [
        pytest.param(case["path"], check, id=f"{name}-{topic}-{number}")
        for name, case in cases.items()
        for topic in topics
        for number, check in enumerate(case.get(topic, []))
    ]


@pytest.mark.parametrize(("path", "check"), checks(JOBS, "job", "model", "diagnosis"))
def test_a_real_job(reference, path, check):
    holds(reference(f"traces/{path}"), check)


@pytest.mark.slow
@pytest.mark.parametrize(("path", "check"), checks(RECORDINGS, "checks"))
def test_a_recording_with_a_quirk(ingest_once, path, check):
    holds(ingest_once(CASES / "recordings" / path), check)


@pytest.mark.parametrize("path", [case["path"] for case in JOBS.values()])
def test_gaps_sum_to_the_idle_time(reference, path):
    warehouse = reference(f"traces/{path}")

    gaps = rows(
        warehouse, "SELECT rank, device, sum(dur_ns) FROM gpu_gaps GROUP BY ALL ORDER BY ALL"
    )

    idle = "SELECT rank, device, idle_ns FROM temporal_breakdown WHERE idle_ns > 0 ORDER BY ALL"
    assert gaps == rows(warehouse, idle)
