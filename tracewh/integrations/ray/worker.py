"""What a Ray worker does: check that it sees what the driver sees, then run the local code."""

import hashlib
import pickle
import socket
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tracewh import __version__
from tracewh.errors import BadTrace, Denied, TracewhError
from tracewh.formats import READER_VERSION
from tracewh.loading.choices import Choices
from tracewh.loading.discovery import Source
from tracewh.query.library import Library
from tracewh.storage.commits import write_errors
from tracewh.storage.layout import Root
from tracewh.storage.s3.address import S3Path
from tracewh.storage.schema import TABLES
from tracewh.storage.store import store_of

if TYPE_CHECKING:
    from tracewh.loading.stage import Staged
    from tracewh.query.materialize.tasks import Result, Task

# A file's size, and its time or ETag: what every machine that sees it agrees on. None if absent.
Version = tuple[int, str] | None


class Unseen(NamedTuple):
    """The result of staging a file that is not, on the worker, what it is on the driver."""

    host: str
    what: str


@cache
def build_id() -> str:
    """Name this tracewh. Two checkouts of one version may still differ in what they write."""
    texts = [str(READER_VERSION), *(f"{n} {t.columns}" for n, t in TABLES.items())]
    texts += sorted(file.text for file in Library().definitions.values())
    digest = hashlib.sha256("\0".join(texts).encode()).hexdigest()
    return f"{__version__} ({digest[:8]})"


def run(payload: bytes) -> tuple[str, bytes]:
    """Return the rest of a sentence on what is wrong with this worker, or else the result."""
    function, args, outbox, cores = pickle.loads(payload)
    import pyarrow as pa

    before = pa.cpu_count()
    pa.set_cpu_count(cores)
    try:
        # The driver made the outbox under a random name, so no other disk or store has it.
        if not store_of(outbox).has_folder(""):
            return (
                f"cannot see the warehouse {outbox.parent}. Put it where every node sees it: "
                "on a shared file system, or at s3:// in one store."
            ), b""
        with write_errors(outbox.parent):
            return "", pickle.dumps(function(*args, cores))
    except TracewhError as error:
        return f"failed. {error}", b""
    finally:
        pa.set_cpu_count(before)


def version_now(source: Source) -> Version:
    if isinstance(source.path, S3Path):
        entry = source.path.client.head(source.path)
        return (entry.size, entry.etag.strip('"')) if entry else None
    try:
        stat = source.path.stat()
    except OSError:
        return None
    # Mounts differ in how finely they give a time.
    return stat.st_size, str(int(stat.st_mtime))


def version_found(source: Source) -> Version:
    """As `version_now`, but an object's listing saves a request."""
    if isinstance(source.path, Path):
        return version_now(source)
    return source.listed[0], source.listed[1].strip('"')


def stage(
    source: Source, version: Version, outbox: Root, choices: Choices, cores: int
) -> "list[Staged] | BadTrace | Unseen":
    from tracewh.loading.stage import stage_alone

    try:
        seen = version_now(source)
    except Denied:
        # Reading it will say why.
        seen = version
    if seen != version:
        return Unseen(socket.gethostname(), "has another file at" if seen else "cannot see")
    return stage_alone(source, choices, outbox, cores)


def compute(function: Callable[..., "Result"], task: "Task", cores: int) -> "Result":
    if isinstance(task.root, S3Path):
        # A worker outlives its tasks, and what an earlier one listed may have been replaced.
        task.root.client.cache.listed.clear()
    return function(task, cores)
