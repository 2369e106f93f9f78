"""Give the store that holds a warehouse."""

from pathlib import Path

from tracewh.storage.commits import Ready, Scratch, Store, Writer
from tracewh.storage.disk import Disk
from tracewh.storage.layout import Root

__all__ = ["Ready", "Scratch", "Store", "Writer", "store_of"]


def store_of(root: Root) -> Store:
    """A root is only a name, so it can go to another machine, which makes its own Store of it."""
    if isinstance(root, Path):
        return Disk(root)
    # It imports boto3, which is slow and optional.
    from tracewh.storage.bucket import Bucket

    return Bucket(root)
