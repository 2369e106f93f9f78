import pickle

import polars as pl
import pytest

import tracewh
from tests.traces import op, write_trace
from tracewh.errors import TracewhError
from tracewh.warehouse.layout import committed
from tracewh.warehouse.materialize import materialize
from tracewh.warehouse.session import Session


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

    materialize(Session(db.path), committed(db.path), ["op_breakdown"], elsewhere, ranks_at_once=1)
    assert read(db, "op_breakdown")["name"].to_list() == ["a", "b"]
