"""The public functions that capture from running jobs."""

import os
import socket
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tracewh.clients import tensorboard
from tracewh.errors import TracewhError, log
from tracewh.storage.s3 import address

if TYPE_CHECKING:
    from tracewh.api.warehouse import Warehouse
    from tracewh.storage.layout import Place, StrPath


def capture(
    hosts: str | Iterable[str],
    warehouse: "Place" = "warehouse",
    *,
    duration_ms: int = 2000,
    delay_ms: int = 0,
    attempts: int = 3,
    host_tracer_level: int = 2,
    device_tracer_level: int = 1,
    python_tracer_level: int = 0,
    logdir: "StrPath" = "profiles",
    run: str | None = None,
    tpu: bool = False,
    use_proxy: bool = False,
) -> "Warehouse":
    """Profile JAX or TensorFlow jobs at `HOST:PORT` addresses, and ingest them as one run.

    The traces are kept under `logdir`, and the run is named after the time unless `run` is given.
    If a host fails, the others are still ingested before TracewhError is raised.
    """
    from tracewh.api.loading import ingest
    from tracewh.clients import profiler_service

    levels = host_tracer_level, device_tracer_level, python_tracer_level
    options = profiler_service.Options(duration_ms, delay_ms, attempts, *levels, use_proxy)
    session, files, errors = profiler_service.capture(
        host_list(hosts), os.fspath(logdir), options, tpu, lambda line: log.warning("%s", line)
    )
    run = session if run is None else run
    problems = [f"{host} {problem}." for host, problem in errors.items()]
    if files:
        try:
            opened = ingest(files.values(), warehouse, run=run)
        except TracewhError as error:
            problems += [str(error), f"The traces are in {next(iter(files.values())).parent}."]
        else:
            if not problems:
                return opened
            problems.append(f"The other hosts were ingested as the run {run}.")
    raise TracewhError("\n".join(problems))


def save_xspace(
    xspace: Any, logdir: "StrPath", host: str | None = None, session: str | None = None
) -> Path:
    """Save an XSpace, as bytes or a protobuf message, in TensorBoard's layout. Return the file.

    `host` defaults to this machine, and `session` to a new one named after the time.
    """
    data = xspace.SerializeToString() if hasattr(xspace, "SerializeToString") else xspace
    if not isinstance(data, bytes | bytearray | memoryview):
        raise TracewhError(f"Give an XSpace as bytes or a message, not {type(xspace).__name__}.")
    root, host = address.local(logdir), host or socket.gethostname()
    if session is None:
        with tensorboard.new_session(root) as folder:
            file = tensorboard.save(tensorboard.file_of(folder, host), bytes(data))
    else:
        folder = root / tensorboard.SESSIONS / tensorboard.safe_name(session)
        file = tensorboard.save(tensorboard.file_of(folder, host), bytes(data))
    tensorboard.add_event_file(root)
    return file


def host_list(hosts: str | Iterable[str]) -> list[str]:
    """Also split at commas, which is how TensorFlow's client takes several hosts.

    >>> host_list(["a:1, b:2", "c:3"])
    ['a:1', 'b:2', 'c:3']
    """
    words = ",".join([hosts] if isinstance(hosts, str) else map(str, hosts)).split(",")
    if listed := [word.strip() for word in words if word.strip()]:
        return listed
    raise TracewhError("Give at least one HOST:PORT.")
