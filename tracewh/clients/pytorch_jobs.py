"""Have running PyTorch jobs record a trace, through vLLM, SGLang or dynolog."""

import contextlib
import http.client
import json
import socket
import struct
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from tracewh.clients.trace_folder import Arrivals, Stray, TraceFolder
from tracewh.errors import TracewhError, os_errors

_PORTS = {"vllm": 8000, "sglang": 30000, "dynolog": 1778}
_CONNECT_S = 5.0
_START_S = 60.0
_INTERRUPT_S = 10.0
_REPLY_BYTES = 1 << 20
_NETWORK_ERRORS = (OSError, http.client.HTTPException)
# Where Kineto writes if it refuses the path that it was given.
_INSTEAD = Path("/tmp")
_WHERE = {
    "vllm": "--trace-dir must be the server's torch_profiler_dir, as mounted on this machine.",
    "sglang": "The server must be able to write to --trace-dir, under the same path.",
    "dynolog": (
        "The job must be able to write to --trace-dir, under the same path. A current PyTorch "
        "writes only under /tmp/, or under KINETO_ONDEMAND_TRACE_DIR if the job has that set; "
        f"otherwise the trace is {_INSTEAD}/libkineto_activities_<pid>.json on the job's machine."
    ),
}


@dataclass
class _Host:
    label: str
    name: str
    port: int
    is_tls: bool
    is_started: bool = False
    error: str | None = None
    # The files that it will write, where the protocol tells.
    files: list[str] = field(default_factory=list)
    done: threading.Event = field(default_factory=threading.Event)


def capture(
    via: str,
    hosts: Iterable[str],
    trace_dir: Path,
    *,
    duration_ms: int,
    delay_ms: int = 0,
    timeout_s: float = 600,
) -> tuple[list[Path], dict[str, str]]:
    """Record on all hosts at once. Return the new, whole traces, and what went wrong by host.

    A fault that cannot be laid to one host, such as a missing rank, is under the folder's path.
    `timeout_s` bounds the wait for the files, from the end of the recording.
    """
    if not timeout_s > 0:
        raise TracewhError("--timeout must be above 0.")
    targets = list({(h.name, h.port): h for h in (_parse(text, via) for text in hosts)}.values())
    # Kineto refuses a path with `..` in it.
    path = trace_dir.resolve() if ".." in trace_dir.parts else trace_dir.absolute()
    time.sleep(delay_ms / 1000)
    prefix = f"tracewh_{uuid.uuid4().hex[:8]}"
    pattern = rf"{prefix}_.*\.json" if via == "dynolog" else r".*\.trace\.json(\.gz)?"
    folder = TraceFolder(path, pattern)
    if via == "dynolog":
        with os_errors(f"{path} cannot be made", "Choose another."):
            path.mkdir(parents=True, exist_ok=True)
    asked_ns = time.time_ns()
    interrupted = threading.Event()
    deadlines = [0.0]

    def record(number: int, host: _Host) -> None:
        try:
            if via == "dynolog":
                _trigger(host, path / f"{prefix}_host{number:04}.json", duration_ms, timeout_s)
            else:
                _start(host, via, path, timeout_s)
            host.is_started = True
            interrupted.wait(duration_ms / 1000)
            deadlines.append(time.monotonic() + timeout_s)
            if via != "dynolog":
                _stop(host, timeout_s)
        except TracewhError as error:
            host.error = str(error)
        finally:
            host.done.set()

    try:
        for item in enumerate(targets):
            threading.Thread(target=record, args=item, daemon=True).start()
        for host in targets:
            host.done.wait()
    except BaseException:
        # A profiler that is left on slows the job and fills its memory.
        interrupted.set()
        end = time.monotonic() + _INTERRUPT_S
        for host in targets:
            host.done.wait(max(end - time.monotonic(), 0))
        raise

    errors = {host.label: host.error for host in targets if host.error}
    started = [host for host in targets if host.is_started]
    if not started:
        raise TracewhError(_failure("No host started to record.", errors))
    names = [name for host in started for name in host.files]
    folder.strays = _strays(names, asked_ns)
    # Where a host is known to have failed, its ranks are not worth waiting for.
    at_least = max(sum(not host.error for host in started), 1)
    all_ranks = not errors and not names
    arrivals = folder.wait(max(deadlines), at_least=at_least, names=names, all_ranks=all_ranks)
    if not arrivals.whole:
        problem = _unfinished(arrivals) or f"No new trace arrived in {path}. {_WHERE[via]}"
        raise TracewhError(_failure(problem, errors))
    arrived = {file.name for file in arrivals.whole}
    for host in started:
        if missing := [name for name in host.files if name not in arrived]:
            lack = f"No whole trace arrived as {', '.join(missing)}. {_WHERE[via]}"
            errors[host.label] = f"{host.error} {lack}" if host.error else lack
    expected = max(at_least, arrivals.world_size if all_ranks else 0)
    if not names and arrivals.unfinished:
        errors[str(path)] = _unfinished(arrivals)
    elif not names and len(arrived) < expected:
        errors[str(path)] = (
            f"Only {len(arrived)} of {expected} traces arrived. Check that every host of the job "
            "writes to this folder, and `tracewh ingest` any that come later."
        )
    return arrivals.whole, errors


