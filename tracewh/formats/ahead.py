"""Prepare an iterator's next item on another thread."""

from collections.abc import Generator, Iterator
from concurrent.futures import Executor, wait
from typing import TypeVar

Item = TypeVar("Item")


def one_ahead(items: Iterator[Item], helper: Executor) -> Generator[Item, None, None]:
    item = next(items, None)
    while item is not None:
        following = helper.submit(next, items, None)
        try:
            yield item
        except GeneratorExit:
            # The caller goes on to close what the items come from.
            wait([following])
            raise
        # If the helper is still busy with other work, waiting for it would be slower.
        item = next(items, None) if following.cancel() else following.result()
