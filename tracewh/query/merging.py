"""Copy a table's many small files into one, once a session has scanned them a few times.

Opening a small file takes far longer than scanning it, and a diagnosis has a hundred scans.
"""

import os
import tempfile
import threading
import weakref
from collections import Counter
from contextlib import suppress
from pathlib import Path

import duckdb

from tracewh.query.tables import literal, no_glob
from tracewh.storage.layout import RankKey
from tracewh.storage.store import Store

LEAST_FILES = 32
# The copy costs about as much as these.
_LEAST_SCANS = 5
_SMALL_BYTES, _MOST_BYTES = 1 << 20, 1 << 29


class Merger:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._scans: Counter[str] = Counter()
        self._instead: dict[str, str] = {}

    def quickest(
        self,
        cursor: duckdb.DuckDBPyConnection,
        select: str,
        snapshot: dict[RankKey, str],
        scans: int,
    ) -> str:
        """Return a query for the rows of `select`, which is about to be scanned so many times."""
        if len(snapshot) < LEAST_FILES:
            return select
        with self._lock:
            self._scans[select] += scans
            if self._scans[select] >= _LEAST_SCANS and select not in self._instead:
                self._instead[select] = select
                size = sum(self._store.event_bytes(snapshot).values())
                if size <= min(_SMALL_BYTES * len(snapshot), _MOST_BYTES):
                    # The files themselves still serve, or will say what is wrong with them.
                    with suppress(OSError, duckdb.Error):
                        self._instead[select] = self._copy(cursor, select)
            return self._instead.get(select, select)

    def _copy(self, cursor: duckdb.DuckDBPyConnection, select: str) -> str:
        handle, path = tempfile.mkstemp(".parquet", "tracewh-")
        os.close(handle)
        weakref.finalize(self, Path(path).unlink, missing_ok=True)
        cursor.execute(f"COPY ({select}) TO {literal(path)} (USE_TMP_FILE false)")
        return f"FROM read_parquet({literal(no_glob(path))}, hive_partitioning = false)"
