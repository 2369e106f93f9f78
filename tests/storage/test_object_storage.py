"""Traces and warehouses at s3:// addresses, against a real server."""

import os
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import duckdb
import pytest

import tracewh
from tests import cli_support, s3_server
from tests.traces import op, rows, value, write_trace
from tracewh.api.loading import ingest_files
from tracewh.errors import TracewhError
from tracewh.formats.trace import ReadOptions
from tracewh.loading.choices import Choices
from tracewh.loading.discovery import discover
from tracewh.loading.stage import stage
from tracewh.query.materialize.update import materialize
from tracewh.query.s3_shell import start_up
from tracewh.storage.layout import RankKey, resolve
from tracewh.storage.schema import DATA_TABLES
from tracewh.storage.store import store_of

s3 = s3_server.s3
pytestmark = pytest.mark.xdist_group("servers")


@pytest.fixture(scope="module")
def traces(s3, examples):
    return s3.upload(examples / "balanced", f"{s3.place()}/balanced")


@pytest.fixture(scope="module")
def stored(s3, traces):
    return tracewh.ingest(traces, s3.place())


@pytest.fixture(scope="module")
def local(examples, tmp_path_factory):
    return tracewh.ingest(examples / "balanced", tmp_path_factory.mktemp("local"))


def trace(path, name="work", rank=None):
    return write_trace(path, [op(name, 1, 2)], rank)


def assert_same(one, other):
    for table in DATA_TABLES:
        assert one.view(table) == other.view(table), table
    facts = (
        "SELECT * EXCLUDE (source, source_stamp, origin, ingest_id, files) FROM ranks ORDER BY ALL"
    )
    assert one.sql(facts) == other.sql(facts)


def test_the_server_enforces_conditions(s3):
    from botocore.exceptions import ClientError

    url = s3.place()
    etag = s3.put(url, b"first", IfNoneMatch="*")
    s3.put(url, b"second", IfMatch=etag)

    for condition in ({"IfNoneMatch": "*"}, {"IfMatch": etag}):
        with pytest.raises(ClientError, match="PreconditionFailed"):
            s3.put(url, b"third", **condition)
    assert s3.get(url) == b"second"


def test_an_ingest_equals_a_local_one(stored, local, traces):
    assert_same(stored, local)
    assert stored.view("steps", rank=1) == local.view("steps", rank=1)
    assert stored.runs()["source"].to_pylist() == [traces]
    assert rows(stored, "SELECT DISTINCT origin FROM ranks") == [(traces,)]
    assert repr(tracewh.open(stored.path)) == f"tracewh.open('{stored.path}')"


def test_a_copy_opens_whole_in_both_directions(s3, stored, local, tmp_path):
    assert_same(tracewh.open(s3.download(str(stored.path), tmp_path)), local)
    assert_same(tracewh.open(s3.upload(local.path, s3.place())), local)


def test_a_path_and_its_overlay_equal_local_ones(stored, local, tmp_path):
    for name, warehouse in {"stored": stored, "local": local}.items():
        warehouse.critical_path(rank=0, annotation="ProfilerStep", instance=1).save(tmp_path / name)
        tracewh.load_critical_path(tmp_path / name).overlay(tmp_path / f"{name}.overlay")

    assert (tmp_path / "stored.overlay").read_bytes() == (tmp_path / "local.overlay").read_bytes()
    with pytest.raises(TracewhError, match="give a local file"):
        stored.export(f"{stored.path}/out.json")


def test_the_command_line_reads_a_store(stored, local):
    shown = cli_support.rows("show", "op_breakdown", "--rank", "1", "-w", str(stored.path))

    assert shown == local.view("op_breakdown", rank=1).to_pylist()


def test_a_query_reads_only_its_ranks_file_and_only_part_of_it(s3, tmp_path):
    for rank in range(3):
        entries = [op(os.urandom(99).hex(), n, 1) for n in range(2000 if rank == 1 else 1)]
        write_trace(tmp_path / f"job/rank{rank}.json", entries)
    warehouse = tracewh.ingest(tmp_path / "job", s3.place())
    size = max(store_of(warehouse.path).event_bytes(store_of(warehouse.path).snapshot()).values())

    with s3_server.watching() as requests:
        assert value(warehouse, "SELECT sum(dur_ns) FROM events WHERE rank = 1") == 2_000_000

    reads = [request for name, request in requests if name == "GetObject"]
    # DuckDB opens the first file to plan.
    assert not [read for read in reads if "rank=2" in read["Key"]]
    spans = [r["Range"].removeprefix("bytes=").split("-") for r in reads if "rank=1" in r["Key"]]
    assert 0 < sum(int(last) - int(first or 0) for first, last in spans) < size / 2
    assert len(requests) - len(reads) <= 3


