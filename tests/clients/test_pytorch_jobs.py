"""The vLLM, SGLang and dynolog clients, against local stand-ins that write synthetic traces."""

import gzip
import json
import os
import signal
import socket
import socketserver
import struct
import threading
import time
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from tracewh import TracewhError
from tracewh.clients import pytorch_jobs, trace_folder
from tracewh.clients.pytorch_jobs import capture


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    for name, seconds in (("POLL_S", 0.01), ("QUIET_S", 0.05), ("PATIENCE_S", 1.0)):
        monkeypatch.setattr(trace_folder, name, seconds)


@pytest.fixture
def serve():
    servers = []

    def start(handler):
        servers.append(server := socketserver.ThreadingTCPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"127.0.0.1:{server.server_address[1]}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def dead():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def trace(rank=0, world=1):
    info = {"rank": rank, "world_size": world}
    event = {"ph": "X", "name": 'a"]}\\', "pid": 1, "tid": 1, "ts": 1, "dur": 1}
    return json.dumps({"distributedInfo": info, "traceEvents": [event]}).encode()


def api(calls, on_stop=lambda: None, status=200, on_start=lambda: None):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            calls.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
            (on_stop if self.path == "/stop_profile" else on_start)()
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    return Handler


def dynolog(triggered, matched, written, instead=None):
    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            request = json.loads(self.rfile.read(struct.unpack("=i", self.rfile.read(4))[0]))
            assert request["fn"] == "setKinetOnDemandRequest"
            config = dict(line.split("=", 1) for line in request["config"].splitlines())
            reply = {"processesMatched": matched, "activityProfilersTriggered": triggered}
            payload = json.dumps(reply).encode()
            self.wfile.write(struct.pack("=i", len(payload)) + payload)
            assert ".." not in config["ACTIVITIES_LOG_FILE"]
            for pid in written if instead else ():
                (instead / f"libkineto_activities_{pid}.json").write_bytes(trace(pid))
            for pid in () if instead else written:
                Path(f"{config['ACTIVITIES_LOG_FILE'][:-5]}_{pid}.json").write_bytes(trace())

    return Handler


def test_vllm_waits_for_every_rank_to_be_whole(serve, dead, tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", f"http://{dead}")
    ranks = [tmp_path / "rank0.1.pt.trace.json.gz", tmp_path / "rank1.1.pt.trace.json"]
    (tmp_path / "rank0.0.pt.trace.json").write_bytes(trace())

    def write():
        (tmp_path / "h.async_llm.1.pt.trace.json").write_bytes(trace())
        ranks[0].write_bytes(gzip.compress(trace(0, 2)))
        for end in (-2, None):
            time.sleep(0.2)
            ranks[1].write_bytes(trace(1, 2)[:end])

    calls = []
    host = serve(api(calls, threading.Thread(target=write).start))
    assert capture("vllm", [host], tmp_path, duration_ms=1) == (ranks, {})
    assert ranks[1].read_bytes() == trace(1, 2)
    assert calls == [("/start_profile", b""), ("/stop_profile", b"")]


def test_sglang_keeps_what_arrives_when_a_host_is_dead(serve, dead, tmp_path):
    def write():
        for name in ("1-TP-0.trace.json.gz", "merged-1.trace.json.gz"):
            (tmp_path / name).write_bytes(gzip.compress(trace()))

    calls = []
    files, errors = capture("sglang", [serve(api(calls, write)), dead], tmp_path, duration_ms=1)
    assert [file.name for file in files] == ["1-TP-0.trace.json.gz"]
    assert list(errors) == [dead]
    assert json.loads(calls[0][1])["output_dir"] == str(tmp_path)


@pytest.mark.slow
def test_a_missing_rank_is_reported(serve, tmp_path):
    host = serve(api([], lambda: (tmp_path / "a.pt.trace.json").write_bytes(trace(0, 2))))
    assert "Only 1 of 2" in capture("vllm", [host], tmp_path, duration_ms=1)[1][str(tmp_path)]


@pytest.mark.slow
@pytest.mark.parametrize(("status", "message"), [(404, "--profiler-config"), (200, "No new trace")])
def test_failures_say_what_to_do(serve, tmp_path, status, message):
    with pytest.raises(TracewhError, match=message):
        capture("vllm", [serve(api([], status=status))], tmp_path, duration_ms=1)


def test_ctrl_c_stops_the_profiler(serve, tmp_path):
    calls, main = [], threading.main_thread().ident
    interrupt = threading.Timer(0.1, signal.pthread_kill, (main, signal.SIGINT))
    host = serve(api(calls, on_start=interrupt.start))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            capture("vllm", [host], tmp_path, duration_ms=60_000)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert calls[-1][0] == "/stop_profile"


@pytest.mark.slow
def test_dynolog_gives_each_host_its_own_outcome(serve, tmp_path):
    replies = [([7, 8], [7, 8], [7, 8]), ([7, 9], [7, 9], [7]), ([], [], []), ([], [7], [])]
    hosts = [serve(dynolog(*reply)) for reply in replies]
    files, errors = capture("dynolog", hosts, tmp_path, duration_ms=1)
    assert len(files) == 3
    assert hosts[0] not in errors
    for host, words in zip(hosts[1:], ("_9.json", "KINETO_USE_DAEMON", "already"), strict=True):
        assert words in errors[host]


@pytest.mark.slow
def test_what_kineto_writes_elsewhere_is_fetched_or_explained(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(pytorch_jobs, "_INSTEAD", tmp_path)
    (stale := tmp_path / "libkineto_activities_8.json").write_bytes(trace())
    os.utime(stale, (0, 0))
    host = serve(dynolog([7, 8], [7, 8], [7], instead=tmp_path))

    [file], errors = capture("dynolog", [host], tmp_path / "a/../traces", duration_ms=1)

    assert (file.parent, file.read_bytes()) == (tmp_path / "traces", trace(7))
    assert "_8.json" in errors[host]
    assert "KINETO_ONDEMAND_TRACE_DIR" in errors[host]
