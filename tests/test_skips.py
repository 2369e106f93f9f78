"""What CI lets a test skip, tried on a copy of conftest.py in a clone of its own."""

import re
import shutil
import sys

import pytest

from tests.cli_support import run
from tests.folders import ROOT

TESTS = """
def test_plain(): pass
def test_shared(shared): pass
def test_extra(needs): needs("no_such_module")
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("has_shared", "words", "outcomes"),
    [
        (False, [], {"PASSED": ["plain"], "FAILED": ["extra"], "SKIPPED": ["shared"]}),
        (True, [], {"PASSED": ["plain", "shared"], "FAILED": ["extra"]}),
        (True, ["-m", "not slow"], {"PASSED": ["plain"]}),
    ],
    ids=["lone clone", "beside shared", "quick"],
)
def test_only_the_lack_of_shared_excuses_a_skip(tmp_path, has_shared, words, outcomes):
    clone = tmp_path / "clone"
    (clone / "tests").mkdir(parents=True)
    for file in ["pyproject.toml", *(f"tests/{file.name}" for file in ROOT.glob("tests/*.py"))]:
        shutil.copy(ROOT / file, clone / file)
    (clone / "tests/test_it.py").write_text(TESTS)
    if has_shared:
        (tmp_path / "shared").mkdir()
    command = [sys.executable, "-m", "pytest", "-v", "tests/test_it.py", *words]

    printed = run(*command, cwd=clone, TRACEWH_NO_SKIPS="1").stdout

    found = {}
    for name, outcome in re.findall(r"^tests/test_it\.py::test_(\w+) (\w+)", printed, re.MULTILINE):
        found.setdefault(outcome, []).append(name)
    assert found == outcomes
