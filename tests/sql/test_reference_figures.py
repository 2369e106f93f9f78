"""Real traces against figures from a brute-force reading of their JSON."""

import json

import pytest

from tests.folders import SHARED
from tests.traces import value

EXPECTED = SHARED / "traces" / "expected.json"
TRACES = list(json.loads(EXPECTED.read_text())["traces"]) if EXPECTED.exists() else ["absent"]


@pytest.mark.parametrize("trace", TRACES)
def test_every_figure_is_exact(reference, trace):
    warehouse = reference(f"traces/{trace}")
    expected = json.loads(EXPECTED.read_text())
    figures = expected["traces"][trace]

    assert figures
    assert {name: value(warehouse, expected["queries"][name]) for name in figures} == figures