def _strays(names: list[str], since_ns: int) -> dict[str, Stray]:
    """Say where each file is if the job runs on this machine, and Kineto refused its path."""
    pids = {name: name.removesuffix(".json").rpartition("_")[2] for name in names}
    # With one pid on two hosts, nothing tells whose the file is.
    counts = Counter(pids.values())
    return {
        name: Stray(_INSTEAD / f"libkineto_activities_{pid}.json", since_ns)
        for name, pid in pids.items()
        if pid.isdecimal() and counts[pid] == 1
    }


def _failure(problem: str, errors: dict[str, str]) -> str:
    return "\n".join([problem, *(f"{host}: {error}" for host, error in errors.items())])


def _unfinished(arrivals: Arrivals) -> str:
    if not arrivals.unfinished:
        return ""
    return (
        f"The job did not finish writing {', '.join(map(str, arrivals.unfinished))}. "
        "If it is still writing, `tracewh ingest` the files later, and raise --timeout next time."
    )


def _parse(text: str, via: str) -> _Host:
    schemes = ("",) if via == "dynolog" else ("", "http", "https")
    with contextlib.suppress(ValueError):
        url = urlsplit(text if "://" in text else f"//{text}")
        is_bare = url.path in ("", "/") and not (url.query or url.username or " " in text)
        if url.hostname and url.hostname.encode("idna") and url.scheme in schemes and is_bare:
            usual = {"http": 80, "https": 443}.get(url.scheme, _PORTS[via])
            port = usual if url.port is None else url.port
            return _Host(text, url.hostname, port, url.scheme == "https")
    raise TracewhError(f"{text!r} is not an address. Write HOST:PORT, such as node1:{_PORTS[via]}.")


def _reason(error: Exception) -> str:
    return _excerpt(str(getattr(error, "strerror", None) or error))


def _excerpt(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text[:200]).split())


def _unreachable(error: Exception) -> TracewhError:
    return TracewhError(
        f"Cannot connect ({_reason(error)}). Check the address, and that the server is running."
    )


def _post(host: _Host, route: str, body: object, timeout_s: float) -> tuple[int, str]:
    """Unlike urllib, http.client uses no proxy and follows no redirect."""
    kind = http.client.HTTPSConnection if host.is_tls else http.client.HTTPConnection
    try:
        connection = kind(host.name, host.port, timeout=min(_CONNECT_S, timeout_s))
        connection.connect()
    except _NETWORK_ERRORS as error:
        raise _unreachable(error) from error
    with contextlib.closing(connection):
        connection.sock.settimeout(timeout_s)
        headers = {"Content-Type": "application/json"} if body else {}
        connection.request("POST", route, json.dumps(body) if body else None, headers)
        reply = connection.getresponse()
        return reply.status, _excerpt(reply.read(_REPLY_BYTES).decode(errors="replace"))