def test_unchanged_objects_are_not_downloaded_again(stored, traces):
    with s3_server.watching() as requests:
        outcomes = ingest_files(traces, stored.path)

    assert {outcome.status for outcome in outcomes} == {"unchanged"}
    touched = [request["Key"] for name, request in requests if name in ("GetObject", "PutObject")]
    assert all(key.endswith(("/tracewh.json", "/rank.parquet")) for key in touched)


def test_objects_are_found_as_files_are(s3, tmp_path):
    top = tmp_path / "top"
    for name in ("a/rank0.json", "a/rank1", "a/b c/x.json", "a/.old/y.json", "ab.json", "[a].json"):
        trace(top / name)
    trace(top / "a/wh/inside/z.json")
    for name, text in {"a/train.log": "loss", "a/empty": "", "a/wh/tracewh.json": "{}"}.items():
        (top / name).write_text(text)
    url = s3.upload(top, s3.place())

    for given in ("a", "a/", "ab.json", "[a].json", "a*", "*/rank?.json", "**/x.json", "a/empty"):
        on_disk = {(s.label.removeprefix(str(top)), s.is_named) for s in discover([top / given])}
        found = {(s.label.removeprefix(url), s.is_named) for s in discover([f"{url}/{given}"])}
        assert found == on_disk, given
    for given, problem in {"a/rank": "does not exist", "*.gz": "matches no object"}.items():
        with pytest.raises(TracewhError, match=problem):
            discover([f"{url}/{given}"])


