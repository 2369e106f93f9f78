import gzip
import json
from decimal import Decimal

import pyarrow as pa
import pytest

import tracewh
from tests.traces import BASE_NS, flow, frame, op, rows, value
from tracewh.errors import TracewhError
from tracewh.output.perfetto import trace_writer
from tracewh.output.perfetto.trace_writer import Content, write_trace
from tracewh.query.run import find_run
from tracewh.query.session import Session

pytestmark = pytest.mark.slow

HALVES = [
    {"ph": "B", "cat": "cpu_op", "name": "halves", "pid": 10, "tid": 10, "ts": 20},
    {"ph": "E", "pid": 10, "tid": 10, "ts": 25},
]
NAMED = {"ph": "M", "name": "process_name", "pid": 10, "args": {"name": "python"}}


def write(db, file, content):
    run = value(db, "SELECT min(run) FROM ranks")
    write_trace(file, find_run(Session(db.path), run), content)
    return file


def entries(file):
    return json.loads(file.read_text(), parse_float=Decimal)["traceEvents"]


def assert_round_trip(db, folder):
    rank = value(db, "SELECT min(rank) FROM ranks")
    again = tracewh.ingest(write(db, folder / "out.json.gz", Content({rank: 0})), folder / "again")
    assert again.view("events").num_rows > 0
    for table in ("events", "flows", "frames", "args"):
        select = f"SELECT * EXCLUDE (run, rank) FROM {table}"
        before = db.sql(f"{select} WHERE rank = {rank} ORDER BY event_id")
        assert again.sql(f"{select} ORDER BY event_id").equals(before), table
    select = (
        """SELECT json_merge_patch(header, '{"baseTimeNanoseconds": null}'), entries FROM ranks"""
    )
    assert rows(again, select) == rows(db, f"{select} WHERE rank = {rank}")


@pytest.mark.parametrize("path", ["transformer", "balanced/rank-1.pt.trace.json.gz"])
def test_an_example_survives_a_round_trip(example, tmp_path, path):
    assert_round_trip(example(path), tmp_path)


@pytest.mark.parametrize("folder", ["ascend", "mtia", "begin_end_pairs", "a100_event_sync"])
def test_a_dialect_survives_a_round_trip(reference, tmp_path, folder):
    assert_round_trip(reference(f"traces/public/{folder}"), tmp_path)


def test_odd_entries_are_written_as_they_came(warehouse, tmp_path, monkeypatch):
    monkeypatch.setattr(trace_writer, "ENTRIES_AT_ONCE", 5)
    odd = [
        NAMED,
        op('a "quoted"\n\\ é', 1, 2, pid="007", tid="stream 7", dims=[[1], None]) | {"tts": 4},
        op("lost", 0, 3),
        op("unreadable", "soon", 3),
        7,
        None,
        ["é"],
        {},
        {"entry": {"a": 1}},
        *HALVES,
        frame("f.py(1): f", 1, 9, tid=11, line=1),
        flow("f", 2, "0x1f") | {"bp": "e"},
        {"ph": "i", "name": "mark", "pid": -1, "tid": 0, "ts": 3, "s": "g", "id": 5},
    ]
    db = warehouse(odd)
    assert entries(write(db, tmp_path / "out.json", Content({0: 0}))) == odd
    assert_round_trip(db, tmp_path)


def test_times_since_the_epoch_keep_their_nanoseconds(warehouse, tmp_path):
    db = warehouse([op("a", "1700000000000000.001", 0.007)], baseTimeNanoseconds=0)
    file = write(db, tmp_path / "out.json", Content({0: 0}))
    [entry], base_ns = entries(file), json.loads(file.read_text())["baseTimeNanoseconds"]
    assert (base_ns + 1000 * entry["ts"], entry["dur"]) == (BASE_NS + 1, Decimal("0.007"))
    assert round(1000 * float(entry["ts"])) == 1000 * entry["ts"]


def test_merged_ranks_share_a_clock_but_no_pid_or_flow(warehouse, tmp_path):
    rank = [NAMED, op("a", 100, 5), flow("s", 100, 1), flow("f", 101, 1), flow("s", 102, "x")]
    db = warehouse(rank, rank)
    written = entries(write(db, tmp_path / "out.json", Content({0: 0, 1: 30_000})))
    names = {e["pid"]: e["args"]["name"] for e in written if e["name"] == "process_name"}
    assert [(names[e["pid"]], e["ts"]) for e in written if e["ph"] == "X"] == [
        ("rank 0: python (10)", 100),
        ("rank 1: python (10)", 70),
    ]
    ids = [e["id"] for e in written if "id" in e]
    assert (ids[0], ids[3], len(set(ids))) == (ids[1], ids[4], 4)
    assert max(ids) < trace_writer.first_free_id(find_run(Session(db.path)), [0, 1])


def test_an_offset_makes_no_time_negative(warehouse, tmp_path):
    file = write(warehouse([op("a", 1, 5)]), tmp_path / "out.json", Content({0: 9_000}))
    again = tracewh.ingest(file, tmp_path / "again")
    assert entries(file)[0]["ts"] > 0
    assert value(again, "SELECT ts_ns FROM events") == BASE_NS - 8_000


def test_entries_are_selected_changed_and_added(warehouse, tmp_path):
    db = warehouse([op("a", 1, 2, x=None), op("b", 5, 2), *HALVES, frame("f", 1, 9)])
    part = Content(
        {0: 0},
        events="name != 'b'",
        frames="false",
        changes=pa.table({"event_id": [0], "ts_ns": [BASE_NS + 3000], "args": ['{"y":1}']}),
        added=pa.table({"ph": ["C"], "pid": [10], "ts_ns": [BASE_NS + 4000]}),
    )
    assert entries(write(db, tmp_path / "out.json", part)) == [
        op("a", 3, 2, x=None, y=1),
        op("halves", 20, 5),
        {"ph": "C", "pid": 10, "ts": 4},
    ]


def test_the_name_decides_on_gzip_and_the_folder_is_made(warehouse, tmp_path):
    db = warehouse([op("a", 1, 2)])
    plain, packed = (
        write(db, tmp_path / "a" / "b" / name, Content({0: 0})) for name in ("t", "t.gz")
    )
    assert gzip.decompress(packed.read_bytes()) == plain.read_bytes()
    assert sorted(plain.parent.iterdir()) == [plain, packed]


@pytest.mark.parametrize("name", ["", "file/out.json", "new/", "a\0b", "x" * 300])
def test_a_bad_path_is_explained(warehouse, tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(TracewhError, match="Cannot write"):
        write(warehouse([op("a", 1, 2)]), f"{tmp_path}/{name}", Content({0: 0}))


@pytest.mark.parametrize("part", [Content({0: 0}, events="no_such_column"), Content({3: 0})])
def test_a_failure_leaves_the_old_file(warehouse, tmp_path, part):
    db = warehouse([op("a", 1, 2)])
    file = write(db, tmp_path / "out" / "t.json", Content({0: 0}))
    with pytest.raises(TracewhError):
        write(db, file, part)
    assert list(file.parent.iterdir()) == [file]
    assert entries(file) == [op("a", 1, 2)]
