"""One benchmark a module, named as on the command line.

A module here defines `run(bench: Bench) -> Iterator[Row]`. It is found by being in this folder,
so a new case changes no other file.
"""

import importlib
import pkgutil
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.report import Row


def names() -> list[str]:
    return sorted(m.name for m in pkgutil.iter_modules(__path__) if not m.name.startswith("_"))


def run(name: str, bench: Bench) -> Iterator[Row]:
    yield from importlib.import_module(f"{__name__}.{name}").run(bench)
