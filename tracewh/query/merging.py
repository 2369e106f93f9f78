"""Copy a table's many small files into one, once a session has scanned them a few times.

Opening a small file takes far longer than scanning it, and a diagnosis has a hundred scans.
"""

import tempfile
import threading
import weakref
from collections import Counter
from contextlib import suppress

import duckdb

from tracewh.storage.layout import RankKey
from tracewh.storage.store import Store

LEAST_FILES = 32
# The copy costs about as much as these.
_LEAST_SCANS = 5
_SMALL_BYTES, _MOST_BYTES = 1 << 20, 1 << 29


class Merger:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._scans: Counter[tuple[str, ...]] = Counter()
        self._instead: dict[tuple[str, ...], str] = {}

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
        # A commit keeps its path when it is replaced.
        key = select, *snapshot.values()
        with self._lock:
            self._scans[key] += scans
            if self._scans[key] >= _LEAST_SCANS and key not in self._instead:
                self._instead[key] = select
                size = sum(self._store.event_bytes(snapshot).values())
                if size <= min(_SMALL_BYTES * len(snapshot), _MOST_BYTES):
                    # The files themselves still serve, or will say what is wrong with them.
                    with suppress(OSError, duckdb.Error):
                        self._instead[key] = self._copy(cursor, select)
            return self._instead.get(key, select)

    def _copy(self, cursor: duckdb.DuckDBPyConnection, select: str) -> str:
        # It has no name, so it goes with the process, however that ends.
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        path = f"'/dev/fd/{file.fileno()}'"
        cursor.execute(f"COPY ({select}) TO {path} (FORMAT parquet, USE_TMP_FILE false)")
        cursor.execute(f"DESCRIBE FROM read_parquet({path})")
        return f"FROM read_parquet({path})"
