"""Real traces against figures from a brute-force reading of their JSON."""

import json

import pytest

from tests.conftest import ROOT
from tests.traces import value

EXPECTED = ROOT.parent / "shared" / "traces" / "expected.json"
TRACES = list(json.loads(EXPECTED.read_text())["traces"]) if EXPECTED.exists() else ["absent"]


@pytest.mark.parametrize("trace", TRACES)
def test_every_figure_is_exact(reference, trace):
    warehouse = reference(f"traces/{trace}")
    expected = json.loads(EXPECTED.read_text())
    figures = expected["traces"][trace]

    assert {name: value(warehouse, expected["queries"][name]) for name in figures} == figures
