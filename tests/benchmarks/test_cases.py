"""The benchmarks do not run in CI, so this at least shows that they still load."""

import importlib
import pkgutil

import benchmarks
from benchmarks import cases


def test_every_module_imports_and_every_case_can_be_run(needs):
    needs("torch")
    names = (module.name for module in pkgutil.walk_packages(benchmarks.__path__, "benchmarks."))
    modules = {name: importlib.import_module(name) for name in names if "__main__" not in name}

    assert all(callable(modules[f"benchmarks.cases.{name}"].run) for name in cases.names())
