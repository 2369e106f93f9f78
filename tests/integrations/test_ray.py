"""`--ray`, on a real cluster. Each driver is a process of its own, so this one never joins."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tracewh
from tests import cli_support, ray_cluster, ray_hooks, s3_server
from tests.cli_support import cli, error
from tests.graph_traces import captured, model, replayed
from tests.traces import op, value, write_trace
from tracewh.cli import export, ingest
from tracewh.integrations.ray import connection, internals
from tracewh.storage.schema import DATA_TABLES

s3 = s3_server.s3
pytestmark = pytest.mark.xdist_group("servers")
# Of one rank, across ranks, and of none. These are quick to plan.
VIEWS = ["kernel_breakdown", "trace_health", "collective_summary", "gpu_peaks"]
ASK_FOR_METADATA = ["node.Node.start_api_server", "accelerators.tpu._get_tpu_metadata"]


@pytest.fixture(scope="module")
def cluster(needs):
    needs("ray")
    with ray_cluster.serving() as started:
        yield started


@pytest.fixture
def env(cluster):
    return cluster[1]


@pytest.fixture(scope="module")
def traces(examples):
    return examples / "slow_kernel_skewed"


@pytest.fixture(scope="module")
def local(traces, tmp_path_factory):
    warehouse = tracewh.ingest(traces, tmp_path_factory.mktemp("local"))
    warehouse.materialize(VIEWS)
    return warehouse


def assert_same_tables(one, other):
    for table in DATA_TABLES:
        assert one.view(table) == other.view(table), table
    facts = "SELECT * EXCLUDE (source, source_stamp, origin, ingest_id) FROM ranks ORDER BY rank"
    assert one.sql(facts) == other.sql(facts)


def assert_same_analyses(one, other):
    def files(root):
        return sorted(path.relative_to(root) for path in root.glob("analyses/**/*.parquet"))

    assert files(one) == files(other) != []
    for file in files(one):
        tables = (pl.read_parquet(root / file) for root in (one, other))
        assert_frame_equal(*tables, check_row_order=False)


def noted(folder):
    return [line.split() for line in (folder / "log").read_text().splitlines()]


def run_python(script, *args, **options):
    result = cli_support.run(sys.executable, "-c", script, *args, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_the_result_is_the_local_one_though_a_worker_is_killed(cluster, traces, local, tmp_path):
    address, env = cluster
    env = env | ray_cluster.job(ray_hooks.spy, SPY=tmp_path)
    (tmp_path / "die").touch()

    loaded = cli("ingest", "--ray", address, traces, cwd=tmp_path, **env)
    written = cli("materialize", "--ray", *VIEWS, "-f", "json", cwd=tmp_path, **env)

    assert (loaded.returncode, loaded.stderr + written.stderr) == (0, ""), written.stderr
    assert loaded.stdout == cli_support.output("ingest", traces, "-w", tmp_path / "plain")
    assert [row["written"] for row in json.loads(written.stdout)] == [4, 4, 4, 1]
    assert (tmp_path / "died").exists()
    assert not list(tmp_path.glob("warehouse/.staging-*"))
    assert_same_tables(tracewh.open(tmp_path / "warehouse"), local)
    assert_same_analyses(tmp_path / "warehouse", local.path)
    for kind, tasks in (("stage", 5), ("compute1", 4)):
        nodes = [node for node, what, _ in noted(tmp_path) if what == kind]
        assert (len(nodes), len(set(nodes))) == (tasks, 2)
    assert {threads for *_, threads in noted(tmp_path)} == {"1"}


def test_bad_files_are_refused_and_the_others_load(env, tmp_path):
    for name in ("rank0", "fatal"):
        write_trace(tmp_path / f"job/{name}.json", [op(name, 1, 2)])
    (tmp_path / "job/rank1.json").write_text('{"traceEvents": [')
    env = env | ray_cluster.job(ray_hooks.spy, SPY=tmp_path)

    # Each attempt takes a new worker, which is slow to start.
    script = "from tracewh import cli; import tracewh.integrations.ray.driver as d; "
    command = [sys.executable, "-c", f"{script}d.ATTEMPTS = 1; cli.main()"]

    result = cli_support.run(*command, "ingest", "--ray", "job", "-j", "64", cwd=tmp_path, **env)

    assert result.returncode == 1
    assert "loaded 1 rank" in result.stdout
    died, bad = [line for line in result.stderr.splitlines() if line.startswith("error: ")]
    assert "fatal.json was not loaded: its Ray worker died" in died
    assert "rank1.json ends before the first of its events" in bad


def test_a_worker_reads_the_graph_capture(env, tmp_path):
    trace = write_trace(tmp_path / "trace.json", replayed(model()))
    capture = write_trace(tmp_path / "capture.json", captured(model()))

    result = cli("ingest", trace, "--graph-capture", capture, "--ray", "-w", tmp_path / "wh", **env)

    assert result.returncode == 0, result.stderr
    assert value(tracewh.open(tmp_path / "wh"), "SELECT count(op) FROM kernel_context") == 11


def test_ctrl_c_ends_the_tasks_and_leaves_nothing(env, traces, tmp_path):
    (tmp_path / "hang").touch()
    with subprocess.Popen(
        [cli_support.BIN / "tracewh", "ingest", traces, "--ray"],
        cwd=tmp_path,
        env=cli_support.environment(**env, **ray_cluster.job(ray_hooks.spy, SPY=tmp_path)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        # A shell that runs the tests in the background has them ignore it.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "hanging").exists() and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=60)[0]

    assert (process.returncode, printed) == (130, b"")
    assert not (tmp_path / "warehouse").exists()


def test_a_store_with_the_callers_own_ray(cluster, s3, traces, local, tmp_path):
    address, env = cluster
    source, url = s3.upload(traces, f"{s3.place()}/{traces.name}"), s3.place()
    script = """
