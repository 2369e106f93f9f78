"""What a session does to save time and memory changes no answer."""

import tempfile

import duckdb
import pyarrow as pa
import pytest

import tracewh
from tests.jobs import JOBS
from tracewh.query import memory, merging, session
from tracewh.query.session import Session

pytestmark = pytest.mark.slow
LIMIT = "SELECT parse_formatted_bytes(current_setting('memory_limit'))"


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    return tracewh.ingest(JOBS["slow_gpu"].write(folder / "job"), folder / "warehouse").path


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Summaries are off, and temporary files go to this folder."""
    monkeypatch.setattr(session, "summary_of", lambda *_: None)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


def test_merged_files_give_the_same_diagnosis(path, scratch, monkeypatch):
    expected = tracewh.open(path).analyze().to_dict()
    monkeypatch.setattr(merging, "LEAST_FILES", 2)
    warehouse = tracewh.open(path)

    assert warehouse.analyze().to_dict() == expected
    assert any("/dev/fd/" in select for select in warehouse._session._merger._instead.values())


def test_rows_too_many_to_keep_give_the_same_findings(path, scratch, monkeypatch):
    expected = tracewh.open(path).view("findings", "job")
    monkeypatch.setattr(session, "MAX_KEPT_VALUES", 50)
    warehouse = tracewh.open(path)

    assert warehouse.view("findings", "job") == expected
    kept = {view for view, _ in warehouse._session._kept_of(frozenset(["job"]))}
    assert expected.num_rows and "_focus" in kept and "_focus_work" not in kept


def test_merged_files_do_not_outlast_their_ingest(tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "LEAST_FILES", 2)
    monkeypatch.setattr(merging, "_LEAST_SCANS", 1)
    short, long = (JOBS["slow_gpu"]._replace(steps=steps) for steps in (1, 2))
    warehouse = tracewh.ingest(short.write(tmp_path / "job"), tmp_path / "warehouse")
    before = warehouse.view("ranks")["entries"][0].as_py()

    tracewh.ingest(long.write(tmp_path / "job"), warehouse.path, replace=True)

    assert warehouse.view("ranks")["entries"].to_pylist() == [2 * before] * 2


def test_with_nowhere_to_merge_the_files_themselves_serve(path, scratch, monkeypatch):
    expected = tracewh.open(path).view("stragglers")
    monkeypatch.setattr(merging, "LEAST_FILES", 2)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch / "absent"))

    assert tracewh.open(path).view("stragglers") == expected


def test_only_built_in_queries_are_bound(path, scratch, monkeypatch):
    monkeypatch.setattr(memory, "BYTES_PER_CORE", 1 << 20)
    [(usual,)] = duckdb.connect().sql(LIMIT).fetchall()
    opened = Session(path)

    assert opened.query(LIMIT, is_select=True)[0][0].as_py() < usual
    assert opened.query(LIMIT)[0][0].as_py() == pytest.approx(usual, 0.05)


def test_a_query_that_cannot_spill_gets_all_the_memory(path, scratch, monkeypatch):
    monkeypatch.setattr(memory, "BYTES_PER_CORE", 1 << 20)
    numbers = "SELECT len(list(range)) AS size FROM range(20_000_000)"

    assert Session(path).query(numbers, is_select=True) == pa.table({"size": [20_000_000]})
