"""Find a Ray cluster or start one, quietly, and fail in seconds where Ray would take minutes.

A Ray that the caller initialised is left as it is.
"""

import logging
import os
import secrets
import signal
import socket
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from tracewh.errors import TracewhError, missing_extra
from tracewh.integrations.ray import internals

LOCAL = "local"
_TIMEOUT_S = 4
# Only small results pass through it, and by default it takes a third of the memory.
_OBJECT_STORE_BYTES = 256 << 20


def import_ray() -> Any:
    try:
        import ray
    except ModuleNotFoundError as error:
        raise missing_extra("--ray", error.name, "ray") from error
    return ray


def find(given: str | None) -> str:
    """Return the address of a cluster that takes connections, or LOCAL to start one."""
    address = (os.environ.get("RAY_ADDRESS") or None) if given in (None, "auto") else given
    if address in (None, "auto"):
        # `ray start` leaves this behind, also when the cluster has since crashed.
        last = internals.get("utils.read_ray_address")()
        if last and not _why_silent(last):
            return str(last)
        if "auto" in (given, address):
            raise TracewhError("No Ray cluster runs on this machine. Give --ray HOST:PORT.")
        return LOCAL
    assert address is not None
    if address != LOCAL and (cause := _why_silent(address)):
        where = address if address == given else f"{address} ($RAY_ADDRESS)"
        raise TracewhError(
            f"The Ray cluster at {where} does not answer: {cause}. "
            "Check the address, and that the cluster is running."
        )
    return address


def _host_and_port(address: str) -> tuple[str, int]:
    with suppress(ValueError):
        url = urlsplit(address if "://" in address else f"//{address}")
        if url.scheme in ("", "ray") and url.hostname and url.port and not url.path:
            return url.hostname, url.port
    raise TracewhError(f"{address!r} is no Ray address. Give HOST:PORT, or ray://HOST:PORT.")


def _why_silent(address: str) -> str | None:
    """Return why nothing answers there, or None if something does."""
    try:
        socket.create_connection(_host_and_port(address), _TIMEOUT_S).close()
    except (OSError, UnicodeError) as error:
        return str(getattr(error, "strerror", None) or error)
    return None


@contextmanager
def connected(address: str, local_cores: int) -> Iterator[None]:
    ray = import_ray()
    with ExitStack() as stack:
        # Ray prints what happens on the cluster, such as a task's retry, to stdout.
        stack.enter_context(internals.replaced("worker.print_to_stdstream", internals.nothing))
        log = logging.getLogger("ray")
        stack.callback(log.setLevel, log.level)
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM) or 0)
        stack.callback(ray.shutdown)
        settings = _start(local_cores) if address == LOCAL else _join(address)
        with settings as options, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            try:
                ray.init(address, logging_level=logging.CRITICAL, log_to_driver=False, **options)
            except Exception as error:
                doing = "start Ray" if address == LOCAL else f"join the Ray cluster at {address}"
                raise TracewhError(f"Cannot {doing}: {one_line(error)}.") from error
        yield


@contextmanager
def _start(cores: int) -> Iterator[dict[str, Any]]:
    # Ray would leave a new token in the user's home, and say so. It keeps one for a process.
    has_token = os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH")
    if not has_token and not os.path.exists(os.path.expanduser("~/.ray/auth_token")):
        os.environ["RAY_AUTH_TOKEN"] = secrets.token_hex(32)
    with internals.private_head():
        yield {
            "num_cpus": cores,
            "num_gpus": 0,
            # On finding a TPU, Ray would ask the metadata server about it.
            "resources": {"TPU": 0},
            "include_dashboard": False,
            "object_store_memory": _OBJECT_STORE_BYTES,
        }


@contextmanager
def _join(address: str) -> Iterator[dict[str, Any]]:
    if "://" in address:
        yield {}
        return
    host, port = _host_and_port(address)
    _check_is_ray(address, host, port)
    if not internals.get("services.find_node_ids")():
        raise TracewhError(
            f"This machine is no node of the Ray cluster at {address}. Run tracewh on one, "
            f"or join first with: ray start --address {address} --num-cpus 0"
        )
    with ExitStack() as stack:
        stack.enter_context(internals.replaced("ray_constants.NUM_REDIS_GET_RETRIES", 2))
        if host in ("127.0.0.1", "localhost", "::1"):
            # Ray would swap it for the machine's outside address.
            stack.enter_context(internals.replaced("ray_constants.ENABLE_RAY_CLUSTER", False))
        # Until it has joined, Ray's core has no log file, and reports a refusal on the terminal.
        stack.enter_context(_without_stderr())
        yield {}


@contextmanager
def _without_stderr() -> Iterator[None]:
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as saved:
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(saved.fileno(), 2)


def _check_is_ray(address: str, host: str, port: int) -> None:
    """Ray's head speaks HTTP/2, which the dashboard, at the port that people know, does not."""
    settings_frame = b"\0\0\0\x04\0\0\0\0\0"
    with suppress(OSError), socket.create_connection((host, port), _TIMEOUT_S) as peer:
        peer.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + settings_frame)
        if os.environ.get("RAY_USE_TLS", "0") != "0" or peer.recv(9)[3:4] == b"\x04":
            return
    raise TracewhError(
        f"{address} does not answer as a Ray cluster does. "
        "Give the address that `ray start --head` printed, usually with port 6379."
    )


def one_line(error: BaseException) -> str:
    """Return the first two sentences, in which Ray gives the cause and the remedy."""
    sentences = " ".join(str(error).split()).split(". ")
    return ". ".join(sentences[:2])[:400].rstrip(".") or type(error).__name__