import sys, ray, tracewh
from tracewh.api.loading import ingest_files
address, source, url, *views = sys.argv[1:]
ray.init(address)
ingest_files(source, url, ray=True, progress=lambda done, total: print(done / total))
tracewh.ingest(source, url, ray=True).materialize(views, ray=address)
assert ray.get(ray.remote(lambda: 7).remote()) == 7
"""

    printed = run_python(script, address, source, url, *VIEWS, **env, **ray_cluster.job(**s3.env))

    shares = [float(line) for line in printed.split()]
    assert (len(shares), shares[0], shares[-1]) == (5, 0, 1)
    assert_same_tables(tracewh.open(url), local)
    assert_same_analyses(s3.download(url, tmp_path), local.path)
    assert not [key for key in s3.keys(url) if key.startswith(".staging")]


def test_a_worker_that_sees_other_files_is_one_line(env, tmp_path):
    for name, folder in enumerate(["shared", "unshared/absent", "unshared/other"]):
        write_trace(tmp_path / folder / "t.json", [op(f"op{name}", 1, 2)])
    write_trace(tmp_path / "ownplace/other/t.json", [op("something else", 1, 2)])
    shutil.copytree(
        tracewh.ingest(tmp_path / "shared", tmp_path / "unshared/wh").path, tmp_path / "ownplace/wh"
    )
    script = """
import ray, tracewh
ray.init("auto")
for attempt in (
    lambda: tracewh.ingest("shared", "unshared/new", ray=True),
    lambda: tracewh.open("unshared/wh").materialize("steps", ray=True),
    lambda: tracewh.ingest("unshared/absent", "wh", ray=True),
    lambda: tracewh.ingest("unshared/other", "wh", ray=True),
):
    try:
        attempt()
    except tracewh.TracewhError as error:
        print(error)
"""
    before = set(tmp_path.rglob("*"))

    lines = run_python(script, cwd=tmp_path, **env, **ray_cluster.job(ray_hooks.own_disk))

    problems = [*["cannot see the warehouse"] * 2, "cannot see /", "has another file at"]
    for line, problem in zip(lines.splitlines(), problems, strict=True):
        assert line.startswith("The Ray worker on ") and problem in line
    assert set(tmp_path.rglob("*")) == before


def test_a_worker_without_this_tracewh_is_one_line(env, traces, tmp_path):
    (tmp_path / "site/tracewh").mkdir(parents=True)
    script = """
import pathlib, sys, ray, tracewh
ray.init("auto")
for code in ("raise ModuleNotFoundError('No module named tracewh')", "__version__ = '0.0.7'"):
    pathlib.Path("site/tracewh/__init__.py").write_text(code)
    try:
        tracewh.ingest(sys.argv[1], ray=True)
    except tracewh.TracewhError as error:
        print(error)
