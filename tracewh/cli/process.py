"""Settings for the command line's own process. The benchmark `process_settings` weighs each."""

import atexit
import gc
import os
import sys

_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


class _Without:
    """pyarrow imports pandas and NumPy wherever it finds them, which takes longer than a query."""

    def __init__(self, module: str) -> None:
        self._module = module

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == self._module:
            raise ModuleNotFoundError(f"this command does not need {name}", name=name)


def tune_process() -> None:
    use_one_blas_thread()
    use_one_allocator()
    collect_seldom()
    skip_last_collection()
    do_without_pandas()


def use_one_blas_thread() -> None:
    """Nothing here multiplies matrices, and idle BLAS threads spin."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def use_one_allocator() -> None:
    """With two, each keeps what the other could have reused."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")


def collect_seldom() -> None:
    """Imports make many objects and no garbage."""
    gc.set_threshold(100_000)


def skip_last_collection() -> None:
    atexit.register(gc.freeze)


def do_without_pandas() -> None:
    sys.meta_path.insert(0, _Without("pandas"))


def do_without_numpy() -> None:
    sys.meta_path.insert(0, _Without("numpy"))


def keep_freed_memory() -> None:
    """Stop glibc from handing back each chunk's buffers, only to fault them in for the next."""
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_MMAP_THRESHOLD, 32 << 20)
            mallopt(_M_TRIM_THRESHOLD, 96 << 20)
