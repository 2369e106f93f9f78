"""A columnar query engine over a warehouse of profiler traces."""

from typing import TYPE_CHECKING, Any

from tracewh.errors import TracewhError

if TYPE_CHECKING:
    from tracewh.api import Warehouse, ingest, load_critical_path, open

__version__ = "0.1.0"
__all__ = ["TracewhError", "Warehouse", "ingest", "load_critical_path", "open"]


def __getattr__(name: str) -> Any:
    # Importing DuckDB takes longer than `tracewh --help` should.
    if name in __all__:
        from tracewh import api

        return getattr(api, name)
    raise AttributeError(f"module 'tracewh' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