def _start(host: _Host, via: str, folder: Path, timeout_s: float) -> None:
    options = {"output_dir": str(folder), "record_shapes": True, "with_stack": True}
    body = options if via == "sglang" else None
    try:
        status, text = _post(host, "/start_profile", body, min(_START_S, timeout_s))
    except _NETWORK_ERRORS as error:
        if isinstance(error, TimeoutError):
            # It may yet start, and would then never stop.
            with contextlib.suppress(TracewhError):
                _stop(host, min(_CONNECT_S, timeout_s))
        raise TracewhError(
            f"No HTTP answer to /start_profile ({_reason(error)}). "
            f"Check that this is the port of the {via} server's API."
        ) from error
    if status == 200:
        return
    if status == 404 and via == "vllm":
        remedy = (
            "Start vLLM with --profiler-config "
            """'{"profiler":"torch","torch_profiler_dir":"DIR"}'"""
            " (before 0.13: VLLM_TORCH_PROFILER_DIR=DIR)."
        )
    elif status in (401, 403):
        remedy = "tracewh sends no API key: use an address that needs none."
    elif status in (404, 405) or status < 400:
        remedy = f"Check that this is the port of the {via} server's API."
    else:
        remedy = "If a profile is running, wait or POST /stop_profile; else see the server's log."
    raise TracewhError(f"/start_profile answered {status} ({text or 'no text'}). {remedy}")


def _stop(host: _Host, timeout_s: float) -> None:
    remedy = "It may still be recording: see the server's log, and POST /stop_profile."
    try:
        status, text = _post(host, "/stop_profile", None, timeout_s)
    except TimeoutError as error:
        raise TracewhError(
            f"/stop_profile did not answer in {timeout_s:g} s. Writing a trace can take minutes: "
            "raise --timeout, or shorten --duration-ms."
        ) from error
    except (TracewhError, *_NETWORK_ERRORS) as error:
        cause = error.__cause__ if isinstance(error.__cause__, Exception) else error
        raise TracewhError(f"/stop_profile failed ({_reason(cause)}). {remedy}") from error
    if status != 200:
        raise TracewhError(f"/stop_profile answered {status} ({text or 'no text'}). {remedy}")


def _trigger(host: _Host, log_file: Path, duration_ms: int, timeout_s: float) -> None:
    config = {
        "ACTIVITIES_LOG_FILE": log_file,
        # Kineto drops a request whose start time leaves it too little time to warm up.
        "PROFILE_START_TIME": 0,
        "ACTIVITIES_DURATION_MSECS": int(duration_ms),
        "PROFILE_REPORT_INPUT_SHAPES": "true",
        "PROFILE_WITH_STACK": "true",
    }
    request = {
        "fn": "setKinetOnDemandRequest",
        "config": "\n".join(f"{key}={value}" for key, value in config.items()),
        "job_id": 0,
        "pids": [0],
        "process_limit": 1024,
    }
    reply = _ask_dynolog(host, request, timeout_s)
    if str(reply.get("status", "")).startswith("failed"):
        status = _excerpt(str(reply["status"]))
        raise TracewhError(f"dynolog refused the request ({status}). See the daemon's log.")
    matched, triggered = reply.get("processesMatched"), reply.get("activityProfilersTriggered")
    if not isinstance(matched, list) or not matched:
        raise TracewhError(
            "dynolog knows of no PyTorch process. Start the daemon with --enable_ipc_monitor, "
            "and the job with KINETO_USE_DAEMON=1."
        )
    busy = "are being profiled already. Try again when that has ended."
    if not triggered:
        raise TracewhError(f"All its processes {busy}")
    pids = triggered if isinstance(triggered, list) else matched
    host.files = [f"{log_file.stem}_{pid}.json" for pid in pids]
    if reply.get("activityProfilersBusy"):
        host.error = f"Some of its processes {busy}"


def _ask_dynolog(host: _Host, request: object, timeout_s: float) -> dict[str, object]:
    try:
        connection = socket.create_connection((host.name, host.port), min(_CONNECT_S, timeout_s))
    except OSError as error:
        raise _unreachable(error) from error
    payload = json.dumps(request).encode()
    reply = None
    with connection, connection.makefile("rb") as stream:
        with contextlib.suppress(OSError, ValueError, struct.error):
            connection.sendall(struct.pack("=i", len(payload)) + payload)
            (size,) = struct.unpack("=i", stream.read(4))
            reply = json.loads(stream.read(size)) if 0 < size <= _REPLY_BYTES else None
        if isinstance(reply, dict):
            return reply
    raise TracewhError("It did not answer as dynolog does. Check the port, which is usually 1778.")
