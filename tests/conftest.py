import json
import logging
import os
import re
import shutil
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from itertools import count

import pytest
from hypothesis import HealthCheck, settings

import tracewh
from tests.folders import ROOT, SHARED
from tests.traces import write_trace

# From there, so that `Warehouse` has bound the real one before any test replaces it.
from tracewh.api.warehouse import Catalog

LACKS_SHARED = "needs the reference traces in ../shared"
# These test figures, and not how a warehouse is kept.
NO_CATALOG = re.compile("tests/(analysis|formats|hta|loading|output|sql)/")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"needs", "shared"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)
        # On one worker, each reference trace is ingested and diagnosed once.
        if "reference" in item.fixturenames and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group("reference"))
    # Long groups go first, or one worker would be at them when the other is done.
    items.sort(key=lambda item: not item.get_closest_marker("xdist_group"))
    for item in items:
        # A file's tests stay on one worker, so that its fixtures are set up once.
        if not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.nodeid.partition("::")[0]))


class _NeverDue(Catalog):
    def is_due(self):
        return False


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Building the catalog is most of a small ingest. `Warehouse.catalog` still builds it."""
    with pytest.MonkeyPatch.context() as patch:
        if NO_CATALOG.match(item.nodeid) and not hasattr(item.module, "in_shell"):
            patch.setattr("tracewh.loading.ingest.Catalog", _NeverDue)
            patch.setattr("tracewh.query.catalog.Catalog", _NeverDue)
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    """In CI, only what a clone cannot install may be missing."""
    if report.skipped and os.environ.get("TRACEWH_NO_SKIPS"):
        if not SHARED.is_dir() and LACKS_SHARED in str(report.longrepr):
            return report
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped here: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """No test touches the user's cache folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("TRACEWH_CACHE", raising=False)
        yield


@pytest.fixture(scope="session")
def needs():
    """Skips a test that lacks a heavy module or a program. Any test that asks for it is slow."""

    def check(*modules, program=None):
        missing = [module for module in modules if not find_spec(module)]
        if program and not shutil.which(program):
            missing.append(f"the program {program}")
        if missing:
            pytest.skip(f"needs {', '.join(missing)}")

    return check


@pytest.fixture(scope="session")
def torch(needs):
    needs("torch")
    return import_module("torch")


@pytest.fixture(scope="module")
def browser(needs):
    needs("playwright", program="chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture(scope="session")
def shared():
    """The folder of reference traces and their answers, which is not part of the project."""
    if not SHARED.is_dir():
        pytest.skip(LACKS_SHARED)
    return SHARED


@pytest.fixture(scope="session")
def examples():
    return ROOT / "examples"


@pytest.fixture
def warehouse(tmp_path):
    """Ingests hand-made entries, a list a rank, as the run `job`."""
    numbers = count()

    def ingest(*ranks, **header):
        folder = tmp_path / f"case{next(numbers)}"
        for rank, entries in enumerate(ranks):
            write_trace(folder / "job" / f"rank{rank}.json", entries, **header)
        return tracewh.ingest(folder / "job", folder / "warehouse")

    return ingest


@pytest.fixture(scope="session")
def ingest_once(tmp_path_factory):
    """Ingests files or folders into a warehouse that the session shares: no test may change it."""

    @cache
    def ingest(*paths):
        logging.disable(logging.WARNING)
        try:
            return tracewh.ingest(paths, tmp_path_factory.mktemp("once") / "warehouse")
        finally:
            logging.disable(logging.NOTSET)

    return ingest


@pytest.fixture(scope="session")
def example(ingest_once, examples):
    """The shared warehouse of some files or folders under examples/."""

    def with_catalog(*paths):
        warehouse = ingest_once(*(examples / path for path in paths))
        assert warehouse.catalog.exists()
        return warehouse

    return with_catalog


@pytest.fixture(scope="session")
def reference(ingest_once, shared):
    """The shared warehouse of a file or folder under ../shared."""
    return lambda path: ingest_once(shared / path)


@pytest.fixture(scope="session")
def truth_of(shared):
    """What PyTorch itself counted while it recorded a folder under ../shared/traces/recorded."""

    def read(folder):
        truth = json.loads((shared / f"traces/recorded/truth/{folder}.json").read_text())
        files = {file.name for file in (shared / "traces/recorded" / folder).glob("*.gz")}
        assert set(truth["files"]) == files != set()
        return truth

    return read
