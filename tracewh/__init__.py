"""A columnar query engine over a warehouse of profiler traces."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from tracewh.errors import TracewhError

if TYPE_CHECKING:
    from tracewh.api.capture import capture, save_xspace
    from tracewh.api.loading import ingest
    from tracewh.api.profile import profile
    from tracewh.api.warehouse import Warehouse, load_critical_path, open

__version__ = "0.1.0"
__all__ = [
    "TracewhError",
    "Warehouse",
    "capture",
    "ingest",
    "load_critical_path",
    "open",
    "profile",
    "save_xspace",
]
_MODULES = {"ingest": "loading", "profile": "profile"}
_MODULES |= dict.fromkeys(("capture", "save_xspace"), "capture")


def __getattr__(name: str) -> Any:
    # Importing DuckDB takes longer than `tracewh --help` should.
    if name in __all__:
        return getattr(import_module(f"tracewh.api.{_MODULES.get(name, 'warehouse')}"), name)
    raise AttributeError(f"module 'tracewh' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
