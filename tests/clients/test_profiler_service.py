"""Capture from real JAX servers, and from a local server that speaks the protocol."""

import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import tracewh
from tests.cli_support import BIN, cli, environment, error, output
from tracewh.clients import profiler_service
from tracewh.clients.messages import MESSAGES

grpc = pytest.importorskip("grpc", reason="needs grpcio, from the capture extra")

JOB = """
import select, sys, time, jax
name, port = sys.argv[1:]
jax.profiler.start_server(int(port))
print("ready", flush=True)
padding = ""
while True:
    # Equal texts would be stored once.
    with jax.profiler.TraceAnnotation(name, padding=f"{padding}at{time.time_ns()}"):
        if select.select([sys.stdin], [], [], 0.005)[0]:
            padding = "x" * int(sys.stdin.readline())
"""


def unused_address():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{bound.getsockname()[1]}"


@pytest.fixture(scope="module")
def jobs(needs):
    """Two JAX processes by address. A number on stdin sets the size of their annotations."""
    needs("jax")
    started = {}
    try:
        for name in ("job_a", "job_b"):
            while (host := unused_address()) in started:
                pass
            started[host] = subprocess.Popen(
                [sys.executable, "-c", JOB, name, host.partition(":")[2]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                bufsize=0,
                env=environment(JAX_PLATFORMS="cpu"),
            )
        assert [job.stdout.readline() for job in started.values()] == [b"ready\n"] * 2
        yield started
    finally:
        for job in started.values():
            job.kill()
            job.communicate()


@pytest.fixture
def serve():
    """Starts a server from functions of (request, context) that return a response's fields."""
    servers = []

    def handler(method, answer):
        return grpc.unary_unary_rpc_method_handler(
            answer,
            MESSAGES[f"{method}Request"].FromString,
            lambda fields: MESSAGES[f"{method}Response"](**fields).SerializeToString(),
        )

    def start(service="ProfilerService", **methods):
        handlers = {method: handler(method, answer) for method, answer in methods.items()}
        routes = grpc.method_handlers_generic_handler(f"tensorflow.{service}", handlers)
        servers.append(server := grpc.server(ThreadPoolExecutor(4), [routes]))
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        return f"127.0.0.1:{port}"

    yield start
    for server in servers:
        server.stop(0).wait()


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(profiler_service, "PAUSE_S", 0.01)


def traces():
    return sorted(Path("profiles").glob("plugins/profile/*/*.xplane.pb"))


def annotations(wh):
    query = "SELECT DISTINCT run, rank, name FROM events WHERE name LIKE 'job%' ORDER BY rank"
    return [tuple(row.values()) for row in wh.sql(query).to_pylist()]


def test_two_jobs_become_two_ranks_whatever_the_proxy(jobs):
    proxy = f"http://{unused_address()}"
    words = ["--duration-ms", "300", "--delay-ms", "200", "--run", "live"]

    printed = output("capture", *jobs, *words, grpc_proxy=proxy, no_proxy="", no_grpc_proxy="")

    runs, ranks, names = zip(*annotations(tracewh.open()), strict=True)
    assert (runs, ranks, sorted(names)) == (("live", "live"), (0, 1), ["job_a", "job_b"])
    assert {file.name for file in traces()} == {f"{h.replace(':', '_')}.xplane.pb" for h in jobs}
    assert len(list(Path("profiles").glob("events.out.tfevents.*.profile-empty"))) == 1
    assert "live: loaded 2 ranks" in printed


def test_a_reply_over_4_mib_arrives(jobs):
    host, job = next(iter(jobs.items()))
    job.stdin.write(b"400000\n")
    try:
        wh = tracewh.capture(host, duration_ms=500, run="big")
    finally:
        job.stdin.write(b"0\n")

    assert traces()[0].stat().st_size > 4 << 20
    assert annotations(wh) == [("big", 0, "job_a")]


def test_a_busy_server_is_retried(jobs):
    host = next(iter(jobs))
    options = profiler_service.Options(700, 0, 1000, 2, 1, 0, False)
    notes = []

    def capture(logdir):
        return profiler_service.capture([host], logdir, options, False, notes.append)

    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(capture, ["first", "second"]))

    assert [(list(result.files), result.errors) for result in results] == [([host], {})] * 2
    assert f"{host} is busy" in notes[0]


def test_a_dead_host_is_named_and_the_other_kept(jobs):
    dead = unused_address()

    result = cli("capture", dead, next(iter(jobs)), "--duration-ms", "200", "--run", "half")

    assert result.returncode == 1
    assert f"error: {dead} is unavailable" in result.stderr
    assert annotations(tracewh.open()) == [("half", 0, "job_a")]


def test_all_dead_fails_without_waiting_for_the_duration():
    dead = unused_address()

    result = cli("capture", dead, "--duration-ms", "3600000", "--attempts", "1")

    assert error(result).startswith(f"error: {dead} is unavailable")
    assert not Path("warehouse").exists()
    assert list(Path("profiles/plugins/profile").iterdir()) == []


