"""An object that one writer holds and keeps renewing. It stands in for a file lock."""

import random
import threading
import time
from contextlib import suppress
from secrets import token_hex
from typing import Self

from tracewh.errors import StoreError
from tracewh.storage.s3.address import S3Path
from tracewh.storage.s3.client import ABSENT, Client, Conflict

LEASE = ".lease"
RENEW_S = 4.0
# A lease that is not renewed for this long may be taken.
EXPIRY_S = 30.0
# Its holder stops trusting it well before that.
TRUST_S = 10.0


class Lease:
    def __init__(self, client: Client, folder: S3Path) -> None:
        self._client, self._path = client, folder / LEASE
        self._lock, self._released = threading.Lock(), threading.Event()
        self._is_lost = False

    def __enter__(self) -> Self:
        pause = 0.05
        while not self._take():
            time.sleep(pause * random.uniform(0.5, 1))
            pause = min(2 * pause, 1)
        self._renewer = threading.Thread(target=self._keep, daemon=True)
        self._renewer.start()
        return self

    def _take(self) -> bool:
        held = self._client.head(self._path)
        if held and held.age < EXPIRY_S:
            return False
        try:
            self._write(held.etag if held else ABSENT)
        except Conflict:
            return False
        return True

    def _write(self, only_if: str) -> None:
        clocks = time.monotonic(), time.time()
        # New content each time gives a new ETag, so nobody can take a lease just renewed.
        self._etag = self._client.put(self._path, token_hex(16).encode(), only_if)
        self._renewed = clocks

    def _keep(self) -> None:
        while not self._released.wait(RENEW_S):
            with self._lock, suppress(StoreError):
                self._renew()

    def _renew(self) -> None:
        try:
            if not self._is_lost:
                self._write(self._etag)
        except Conflict:
            self._is_lost = True

    def check(self) -> None:
        """Call this before each change."""
        with self._lock:
            # The monotonic clock stands still while a machine sleeps.
            steady, wall = self._renewed
            if max(time.monotonic() - steady, time.time() - wall) >= TRUST_S:
                self._renew()
            if self._is_lost:
                raise StoreError(
                    f"This writer stalled, and another took over {self._path.parent}. "
                    "Each rank is whole or absent; run the same command again."
                )

    def check_exclusive(self) -> None:
        """Some stores accept a condition and ignore it, and there writers would lose ranks."""
        with self._lock:
            for condition in (ABSENT, f'"{token_hex(16)}"'):
                with suppress(Conflict):
                    self._write(condition)
                    raise StoreError(
                        f"The store at {self._client.endpoint} ignores conditional writes, which "
                        "commits need. Upgrade it, or ingest to disk and copy the warehouse there."
                    )

    def __exit__(self, *_: object) -> None:
        self._released.set()
        self._renewer.join()
        # If this fails, the lease expires.
        with suppress(StoreError):
            self.check()
            self._client.delete_if(self._path, self._etag)
