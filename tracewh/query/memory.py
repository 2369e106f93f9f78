"""Keep queries within the memory cap, and built-in ones in less.

DuckDB would take most of the machine's before it spills to disk, and is no faster for it.
"""

import shutil
import tempfile
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import duckdb

from tracewh import memory

BYTES_PER_CORE = 650_000_000
_LEAST_CORES = 2
# With less, a thread cannot hold what it must to spill a sort or a join.
_LEAST_PER_THREAD = 200_000_000
# DuckDB does not count all that it holds, nor the results.
_COUNTED = 0.6
_Result = TypeVar("_Result")


def hard_limit() -> int | None:
    """Return what DuckDB may count as its own under the cap."""
    cap = memory.cap()
    return max(int((cap.size - memory.OWN_BYTES) * _COUNTED), 50_000_000) if cap else None


class MemoryBound:
    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database = database
        [(threads, usual)] = database.execute(
            "SELECT current_setting('threads'), "
            "parse_formatted_bytes(current_setting('memory_limit'))"
        ).fetchall()
        self._most = min(usual, hard_limit() or usual)
        if (fitting := max(self._most // _LEAST_PER_THREAD, 1)) < threads:
            database.execute(f"SET threads = {fitting}")
        spilled = ""
        with suppress(OSError):
            spilled = tempfile.mkdtemp(prefix="tracewh-spill-")
            weakref.finalize(self, shutil.rmtree, spilled, ignore_errors=True)
        database.execute("SET temp_directory = ?", [spilled])
        limit = BYTES_PER_CORE * max(threads, _LEAST_CORES)
        # Whether the cap leaves less than queries usually take.
        self.is_tight = (hard_limit() or limit) < limit
        self._holds = bool(spilled) and limit < self._most
        database.execute(f"SET memory_limit = '{limit if self._holds else self._most}B'")

    def lift(self) -> None:
        """Leave only the cap."""
        if self._holds:
            with self._database.cursor() as cursor:
                cursor.execute(f"SET memory_limit = '{self._most}B'")
            self._holds = False

    def within(self, select: Callable[[], _Result]) -> _Result:
        """Not all work can be spilled, and a disk can be full. It then runs without the bound."""
        if self._holds:
            with suppress(duckdb.OutOfMemoryException, duckdb.IOException):
                return select()
            self.lift()
        try:
            return select()
        except duckdb.OutOfMemoryException as error:
            raise memory.exhausted() from error
