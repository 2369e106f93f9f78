"""Capture from the profiler servers of JAX and TensorFlow."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from tracewh.clients import rpc, tensorboard
from tracewh.clients.messages import MESSAGES
from tracewh.errors import TracewhError

PAUSE_S = 1.0
_TERMINATE_S = 5.0
# How long an interrupted capture waits for what the servers have recorded so far.
_LAST_DATA_S = 15.0
_EMPTY = rpc.Failure("recorded nothing: the job may be idle, or the duration too short", True)

Say = Callable[[str], None]


@dataclass(frozen=True)
class Options:
    duration_ms: int
    delay_ms: int
    attempts: int
    host_tracer_level: int
    device_tracer_level: int
    python_tracer_level: int
    use_proxy: bool

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self) if field.type is int):
            value, least = getattr(self, name), int(name in ("duration_ms", "attempts"))
            if not isinstance(value, int) or not least <= value < 2**31:
                raise TracewhError(f"{name} must be a whole number from {least}, not {value!r}.")

    @property
    def timeout_s(self) -> float:
        return _timeout_s(self.duration_ms) + self.delay_ms / 1000


class Captured(NamedTuple):
    session: str
    # The traces to ingest, by host.
    files: dict[str, Path]
    # Why a host has no trace here. Each continues a sentence that starts with the host.
    errors: dict[str, str]


def capture(hosts: Sequence[str], logdir: str, options: Options, tpu: bool, say: Say) -> Captured:
    """Profile all hosts at once, and save their traces in a new session under `logdir`."""
    hosts = list(dict.fromkeys(map(rpc.address, hosts)))
    rpc.library()
    if "://" in logdir:
        if not tpu:
            raise TracewhError(f"{logdir} is not a local folder, which --logdir must be.")
        root = f"{logdir.rstrip('/')}/{tensorboard.SESSIONS}"
        return _Capture(root, tensorboard.session_name(), None, options, say).run(hosts, tpu)
    path = Path(logdir).expanduser()
    with tensorboard.new_session(path) as folder:
        try:
            root = os.path.abspath(folder.parent)
            return _Capture(root, folder.name, folder, options, say).run(hosts, tpu)
        finally:
            if any(folder.glob("*")):
                tensorboard.add_event_file(path)


def monitor(host: str, duration_ms: int, level: int, timestamp: bool, use_proxy: bool) -> str:
    """Return the server's own summary of the next `duration_ms`."""
    host = rpc.address(host)
    request = MESSAGES["MonitorRequest"](
        duration_ms=duration_ms, monitoring_level=level, timestamp=timestamp
    )
    with closing(rpc.Call(host, "Monitor", request, _timeout_s(duration_ms), use_proxy)) as call:
        reply = call.reply()
    if isinstance(reply, rpc.Failure):
        raise TracewhError(f"{host} {reply.problem}.")
    return _text(reply.data)