"""
    env = env | ray_cluster.job(PYTHONPATH=tmp_path / "site")

    lacking, other = run_python(script, traces, cwd=tmp_path, **env).splitlines()

    assert "cannot import tracewh" in lacking
    assert "has tracewh 0.0.7" in other
    assert not (tmp_path / "warehouse").exists()


def test_an_unreachable_cluster_is_one_line(env, traces, tmp_path):
    class Quiet(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with s3_server.closed_port() as url:
        closed = env | {"RAY_ADDRESS": url.removeprefix("http://")}
        line = error(cli("ingest", "--ray", traces, cwd=tmp_path, **closed))
    assert "($RAY_ADDRESS) does not answer" in line
    with HTTPServer(("127.0.0.1", 0), Quiet) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"127.0.0.1:{server.server_port}"
        result = cli("ingest", "--ray", address, traces, cwd=tmp_path, **env)
        server.shutdown()
    assert "does not answer as a Ray cluster does" in error(result)
    stranger = env | {"RAY_AUTH_TOKEN": "0" * 64}
    assert "Cannot join" in error(cli("ingest", "--ray", traces, cwd=tmp_path, **stranger))
    assert not (tmp_path / "warehouse").exists()


def test_with_no_cluster_a_private_one_is_started(env, traces, local, tmp_path):
    folder = f"{env['RAY_TMPDIR']}/none"
    os.mkdir(folder)
    alone = {"RAY_TMPDIR": folder, "RAY_ADDRESS": "", "HOME": str(tmp_path / "home")}

    result = cli("ingest", "--ray", traces, cwd=tmp_path, **alone)

    assert (result.returncode, result.stderr) == (0, "")
    assert_same_tables(tracewh.open(tmp_path / "warehouse"), local)
    logs = os.listdir(f"{folder}/ray/session_latest/logs")
    # That process is the one that would ask for cloud metadata.
    assert "raylet.out" in logs and "dashboard.log" not in logs
    assert not (tmp_path / "home/.ray").exists()


@pytest.fixture
def unstartable_ray(monkeypatch):
    """Ray in this process, where `init` starts nothing. Give what each call found replaced."""
    ray, calls = pytest.importorskip("ray"), []

    def init(*_, **__):
        calls.append([internals.get(name) is internals.nothing for name in ASK_FOR_METADATA])

    monkeypatch.setattr(ray, "init", init)
    monkeypatch.setenv("RAY_AUTH_TOKEN", "0" * 64)
    return calls


def test_ray_is_guarded_while_it_starts_and_then_left_as_it_was(unstartable_ray):
    def state():
        names = [*ASK_FOR_METADATA, "ray_constants.ENABLE_RAY_CLUSTER", "worker.print_to_stdstream"]
        return dict(os.environ), [internals.get(name) for name in names]

    before = state()

    with connection.connected(connection.LOCAL, 1):
        pass

    assert unstartable_ray == [[True, True]]
    assert state() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "change", "problem"),
    [
        ("node.Node.start_api_server", "gone", "cloud metadata"),
        ("node.Node.start_head_processes", "gone", "cloud metadata"),
        ("node.Node.start_head_processes", "calls something else", "cloud metadata"),
        ("accelerators.tpu._get_tpu_metadata", "gone", "cloud metadata"),
        ("ray_constants.ENABLE_RAY_CLUSTER", "gone", "has no ray._private.ray_constants"),
        ("worker.print_to_stdstream", "gone", "has no ray._private.worker"),
    ],
)
def test_a_ray_whose_internals_have_moved_is_not_started(
    unstartable_ray, monkeypatch, traces, tmp_path, name, change, problem
):
    if change == "gone":
        monkeypatch.delattr(f"ray._private.{name}")
    else:
        monkeypatch.setattr(f"ray._private.{name}", lambda node: node.start_dashboard())

    with pytest.raises(tracewh.TracewhError, match=problem):
        tracewh.ingest(traces, tmp_path / "wh", ray="local")

    assert unstartable_ray == []
    assert not (tmp_path / "wh").exists()


def test_a_worker_keeps_its_own_settings(env, tmp_path):
    script = """
import pathlib
from ray import cloudpickle
from tracewh.integrations.ray import driver
driver.pickle = cloudpickle

def settings(cores):
    import gc, os
    return gc.get_threshold()[0], os.environ.get("ARROW_DEFAULT_MEMORY_POOL")

with driver.Cluster(True, 1) as cluster:
    [(_, _, found)] = cluster._run([driver.Call(settings, (), pathlib.Path.cwd(), 1)])
print(found[0] < 100_000, found[1])
"""

    assert run_python(script, cwd=tmp_path, **env).split() == ["True", "None"]


def test_few_tasks_are_in_flight(env, tmp_path):
    script = """
import pathlib, operator
from tracewh.integrations.ray.driver import Call, Cluster
sent = []
calls = (sent.append(n) or Call(operator.add, (n,), pathlib.Path.cwd(), 1) for n in range(20))
with Cluster(True, 1) as cluster:
    seen = [(len(sent) - done, sum_) for done, (_, _, sum_) in enumerate(cluster._run(calls))]
print(max(ahead for ahead, _ in seen), sum(sum_ for _, sum_ in seen))
"""

    assert run_python(script, cwd=tmp_path, **env).split() == ["4", "210"]


def test_a_missing_extra_is_one_line(traces, tmp_path):
    script = (
        "import sys, runpy; sys.modules['ray'] = None; runpy.run_module('tracewh', {}, '__main__')"
    )

    result = cli_support.run(sys.executable, "-c", script, "ingest", "--ray", traces, cwd=tmp_path)

    assert "pip install '.[ray]'" in error(result)


@pytest.mark.parametrize(
    ("words", "ray", "rest"),
    [
        ("a", False, "a"),
        ("--ray traces/", True, "traces/"),
        ("a --ray", True, "a"),
        ("--ray -w wh a", True, "a"),
        ("--ray s3://bucket/at:12", True, "s3://bucket/at:12"),
        ("--ray at:12", True, "at:12"),
        ("--ray head:6379 a", "head:6379", "a"),
        ("--ray ray://head:10001 a", "ray://head:10001", "a"),
        ("--ray=at:12 a", "at:12", "a"),
        ("--ray auto a", "auto", "a"),
        ("-- --ray", False, "--ray"),
    ],
)
def test_only_an_address_is_taken_for_one(words, ray, rest, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "at:12").mkdir()

    for command, name in ((ingest.ingest, "paths"), (export.materialize, "views")):
        given = command.make_context("tracewh", words.split()).params
        assert (given["ray"], given[name]) == (ray, (rest,))
