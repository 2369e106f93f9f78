"""Keep built-in queries in little memory.

DuckDB would take most of the machine's before it spills to disk, and is no faster for it.
"""

import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import duckdb
import pyarrow as pa

from tracewh.storage import layout
from tracewh.storage.staging import new_id

BYTES_PER_CORE = 650_000_000
_LEAST_CORES = 2
_ABANDONED_AFTER_S = 86_400


def _spill_home() -> Path:
    """Make it, and remove what killed processes have left there."""
    (home := layout.cache_folder() / "spilled").mkdir(0o700, parents=True, exist_ok=True)
    for folder in home.iterdir():
        if time.time() - folder.stat().st_mtime > _ABANDONED_AFTER_S:
            shutil.rmtree(folder, ignore_errors=True)
    return home


class MemoryBound:
    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database, self._holds = database, False
        [(cores, usual_bytes)] = database.execute(
            "SELECT current_setting('threads'), "
            "parse_formatted_bytes(current_setting('memory_limit'))"
        ).fetchall()
        limit = BYTES_PER_CORE * max(cores, _LEAST_CORES)
        if limit < usual_bytes:
            with suppress(OSError):
                database.execute("SET temp_directory = ?", [str(_spill_home() / new_id())])
                database.execute(f"SET memory_limit = '{limit}B'")
                self._holds = True

    def lift(self) -> None:
        if self._holds:
            with self._database.cursor() as cursor:
                cursor.execute("RESET memory_limit")
            self._holds = False

    def within(self, select: Callable[[], pa.Table]) -> pa.Table:
        """Not all work can be spilled, and a disk can be full. It then runs without the bound."""
        if self._holds:
            with suppress(duckdb.OutOfMemoryException, duckdb.IOException):
                return select()
            self.lift()
        return select()