@pytest.mark.parametrize(
    ("code", "details", "calls"),
    [
        ("UNAVAILABLE", "down", 3),
        ("ALREADY_EXISTS", "", 3),
        ("UNKNOWN", "Stream removed", 3),
        ("INTERNAL", "Another profiling session active.", 3),
        ("OK", "an empty trace", 3),
        ("UNKNOWN", "Stream removed early", 1),
        ("RESOURCE_EXHAUSTED", "Stream removed", 1),
        ("INTERNAL", "Permission denied", 1),
    ],
)
def test_what_is_retried(serve, code, details, calls):
    requests = []

    def profile(request, context):
        requests.append(request)
        if code != "OK":
            context.abort(grpc.StatusCode[code], details)
        return {"empty_trace": True}

    hosts = [serve(Profile=profile), serve(Profile=profile)]
    with pytest.raises(tracewh.TracewhError, match=f"{hosts[0]} .*\n{hosts[1]} "):
        tracewh.capture(hosts)

    assert len(requests) == 2 * calls
    assert len({request.opts.start_timestamp_ns for request in requests}) == calls
    assert len({request.session_id for request in requests}) == 1


def test_ctrl_c_ends_the_session_and_keeps_its_data(serve):
    started, ended, ids = threading.Event(), threading.Event(), []

    def profile(request, _):
        ids.append(request.session_id)
        started.set()
        ended.wait(60)
        return {"xspace": b"so far"}

    def terminate(request, _):
        ids.append(request.session_id)
        ended.set()
        return {}

    host = serve(Profile=profile, Terminate=terminate)
    with subprocess.Popen([BIN / "tracewh", "capture", host], env=environment()) as command:
        assert started.wait(60)
        command.send_signal(signal.SIGINT)

    [file] = traces()
    assert (command.returncode, file.read_bytes(), ids) == (130, b"so far", [file.parent.name] * 2)


def test_a_servers_names_stay_in_the_session_folder(serve, tmp_path):
    names = [b"x/../../../../../up", bytes(tmp_path / "absolute"), b"\xff\0"]
    host = serve(Profile=lambda *_: {"tool_data": [{"name": n, "data": b"1"} for n in names]})

    with pytest.raises(tracewh.TracewhError, match="kept its trace on its own side"):
        tracewh.capture(host)

    [session] = tmp_path.glob("profiles/plugins/profile/*")
    written = [p for p in tmp_path.rglob("*") if p.is_file() and p.suffix != ".profile-empty"]
    assert [file.parent for file in written] == [session] * 3


def test_tpu_makes_one_call_and_ingests_what_the_servers_wrote(serve, jobs):
    tracewh.capture(list(jobs), "earlier", duration_ms=200, delay_ms=100)
    recorded, requests = traces(), []

    def new_session(request, _):
        requests.append(list(request.hosts))
        for file in recorded:
            Path(request.repository_root, request.session_id, file.name).write_bytes(
                file.read_bytes()
            )
        return {}

    hosts = [serve("ProfileAnalysis", NewSession=new_session), unused_address()]
    wh = tracewh.capture(hosts, logdir="tpu", tpu=True)

    assert requests == [hosts]
    assert [rank for _, rank, _ in annotations(wh)] == [0, 1]


def test_tpu_reports_the_servers_error(serve):
    host = serve("ProfileAnalysis", NewSession=lambda *_: {"error_message": b"no bucket"})

    with pytest.raises(tracewh.TracewhError, match="no bucket"):
        tracewh.capture(host, tpu=True)


def test_monitor_prints_each_result(serve):
    def monitor(request, _):
        text = f"{request.monitoring_level} {request.timestamp} {request.duration_ms}\n"
        return {"data": text.encode()}

    words = ["--level", "2", "--timestamp", "--duration-ms", "5", "--count", "2"]

    assert output("monitor", serve(Monitor=monitor), *words) == "2 True 5\n" * 2


def test_jax_has_no_monitor(jobs):
    assert "does not offer the Monitor call" in error(cli("monitor", next(iter(jobs))))


def test_save_xspace_uses_tensorboards_layout():
    files = [tracewh.save_xspace(b"x", "logs", host, "../s") for host in ("a:1", "../b")]

    folder = Path("logs/plugins/profile/_._s")
    assert files == [folder / "a_1.xplane.pb", folder / "_._b.xplane.pb"]
    assert files[0].read_bytes() == b"x"
    assert len(list(Path("logs").glob("*.profile-empty"))) == 1


@pytest.mark.parametrize("hosts", ["localhost", "127.0.0.1:99999", []])
def test_a_bad_address_is_refused(hosts):
    with pytest.raises(tracewh.TracewhError, match="HOST:PORT"):
        tracewh.capture(hosts)


def test_without_the_extra_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "grpc", None)

    with pytest.raises(tracewh.TracewhError, match=r"pip install '\.\[capture\]'"):
        tracewh.capture(unused_address())
