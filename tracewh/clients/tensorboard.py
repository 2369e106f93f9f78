"""TensorBoard's layout: `<logdir>/plugins/profile/<session>/<host>.xplane.pb`."""

import re
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tracewh.errors import os_errors
from tracewh.storage import atomic

SESSIONS = "plugins/profile"
XSPACE = "xplane.pb"
_EVENT_SUFFIX = ".profile-empty"


def safe_name(name: str) -> str:
    """Make one visible file name of any text.

    >>> safe_name("host:9012"), safe_name("../a/b")
    ('host_9012', '_._a_b')
    """
    return re.sub(r"^\.|[^A-Za-z0-9_.@+-]", "_", name)[:110] or "_"


def session_name() -> str:
    return time.strftime("%Y_%m_%d_%H_%M_%S")


@contextmanager
def new_session(logdir: Path) -> Iterator[Path]:
    """Claim a folder that no other capture has, and remove it if it stays empty."""
    with os_errors(f"{logdir} cannot be written"):
        (logdir / SESSIONS).mkdir(parents=True, exist_ok=True)
        while True:
            folder = logdir / SESSIONS / session_name()
            try:
                folder.mkdir()
                break
            except FileExistsError:
                time.sleep(0.1)
    try:
        yield folder
    finally:
        with suppress(OSError):
            folder.rmdir()


def file_of(session: Path, host: str, tool: str = XSPACE) -> Path:
    return session / f"{safe_name(host)}.{safe_name(tool)}"


def save(file: Path, data: bytes) -> Path:
    """Write a session's file, which appears whole or not at all."""
    with os_errors(f"{file} cannot be written"):
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic.replacing(file) as stream:
            stream.write(data)
    return file


def add_event_file(logdir: Path) -> None:
    """Older TensorBoards see a run only where there is an event file."""
    name = f"events.out.tfevents.{int(time.time())}.{safe_name(socket.gethostname())}"
    with os_errors(f"{logdir} cannot be written"):
        if not any(logdir.glob(f"*{_EVENT_SUFFIX}")):
            (logdir / f"{name}{_EVENT_SUFFIX}").touch()
