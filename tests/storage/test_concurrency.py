"""Writers, readers and shells share a warehouse."""

import errno
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import tracewh
from tests.traces import op, rows, value, write_trace
from tracewh.query import session
from tracewh.storage.store import store_of

pytestmark = pytest.mark.slow

WHOLE = """
    SELECT run, rank, entries, count(name) FROM ranks FULL JOIN events USING (run, rank)
    GROUP BY ALL ORDER BY ALL
"""


def record(path, count, rank=0):
    return write_trace(path, [op("work", 1 + n, 1) for n in range(count)], rank)


def start(code, folder):
    return subprocess.Popen([sys.executable, "-c", f"import tracewh\n{code}"], cwd=folder)


def test_several_ingests_and_a_reader_all_succeed(tmp_path):
    for name in ("a", "b"):
        for rank in range(3):
            record(tmp_path / name / f"rank{rank}.json", 5, rank)
    writers = [start(f"tracewh.ingest({name!r}, 'wh')", tmp_path) for name in "aba"]

    while any(writer.poll() is None for writer in writers):
        if (tmp_path / "wh/tracewh.json").exists():
            assert {row[2:] for row in rows(tracewh.open(tmp_path / "wh"), WHOLE)} <= {(5, 5)}

    assert [writer.returncode for writer in writers] == [0, 0, 0]
    expected = [(name, rank, 5, 5) for name in "ab" for rank in range(3)]
    assert rows(tracewh.open(tmp_path / "wh"), WHOLE) == expected


def test_a_reader_during_replaces_sees_old_or_new(tmp_path):
    record(tmp_path / "1.json", 7)
    warehouse = tracewh.ingest(record(tmp_path / "0.json", 3), tmp_path / "wh", run="job")
    code = "for n in range(12): tracewh.ingest(f'{n % 2}.json', 'wh', run='job', replace=True)"

    with start(code, tmp_path) as writer:
        while writer.poll() is None:
            assert rows(warehouse, WHOLE) in ([("job", 0, 3, 3)], [("job", 0, 7, 7)])

    assert writer.returncode == 0


def test_a_new_commit_is_never_joined_to_old_data(tmp_path, monkeypatch):
    warehouse = tracewh.ingest(record(tmp_path / "job.json", 3), tmp_path / "wh")
    [old] = warehouse.path.glob("events/*/*/*")
    fetch, old_bytes = session._fetch, old.read_bytes()

    def fetch_after_a_commit(*query):
        monkeypatch.undo()
        tracewh.ingest(record(tmp_path / "job.json", 7), warehouse.path, replace=True)
        # As if the writer had yet to remove it.
        old.write_bytes(old_bytes)
        return fetch(*query)

    monkeypatch.setattr(session, "_fetch", fetch_after_a_commit)

    assert rows(warehouse, WHOLE) == [("job", 0, 7, 7)]


def test_an_open_shell_blocks_nobody_and_sees_changes(tmp_path):
    warehouse = tracewh.ingest(record(tmp_path / "a.json", 3), tmp_path / "wh")
    record(tmp_path / "b.json", 7)

    with duckdb.connect(warehouse.catalog, read_only=True) as shell:
        assert shell.sql(WHOLE).fetchall() == [("a", 0, 3, 3)]
        assert start("tracewh.ingest('b.json', 'wh').drop('a')", tmp_path).wait() == 0
        assert shell.sql(WHOLE).fetchall() == [("b", 0, 7, 7)]


def test_cleanup_spares_a_live_writer(tmp_path):
    with store_of(tmp_path / "wh").staging() as live:
        tracewh.ingest(record(tmp_path / "a.json", 3), tmp_path / "wh")

        assert live.folder.exists()


def test_a_read_only_copy_opens(tmp_path, monkeypatch):
    tracewh.ingest(record(tmp_path / "a.json", 3), tmp_path / "wh")
    root = (tmp_path / "wh").rename(tmp_path / "moved")
    mkdir = Path.mkdir

    # File modes would not stop the superuser.
    def refuse(path, *args, **options):
        if path.is_relative_to(root):
            raise OSError(errno.EROFS, "Read-only file system")
        mkdir(path, *args, **options)

    monkeypatch.setattr(Path, "mkdir", refuse)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    warehouse = tracewh.open(root)

    assert value(warehouse, "SELECT count(*) FROM events") == 3
    assert warehouse.catalog.is_relative_to(tmp_path / "cache")
    with duckdb.connect(warehouse.catalog, read_only=True) as shell:
        assert shell.sql(WHOLE).fetchall() == [("a", 0, 3, 3)]
