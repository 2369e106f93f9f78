"""A question asked again reads no events, and its answer is never out of date."""

from dataclasses import replace

import pytest

import tracewh
from tests.cli_support import output
from tests.traces import kernel, write_trace
from tracewh.query import library, session, summaries


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TRACEWH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "summaries"


@pytest.fixture
def queries(monkeypatch):
    """Grows by one with each database that is opened."""
    opened, connect = [], session.connect
    monkeypatch.setattr(session, "connect", lambda: opened.append(None) or connect())
    return opened


def load(folder, dur_us=10, run="job"):
    trace = write_trace(folder / f"{run}.json", [kernel("gemm", 5, dur_us)])
    return tracewh.ingest(trace, folder / "warehouse", run=run, replace=True).path


def compute_ns(path, run="job"):
    return tracewh.open(path).view("temporal_breakdown", run=run)["compute_ns"].to_pylist()


def files(cache):
    return sorted(path for path in cache.rglob("*") if path.is_file())


def test_a_view_read_again_runs_no_query(tmp_path, queries):
    path = load(tmp_path)
    first = tracewh.open(path).view("kernel_breakdown")
    assert queries
    queries.clear()

    assert tracewh.open(path).view("kernel_breakdown") == first
    assert not queries


@pytest.mark.slow
def test_analyze_again_prints_the_same_without_the_events(examples, tmp_path):
    first = output("analyze", examples / "slow_kernel_skewed", cwd=tmp_path)
    events = list(tmp_path.glob("warehouse/events/*/*/*.parquet"))
    for file in events:
        file.write_bytes(b"")

    assert len(events) == 4
    assert output("analyze", cwd=tmp_path) == first


def test_a_new_ingest_is_seen(tmp_path):
    assert compute_ns(load(tmp_path, 10)) == [10_000]
    assert compute_ns(load(tmp_path, 20)) == [20_000]


def test_an_own_rule_is_seen_as_it_comes_and_goes(tmp_path):
    path = load(tmp_path)
    assert compute_ns(path) == [10_000]
    (rule := path / "sql" / "kernel_class.sql").parent.mkdir()

    rule.write_text("CREATE OR REPLACE MACRO kernel_class(kind, name) AS 'communication';")
    assert compute_ns(path) == [0]
    rule.unlink()
    assert compute_ns(path) == [10_000]


def test_a_release_with_other_sql_does_not_use_them(tmp_path, monkeypatch):
    path = load(tmp_path)
    assert compute_ns(path) == [10_000]
    text = "CREATE OR REPLACE MACRO kernel_class(kind, name) AS 'communication';"

    rules = library._builtin()
    monkeypatch.setitem(rules, "kernel_class", replace(rules["kernel_class"], text=text))

    assert compute_ns(path) == [0]


def test_an_own_view_is_computed_each_time(tmp_path):
    path = load(tmp_path)
    (path / "sql").mkdir()
    view = "CREATE OR REPLACE VIEW drawn AS SELECT run, rank, uuid()::VARCHAR AS id FROM ranks;"
    (path / "sql" / "drawn.sql").write_text(view)

    assert tracewh.open(path).view("drawn") != tracewh.open(path).view("drawn")


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-9], lambda b: b[::-1]])
def test_a_damaged_one_is_made_again(tmp_path, cache, damage):
    compute_ns(path := load(tmp_path))
    [file] = files(cache)
    file.write_bytes(damage(sound := file.read_bytes()))

    assert compute_ns(path) == [10_000]
    assert file.read_bytes() == sound


def test_a_cache_that_cannot_be_written_costs_only_time(tmp_path, cache):
    cache.parent.write_text("a file where its folder should be")

    assert compute_ns(load(tmp_path)) == [10_000]


def test_dropping_a_run_removes_its_own(tmp_path, cache):
    compute_ns(load(tmp_path, run="kept"), "kept")
    kept = files(cache)
    compute_ns(path := load(tmp_path))
    assert len(files(cache)) == 2

    tracewh.open(path).drop("job")

    assert files(cache) == kept


def test_the_oldest_make_room(tmp_path, cache, monkeypatch):
    monkeypatch.setattr(summaries, "MAX_TOTAL_BYTES", 5000)
    monkeypatch.setattr(summaries, "WRITES_PER_SWEEP", 1)
    compute_ns(load(tmp_path))
    [oldest] = files(cache)

    for dur_us in (20, 30):
        compute_ns(load(tmp_path, dur_us))

    assert len(files(cache)) == 2
    assert not oldest.exists()


def test_a_setting_of_one_session_reaches_no_other(tmp_path):
    trace = write_trace(tmp_path / "job.json", [kernel("a", 5, 1), kernel("b", 9, 1)])
    changed = tracewh.ingest(trace, tmp_path / "warehouse")
    changed.sql("SET GLOBAL default_order = 'DESC'")

    assert changed.view("gpu_events")["name"].to_pylist() == ["b", "a"]
    assert tracewh.open(changed.path).view("gpu_events")["name"].to_pylist() == ["a", "b"]


def test_a_user_with_no_home_needs_no_cache(tmp_path, monkeypatch):
    for variable in ("TRACEWH_CACHE", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setattr("pwd.getpwuid", lambda uid: {}[uid])

    path = load(tmp_path)
    assert compute_ns(path) == [10_000]
    tracewh.open(path).drop("job")
