"""Ingesting again adds what is new, and loses nothing unless told to replace."""

import gzip
import json

import pytest

import tracewh
from tests.traces import frame, op, rows, value, write_trace
from tracewh.api.loading import ingest_files
from tracewh.formats import READER_VERSION
from tracewh.loading import file_info


@pytest.fixture
def ingest(tmp_path):
    return lambda **options: tracewh.ingest(tmp_path / "job", tmp_path / "wh", **options)


@pytest.fixture
def trace(tmp_path):
    entries = [frame("main", 1, 900), *(op("old", 2 + n, 1) for n in range(400))]
    return write_trace(tmp_path / "job/trace.json", entries)


def commits(warehouse):
    return rows(warehouse, "SELECT run, rank, ingest_id FROM ranks ORDER BY ALL")


def ops(warehouse):
    return rows(warehouse, "SELECT run, rank, name, count(*) FROM events GROUP BY ALL ORDER BY ALL")


def test_held_content_is_skipped_however_it_is_packed(ingest, trace):
    before = commits(ingest())
    trace.with_suffix(".json.gz").write_bytes(gzip.compress(trace.read_bytes()))

    assert commits(ingest()) == before
    trace.unlink()
    assert commits(ingest()) == before


@pytest.mark.slow
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_whole_file_takes_the_place_of_a_cut_one(ingest, trace, pack):
    whole = pack(trace.read_bytes())
    trace.write_bytes(whole[: len(whole) // 2])
    assert value(ingest(), "SELECT truncated FROM ranks")

    trace.write_bytes(whole)

    assert ops(ingest()) == [("job", 0, "old", 400)]


def test_a_cut_file_moves_to_the_rank_that_its_tail_states(ingest, trace):
    whole = json.dumps(json.loads(trace.read_text()) | {"distributedInfo": {"rank": 3}})
    trace.write_text(whole[:5000])
    ingest()
    trace.write_text(whole)

    assert ops(ingest()) == [("job", 3, "old", 400)]


def test_only_replace_overwrites_a_file_recorded_again(ingest, trace):
    ingest()
    write_trace(trace, [op("new", 5000, 1)])
    assert ops(ingest(replace=True)) == [("job", 0, "new", 1)]

    write_trace(trace, [op("newer", 9000, 1)])
    assert ops(ingest()) == [("job", 0, "new", 1), ("job.2", 0, "newer", 1)]


def test_skipped_debug_data_is_added_later_and_then_kept(ingest, trace):
    state = "SELECT skip_debug, (SELECT count(*) FROM frames) FROM ranks"

    assert rows(ingest(skip_debug=True), state) == [(True, 0)]
    assert rows(ingest(), state) == [(False, 1)]
    assert rows(ingest(skip_debug=True), state) == [(False, 1)]


@pytest.mark.slow
def test_a_newer_reader_reads_again_unless_that_would_lose_frames(ingest, trace, monkeypatch):
    before = commits(ingest())
    monkeypatch.setattr(file_info, "READER_VERSION", READER_VERSION + 1)
    monkeypatch.setattr("tracewh.loading.stage.READER_VERSION", READER_VERSION + 1)

    assert commits(ingest(skip_debug=True)) == before
    assert rows(ingest(), "SELECT run, reader_version FROM ranks") == [("job", READER_VERSION + 1)]


def test_a_dropped_run_can_be_ingested_again(ingest, trace):
    warehouse = ingest()
    warehouse.drop("job")

    assert list(warehouse.path.glob("*/run=*")) == []
    with pytest.raises(tracewh.TracewhError, match="no run job"):
        warehouse.drop("job")
    assert ops(ingest()) == [("job", 0, "old", 400)]


@pytest.mark.parametrize("is_first", [True, False])
def test_ingest_uses_none_of_a_warehouses_own_sql(ingest, trace, tmp_path, is_first):
    own, leak = tmp_path / "wh/sql", tmp_path / "leak.csv"
    if not is_first:
        ingest()
        write_trace(tmp_path / "job/rank1.json", [op("new", 5, 1)], rank=1)
    own.mkdir(parents=True)
    (own / "copy.sql").write_text(f"CREATE VIEW v AS SELECT 1; COPY (SELECT 1) TO '{leak}';")
    (own / "ranks.sql").write_text("CREATE VIEW ranks AS SELECT 1;")

    outcomes = ingest_files(tmp_path / "job", tmp_path / "wh")

    assert outcomes[0].status == "loaded"
    assert not leak.exists()
