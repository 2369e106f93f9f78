"""Threads that help the files being read, as long as there are cores to spare."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any


class Workers(ThreadPoolExecutor):
    """While each core has a file of its own, a task runs where it was submitted.

    Handing it over would then only move its data to another core's cache, and contend for the GIL.
    """

    def __init__(self, cores: int) -> None:
        super().__init__(cores)
        self._cores = cores
        self._files: list[None] = []

    @contextmanager
    def for_a_file(self) -> Iterator[None]:
        self._files.append(None)
        try:
            yield
        finally:
            self._files.pop()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if len(self._files) < self._cores:
            return super().submit(fn, *args, **kwargs)
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future