def test_a_cut_object_is_completed_and_a_bad_one_is_named(s3, tmp_path):
    whole = write_trace(tmp_path / "t.json", [op("a", n, 1) for n in range(9)]).read_bytes()
    url = s3.place()
    s3.put(f"{url}/t.json", whole[: len(whole) // 2])
    s3.put(f"{url}/bad.json", b"<html>")

    bad, cut = ingest_files([f"{url}/bad.json", f"{url}/t.json"], tmp_path / "wh")
    s3.put(f"{url}/t.json", whole)

    assert bad.error.startswith(f"{url}/bad.json is an HTML page")
    assert cut.warnings[0].startswith(f"{url}/t.json ends early")
    warehouse = tracewh.ingest(f"{url}/t.json", tmp_path / "wh")
    assert rows(warehouse, "SELECT run, entries, source FROM ranks") == [("t", 9, f"{url}/t.json")]


def test_replace_and_drop_under_odd_names(s3, tmp_path):
    url, odd = f"{s3.place()}/step=5/w [1]*'?", "../a b/%2F+é*?'&#"
    for run in (odd, odd + "2"):
        warehouse = tracewh.ingest(trace(tmp_path / "t.json", "old"), url, run=run)
    tracewh.ingest(trace(tmp_path / "t.json", "new"), url, run=odd, replace=True)

    held = "SELECT run, name FROM events JOIN ranks USING (run, rank) ORDER BY run"
    assert rows(warehouse, held) == [(odd, "new"), (odd + "2", "old")]
    assert len(s3.keys(url)) == 1 + 2 * 6
    warehouse.drop(odd)
    assert rows(warehouse, held) == [(odd + "2", "old")]
    assert len(s3.keys(url)) == 1 + 6
    with pytest.raises(TracewhError, match="There is no run"):
        warehouse.drop(odd)


def test_own_views_materialize_and_the_catalog(s3, tmp_path):
    url = s3.place()
    for rank, name in enumerate("ab"):
        trace(tmp_path / f"job/rank{rank}.json", name)
    warehouse = tracewh.ingest(tmp_path / "job", url)

    def done():
        table = warehouse.materialize(["op_breakdown", "total"])
        return [tuple(row.values())[1:] for row in table.to_pylist()]

    for factor in (1, 2):
        s3.put(f"{url}/sql/my/total.sql", b"SELECT %d * count(*) AS n FROM events" % factor)
        assert value(warehouse, "FROM total") == 2 * factor
    assert done() == [(2, 0, 0), (1, 0, 0)]
    s3.delete(f"{url}/analyses/op_breakdown/run=job/rank=0/data.parquet")
    assert done() == [(1, 1, 0), (0, 1, 0)]
    written = f"SELECT rank, name FROM '{url}/analyses/op_breakdown/*/*/*.parquet' ORDER BY rank"
    assert rows(warehouse, written) == [(0, "a"), (1, "b")]
    with duckdb.connect(warehouse.catalog, read_only=True) as shell:
        # In place of httpfs.
        store_of(warehouse.path).attach(shell)
        assert shell.sql("FROM total").fetchall() == [(4,)]

    secrets = [s3_server.KEY.encode(), s3_server.SECRET.encode()]
    copy = s3.download(url, tmp_path / "copy")
    contents = [
        file.read_bytes() for file in (*copy.rglob("*"), warehouse.catalog) if file.is_file()
    ]
    contents += [
        str(duckdb.read_parquet(str(f)).fetchall()).encode() for f in copy.rglob("*.parquet")
    ]
    assert not [secret for secret in secrets for content in contents if secret in content]
    warehouse.drop("job")
    assert not [key for key in s3.keys(url) if key.endswith(".parquet")]


def test_own_sql_files_end_in_sql_in_any_case(s3, tmp_path):
    for name in ("a.sql", "b.SQL", "my/c.Sql", ".hidden.SQL", "d.sql.bak"):
        (tmp_path / "sql" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "sql" / name).write_text(name)

    listed = store_of(resolve(s3.upload(tmp_path, s3.place()))).own_sql()

    assert [text for _, text in listed] == [b"a.sql", b"b.SQL", b"my/c.Sql"]


def test_the_shell_gets_the_keys_but_not_in_its_arguments(stored, s3):
    arguments, env = start_up(stored.path)

    assert s3_server.SECRET in env.values()
    assert s3_server.SECRET not in " ".join(arguments)
    assert s3.env["AWS_ENDPOINT_URL"].removeprefix("http://") in " ".join(arguments)


def test_a_worker_can_stage_and_compute_for_a_driver(s3, traces):
    def sent(thing):
        assert s3_server.SECRET.encode() not in pickle.dumps(thing)
        return pickle.loads(pickle.dumps(thing))

    root = resolve(s3.place())
    store = store_of(root)
    with store.staging() as scratch, ThreadPoolExecutor(1) as workers:
        task = sent((discover([traces])[0], Choices(), scratch.outbox))
        [staged] = sent(stage(*task, ReadOptions(workers)))
        with store.changing() as writer:
            writer.initialise(scratch)
            writer.commit({RankKey("job", 0): staged.ready("", scratch.folder)})
    warehouse = tracewh.open(root)

    def elsewhere(function, tasks):
        return [sent(function(task)) for task in sent(tasks)]

    done = materialize(warehouse._session, store.committed(), ["op_breakdown"], elsewhere)
    assert done["written"].to_pylist() == [1]


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong"}, "rejects the credentials"),
        ({"AWS_ACCESS_KEY_ID": "nobody"}, "rejects the credentials"),
        ({"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "there are no credentials"),
        ({"AWS_ENDPOINT_URL": "closed"}, "does not answer"),
        ({"AWS_PROFILE": "absent"}, "AWS settings"),
    ],
)
def test_a_bad_setting_is_one_line(s3, stored, traces, tmp_path, monkeypatch, setting, problem):
    before = s3.keys(str(stored.path))
    with s3_server.closed_port() as closed:
        for name, text in setting.items():
            monkeypatch.setenv(name, closed if text == "closed" else text)
        for attempt in (
            lambda: stored.sql("FROM ranks"),
            lambda: stored.drop("balanced"),
            lambda: tracewh.ingest(trace(tmp_path / "t.json"), stored.path),
            lambda: tracewh.ingest(traces, tmp_path / "wh"),
        ):
            with pytest.raises(TracewhError, match=problem) as raised:
                attempt()
            assert "\n" not in str(raised.value)

    assert s3.keys(str(stored.path)) == before


def test_one_who_may_only_read_can_query(stored, traces, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", s3_server.READER)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", s3_server.READER_SECRET)

    assert tracewh.ingest(traces, stored.path).runs()["run"].to_pylist() == ["balanced"]
    with pytest.raises(TracewhError, match=r"Cannot write s3://.*access is denied"):
        tracewh.ingest(trace(tmp_path / "t.json"), stored.path)


def test_a_wrong_address_is_one_line(s3, stored, tmp_path):
    file, absent = trace(tmp_path / "t.json"), f"{s3.place()}/absent"
    for attempt, problem in [
        (lambda: tracewh.ingest(file, "s3://absent/wh"), "has no bucket absent"),
        (lambda: tracewh.ingest("s3://absent/t.json", tmp_path), "has no bucket absent"),
        (lambda: tracewh.open(absent), "There is no warehouse at s3://"),
        (lambda: tracewh.open("s3://"), "not of the form"),
        (lambda: tracewh.open("s3://id:secret@bucket/wh"), "^An s3:// address takes no cred"),
        (lambda: tracewh.open("gs://bucket/wh"), "cannot be at gs://"),
        (lambda: stored.sql(f"FROM '{absent}.parquet'"), r"^s3://\S+ does not exist\.$"),
        (lambda: stored.sql(f"COPY ranks TO '{absent}.csv'"), "^SQL cannot write"),
    ]:
        with pytest.raises(TracewhError, match=problem):
            attempt()


@pytest.mark.slow
def test_only_a_store_needs_the_extra(tmp_path):
    trace(tmp_path / "t.json")
    script = """
import runpy, sys, tracewh
tracewh.ingest("t.json").materialize(["op_breakdown"])
assert not {"boto3", "botocore", "fsspec"} & sys.modules.keys()
sys.modules["boto3"] = None
runpy.run_module("tracewh", run_name="__main__")
"""
    command = [sys.executable, "-c", script, "runs", "-w", "s3://bucket/wh"]

    result = cli_support.run(*command, cwd=tmp_path)

    assert result.returncode == 1
    assert "pip install" in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr
