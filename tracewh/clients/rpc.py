"""Call a profiler server over gRPC, and say what its failures mean."""

import re
from typing import Any, NamedTuple

from tracewh.errors import TracewhError, missing_extra

_ADDRESS = re.compile(r"(?:grpc://)?((?:[\w.-]+|\[[0-9a-f:.]+\]):(\d{1,5}))", re.ASCII | re.I)
_BUSY = "Another profiling session active"


class Failure(NamedTuple):
    problem: str
    may_pass: bool = False


def library() -> Any:
    try:
        import grpc
    except ImportError as error:
        raise missing_extra("Talking to a profiler server", "grpcio", "capture") from error
    return grpc


def address(given: str) -> str:
    """Check a server's address.

    >>> address("grpc://host:8466"), address("[::1]:9012")
    ('host:8466', '[::1]:9012')
    """
    match = _ADDRESS.fullmatch(given)
    if not match or not 0 < int(match[2]) < 65536:
        raise TracewhError(f"{given!r} is not an address. Give HOST:PORT, such as localhost:9012.")
    return match[1]


class Call:
    """A call in flight, on a connection of its own."""

    def __init__(
        self, host: str, method: str, request: Any, timeout_s: float, use_proxy: bool
    ) -> None:
        self._method, self._timeout_s = method, timeout_s
        options = {
            "grpc.max_receive_message_length": -1,
            "grpc.enable_http_proxy": int(use_proxy),
            # A shared connection would fail the next attempt untried, while it backs off.
            "grpc.use_local_subchannel_pool": 1,
            # This is also how long a host that drops packets may take to connect.
            "grpc.min_reconnect_backoff_ms": 5000,
        }
        # Without the scheme, a host named `unix` would be taken for one.
        self._channel = library().insecure_channel(f"dns:///{host}", list(options.items()))
        service = "ProfileAnalysis" if method == "NewSession" else "ProfilerService"
        stub = self._channel.unary_unary(f"/tensorflow.{service}/{method}")
        self._future = stub.future(request.SerializeToString(), timeout=timeout_s)

    def is_done(self) -> bool:
        return bool(self._future.done())

    def close(self) -> None:
        self._channel.close()

    def reply(self, timeout_s: float | None = None) -> Any:
        """Wait for the response, or for a Failure."""
        from google.protobuf.message import DecodeError

        from tracewh.clients.messages import MESSAGES

        grpc = library()
        try:
            return MESSAGES[f"{self._method}Response"].FromString(self._future.result(timeout_s))
        except grpc.RpcError as error:
            return self._failure(error.code().name, error.details() or "")
        except grpc.FutureTimeoutError:
            return Failure("did not answer in time")
        except DecodeError:
            return Failure("sent a reply that is not a profiler's")

    def _failure(self, code: str, details: str) -> Failure:
        if code == "UNAVAILABLE":
            # gRPC puts the cause last, after the story of its attempts.
            return Failure(f"is unavailable ({details.rpartition(': ')[2] or code})", True)
        if code == "ALREADY_EXISTS" or (code == "INTERNAL" and _BUSY in details):
            return Failure("is busy with another profiling session", True)
        if code == "UNKNOWN" and details == "Stream removed":
            return Failure("dropped the connection", True)
        if code == "DEADLINE_EXCEEDED":
            return Failure(f"did not answer in {self._timeout_s:.0f} s")
        if code == "UNIMPLEMENTED":
            return Failure(f"does not offer the {self._method} call (UNIMPLEMENTED)")
        return Failure(f"failed ({code}: {' '.join(details.split())})")
