"""Stop a command that outgrows the memory cap, before the system kills it without a word."""

import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path

from tracewh import memory

_EVERY_S = 0.02
# How libraries say that memory, or address space, ran out.
_SIGNS = ("can't start new thread", "failed to map segment", "bad_alloc", "Cannot allocate memory")

outgrown = threading.Event()


def watch_memory() -> None:
    if not (cap := memory.cap()):
        return
    if cap.origin != memory.ULIMIT:
        threading.Thread(target=_watch, args=[cap.size], daemon=True).start()
    elif cap.size < memory.LEAST_BYTES:
        # The system enforces a ulimit itself, and with so little aborts the process as it loads.
        raise memory.exhausted()


def _watch(most_bytes: int) -> None:
    page = os.sysconf("SC_PAGE_SIZE")
    # Only Linux has this file.
    with suppress(OSError):
        while int(Path("/proc/self/statm").read_text().split()[1]) * page <= most_bytes:
            time.sleep(_EVERY_S)
        outgrown.set()
        # As for Ctrl-C, which stops queries and cleans up.
        os.kill(os.getpid(), signal.SIGINT)


def is_out_of_memory(error: BaseException) -> bool:
    if outgrown.is_set() or isinstance(error, MemoryError):
        return True
    return type(error).__name__ == "OutOfMemoryException" or any(s in str(error) for s in _SIGNS)
