"""Stage many small files in processes. Their time goes to Python, where threads must take turns."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from tracewh.errors import BadTrace, TracewhError
from tracewh.loading.choices import Choices
from tracewh.loading.discovery import Source
from tracewh.loading.stage import Staged, stage_alone
from tracewh.storage.layout import Root

# A process takes as long to start as a dozen small files take to load.
LEAST_FILES = 64
_SMALL_BYTES = 16 << 20
_CONTEXT = multiprocessing.get_context("spawn")


def are_worth_it(sizes: Mapping[Source, int], root: Root, cores: int) -> bool:
    is_local = all(isinstance(path, Path) for path in (root, *(source.path for source in sizes)))
    if not is_local or cores < 2 or len(sizes) < LEAST_FILES or max(sizes.values()) > _SMALL_BYTES:
        return False
    try:
        _CONTEXT.Lock()
    except (OSError, ImportError):
        # Some containers have no semaphores, which a pool needs.
        return False
    return True


def stage(
    count: int, prepare: Callable[[], None], files: Mapping[Source, Choices], outbox: Root
) -> Generator[tuple[Source, list[Staged] | BadTrace], None, None]:
    pool = ProcessPoolExecutor(count, _CONTEXT, _start, (prepare,))
    try:
        # A process inherits this, so Ctrl-C cannot reach it even while it starts.
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            tasks = [pool.submit(stage_alone, s, files[s], outbox, 1) for s in files]
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        yield from zip(files, (task.result() for task in tasks), strict=True)
    except BrokenProcessPool as error:
        raise TracewhError(
            "A process that read the files was killed. If that was for memory, lower --jobs."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)


def _start(prepare: Callable[[], None]) -> None:
    prepare()
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)
