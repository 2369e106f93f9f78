import pickle
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import tracewh
from tests.traces import kernel, op, write_trace
from tracewh.errors import TracewhError
from tracewh.query.library import Library
from tracewh.query.materialize.update import materialize
from tracewh.query.session import Session
from tracewh.storage.schema import DATA_TABLES
from tracewh.storage.store import store_of

pytestmark = pytest.mark.slow


def read(db, view):
    folder = db.path / "analyses" / view
    return pl.read_parquet(folder, hive_schema={"run": pl.String, "rank": pl.Int32})


def done(db, *views, run=None):
    table = db.materialize(views, run)
    return {row.pop("view"): tuple(row.values()) for row in table.to_pylist()}


def own(db, name, sql):
    (db.path / "sql").mkdir(exist_ok=True)
    (db.path / "sql" / f"{name}.sql").write_text(sql)


@pytest.fixture
def db(warehouse):
    return warehouse([op("a", 1, 2)], [op("b", 1, 3)])


def test_polars_reads_every_view_in_plain_types(examples, tmp_path):
    db = tracewh.ingest(examples / "balanced", tmp_path, run="a b/7")
    views = db.materialize()["view"].to_pylist()
    assert "op_tree" not in views
    for view in views:
        assert not any(t.is_nested() or t.is_decimal() for t in read(db, view).dtypes), view
    for view in ("steps", "kernel_breakdown", "clock_offsets"):
        assert read(db, view).to_dicts() == db.view(view).to_pylist()
    assert set(db.materialize()["written"].to_pylist()) == {0}


def test_on_a_copy_other_views_files_stay(db, tmp_path):
    done(db, "op_breakdown", "clock_offsets")
    copy = tracewh.open(shutil.copytree(db.path, tmp_path / "copy", copy_function=shutil.copyfile))
    assert done(copy, "clock_offsets") == {"clock_offsets": (2, 0, 0)}
    assert read(copy, "op_breakdown")["name"].to_list() == ["a", "b"]


def test_only_what_changed_is_redone(db, tmp_path):
    done(db, "op_breakdown", "clock_offsets", "steps")
    other = write_trace(tmp_path / "new.json", [op("c", 1, 4)], rank=1)
    tracewh.ingest(other, db.path, run="job", replace=True)
    assert done(db, "op_breakdown", "clock_offsets") == {
        "op_breakdown": (1, 1, 0),
        "clock_offsets": (2, 0, 0),
        "steps": (0, 1, 1),
    }
    assert read(db, "op_breakdown")["name"].to_list() == ["a", "c"]
    (db.path / "analyses/op_breakdown/run=job/rank=0/data.parquet").unlink()
    assert done(db, "op_breakdown") == {"op_breakdown": (1, 1, 0)}


def test_own_views_follow_the_sql_that_they_use(db):
    own(db, "mine", "SELECT run, rank, sum(twice(dur_ns)) n, list(name) l FROM events GROUP BY ALL")
    for factor in (2, 3):
        own(db, "twice", f"CREATE MACRO twice(x) AS {factor} * x")
        assert done(db, "mine") == {"mine": (2, 0, 0)}
        assert read(db, "mine").row(0) == (2000 * factor, '["a"]', "job", 0)
    assert read(db, "mine")["n"].dtype == pl.Int64


def test_drop_removes_the_runs_rows_everywhere(db, tmp_path):
    tracewh.ingest(write_trace(tmp_path / "t.json", [op("c", 1, 4)]), db.path, run="other")
    own(db, "totals", "SELECT run, rank, count(*) AS n FROM events GROUP BY ROLLUP (run, rank)")
    assert done(db, "op_breakdown", "totals")["totals"] == (1, 0, 0)
    db.drop("job")
    assert read(db, "op_breakdown")["run"].to_list() == ["other"]
    assert not (db.path / "analyses/totals").exists()


def test_a_broken_view_is_named_and_stops_no_other(db):
    own(db, "broken", "SELECT nothing FROM events")
    with pytest.raises(TracewhError, match="broken is not written"):
        db.materialize(["broken", "op_breakdown"])
    assert len(read(db, "op_breakdown")) == 2


def test_tasks_can_run_elsewhere(db):
    def elsewhere(function, tasks):
        assert [len(task.snapshot) for task in tasks] == [1, 1]
        function, tasks = pickle.loads(pickle.dumps((function, tasks)))
        return pickle.loads(pickle.dumps([function(task) for task in tasks]))

    materialize(
        Session(db.path),
        store_of(db.path).committed(),
        ["op_breakdown"],
        elsewhere,
        ranks_at_once=1,
    )
    assert read(db, "op_breakdown")["name"].to_list() == ["a", "b"]


def test_views_across_ranks_open_no_events_or_args(examples, tmp_path):
    db = tracewh.ingest(examples / "slow_kernel_skewed", tmp_path / "wh")
    library = Library()
    across = [v for v in library.view_names() if v[0] != "_" and library.scope_of(v) == "run"]
    sizes = []

    def without_the_tables(function, tasks):
        sizes.extend(len(task.snapshot) for task in tasks)
        hidden = DATA_TABLES if tasks[0].partials else ()
        for table in hidden:
            (db.path / table).rename(tmp_path / table)
        results = [function(task) for task in tasks]
        for table in hidden:
            (tmp_path / table).rename(db.path / table)
        assert bool(hidden) == (set(tasks[0].views) == set(across))
        return results

    table = materialize(db._session, store_of(db.path).committed(), across, without_the_tables, 2)

    assert sizes == [2, 2, 4]
    assert table["view"].to_pylist() == across
    assert {p.name for p in (db.path / "analyses").glob("[!.]*")} == set(across)
    assert "straggler" in read(db, "findings")["finding"]
    for view in across:
        live = pl.from_arrow(db.view(view))
        assert_frame_equal(read(db, view), live, check_row_order=False, check_column_order=False)


def test_partial_views_are_kept_by_rank_and_dropped_with_the_run(db, tmp_path):
    def kept():
        return {p: p.stat().st_mtime_ns for p in (db.path / "analyses/.partial").rglob("*.parquet")}

    done(db, "trace_health")
    before = kept()
    other = write_trace(tmp_path / "new.json", [kernel("k", 1, 4)], rank=1)
    tracewh.ingest(other, db.path, run="job", replace=True)

    assert done(db, "trace_health") == {"trace_health": (2, 0, 0)}
    assert [path.parent.name for path, time in kept().items() if time != before[path]] == ["rank=1"]
    assert read(db, "trace_health").filter(problem="no_launch")["rank"].to_list() == [1]
    shutil.rmtree(db.path / "analyses/trace_health")
    db.drop("job")
    assert not kept()


@pytest.mark.parametrize("header", ["", "-- @scope: rank\n"], ids=["any scope", "rank scope"])
def test_own_sql_under_a_view_across_ranks_applies(warehouse, header):
    db = warehouse([kernel("k", 1, 2)], [kernel("k", 1, 2)])
    done(db, "trace_health")
    assert "no_launch" in read(db, "trace_health")["problem"]
    select = f"{header}SELECT *, ts_ns AS launch_ts_ns FROM gpu_events WHERE "

    own(db, "_launched", select + "rank = 1")
    done(db, "trace_health")
    assert read(db, "trace_health").filter(problem="no_launch")["rank"].to_list() == [1]

    own(db, "_launched", select + "nothing")
    with pytest.raises(TracewhError, match=r"^trace_health is not written: [^\n]*nothing[^\n]*$"):
        done(db, "trace_health")
    assert not (db.path / "analyses/trace_health").exists()
