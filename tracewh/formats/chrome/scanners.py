"""The choice between the compiled scanner and DuckDB's parser, which give the same rows."""

import os
from importlib.util import find_spec

from tracewh.errors import TracewhError

VARIABLE = "TRACEWH_SCANNER"


def in_use() -> str:
    """Return `native` or `duckdb`."""
    is_built = find_spec("tracewh.formats.chrome._scanner") is not None
    usable = ("native", "duckdb") if is_built else ("duckdb",)
    if (asked := os.environ.get(VARIABLE) or usable[0]) not in usable:
        hint = "" if is_built else " The native one was not built: install again with a C compiler."
        raise TracewhError(f"${VARIABLE} must be {' or '.join(usable)}, not {asked!r}.{hint}")
    return asked
