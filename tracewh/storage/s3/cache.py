"""What a process remembers of a store, so that it asks for nothing twice."""

import threading
from collections import OrderedDict
from collections.abc import Hashable

_MOST_BYTES = 256 << 20


class Cache:
    """Bytes go by a key that names a version, so they are never out of date."""

    def __init__(self) -> None:
        # Of each commit: its ETag at the last listing, and the ingest id that an ETag stands for.
        self.listed: dict[Hashable, str] = {}
        self.ingest_ids: dict[tuple[Hashable, str], str] = {}
        # Of each data file that was opened.
        self.sizes: dict[Hashable, int] = {}
        self._bytes: OrderedDict[Hashable, bytes] = OrderedDict()
        self._total = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> bytes | None:
        with self._lock:
            if key in self._bytes:
                self._bytes.move_to_end(key)
            return self._bytes.get(key)

    def keep(self, key: Hashable, data: bytes) -> bytes:
        with self._lock:
            self._total += len(data) - len(self._bytes.get(key, b""))
            self._bytes[key] = data
            while self._total > _MOST_BYTES:
                self._total -= len(self._bytes.popitem(last=False)[1])
        return data