class _Capture:
    """One session, whose id lasts through all its attempts."""

    def __init__(
        self, root: str, session: str, folder: Path | None, options: Options, say: Say
    ) -> None:
        self.root, self.session, self.folder = root, session, folder
        self.options, self.say = options, say
        self.files: dict[str, Path] = {}
        self.failures: dict[str, rpc.Failure] = {}
        self.has_data = False

    def run(self, hosts: list[str], tpu: bool) -> Captured:
        waiting, attempts = hosts[:1] if tpu else hosts, self.options.attempts
        for attempt in range(1, attempts + 1):
            self._attempt(waiting, hosts if tpu else None)
            waiting = [h for h in waiting if h in self.failures and self.failures[h].may_pass]
            # A trace from a later attempt would not show the same moment as those in hand.
            if self.has_data or not waiting or attempt == attempts:
                break
            for host in waiting:
                problem = self.failures.pop(host).problem
                self.say(f"{host} {problem}. Trying again ({attempt + 1} of {attempts}).")
            time.sleep(PAUSE_S)
        errors = {host: self.failures[host].problem for host in hosts if host in self.failures}
        return Captured(self.session, self.files, errors)

    def _attempt(self, hosts: list[str], tpu_workers: list[str] | None) -> None:
        start_ns = time.time_ns() + self.options.delay_ms * 10**6
        calls: dict[str, rpc.Call] = {}

        def receive(host: str, timeout_s: float | None = None) -> None:
            reply = calls[host].reply(timeout_s)
            if isinstance(reply, rpc.Failure):
                self.failures[host] = reply
            elif tpu_workers:
                self._keep_tpu(host, reply)
            else:
                self._keep(host, reply)
            calls.pop(host).close()

        with ExitStack() as stack:
            try:
                for host in hosts:
                    method, request = self._request(host, start_ns, tpu_workers)
                    calls[host] = self._call(stack, host, method, request, self.options.timeout_s)
                for host in hosts:
                    receive(host)
            except KeyboardInterrupt:
                # Sent to a host that has finished, it would cut short a later capture instead.
                if running := [host for host, call in calls.items() if not call.is_done()]:
                    self._terminate(stack, tpu_workers or running)
                end = time.monotonic() + _LAST_DATA_S
                for host in list(calls):
                    receive(host, max(end - time.monotonic(), 0))
                if self.files:
                    self.say(f"What was recorded is in {self.folder}, and was not ingested.")
                raise

    def _call(
        self, stack: ExitStack, host: str, method: str, request: Any, timeout_s: float
    ) -> rpc.Call:
        call = rpc.Call(host, method, request, timeout_s, self.options.use_proxy)
        return stack.enter_context(closing(call))

    def _terminate(self, stack: ExitStack, hosts: list[str]) -> None:
        request = MESSAGES["TerminateRequest"](session_id=self.session)
        calls = {h: self._call(stack, h, "Terminate", request, _TERMINATE_S) for h in hosts}
        self.say("Ending the remote session.")
        for host, call in calls.items():
            if isinstance(reply := call.reply(), rpc.Failure):
                self.say(f"{host} may still be profiling: it {reply.problem}.")

    def _request(self, host: str, start_ns: int, tpu_workers: list[str] | None) -> tuple[str, Any]:
        options = self.options
        where = {"repository_root": self.root, "session_id": self.session}
        request = MESSAGES["ProfileRequest"](
            duration_ms=options.duration_ms,
            max_events=1_000_000,
            tools=[tensorboard.XSPACE],
            host_name=host,
            emit_xspace=not tpu_workers,
            opts={
                "version": 1,
                "include_dataset_ops": True,
                "enable_hlo_proto": True,
                "host_tracer_level": options.host_tracer_level,
                "device_tracer_level": options.device_tracer_level,
                "python_tracer_level": options.python_tracer_level,
                "start_timestamp_ns": start_ns,
                "duration_ms": options.duration_ms,
            },
            **where,
        )
        if not tpu_workers:
            return "Profile", request
        message = MESSAGES["NewSessionRequest"]
        return "NewSession", message(request=request, hosts=tpu_workers, **where)

    def _keep(self, host: str, reply: Any) -> None:
        assert self.folder is not None
        if reply.empty_trace:
            self.failures[host] = _EMPTY
            return
        self.has_data = True
        for tool in reply.tool_data:
            tensorboard.save(tensorboard.file_of(self.folder, host, _text(tool.name)), tool.data)
        file = tensorboard.file_of(self.folder, host)
        if xspace := reply.xspace:
            tensorboard.save(file, xspace)
        # An older server writes the file itself, which is here only if the folder is shared.
        if file.exists():
            self.files[host] = file
        else:
            self._left_remote(host)

    def _keep_tpu(self, host: str, reply: Any) -> None:
        if reply.error_message:
            self.failures[host] = rpc.Failure(f"failed ({_text(reply.error_message)})")
        elif reply.empty_trace:
            self.failures[host] = _EMPTY
        else:
            self.has_data = True
            found = sorted(self.folder.glob(f"*.{tensorboard.XSPACE}")) if self.folder else []
            self.files |= {file.name.removesuffix(f".{tensorboard.XSPACE}"): file for file in found}
            if not found:
                self._left_remote(host)

    def _left_remote(self, host: str) -> None:
        self.failures[host] = rpc.Failure(
            f"kept its trace on its own side, in {self.root}/{self.session}. "
            "Copy that folder here and run `tracewh ingest` on it"
        )


def _timeout_s(duration_ms: int) -> float:
    return max(60, 2 * duration_ms / 1000)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
