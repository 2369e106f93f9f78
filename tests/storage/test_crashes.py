"""Wherever a writer stops, each rank is whole or absent, and the same command then succeeds."""

import os
import shutil
import subprocess
import sys

import duckdb
import pytest

import tracewh
from tests.traces import frame, op, rows, write_trace

pytestmark = pytest.mark.slow

CONTENT = """
    SELECT run, rank, entries, list(name ORDER BY name) FROM ranks FULL JOIN (
        SELECT run, rank, name FROM events UNION ALL SELECT run, rank, name FROM frames
        UNION ALL SELECT run, rank, args FROM args
    ) USING (run, rank) GROUP BY ALL
"""
# Copies the warehouse just before each change to it, which is what a kill there would leave: no
# handler runs, and the copy's locks are free. One process thus stands in for a hundred killed.
RECORDER = """
import os, shutil, sys, threading, tracewh
root, states, command = sys.argv[1:]
lock, busy, seen = threading.RLock(), [], []

def hook(event, args):
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir"):
        with lock:
            if busy:
                return
            busy.append(True)
            # Whatever lies inside a scratch folder is left over in the same way.
            names = sorted(
                os.path.join(folder, name)
                for folder, folders, files in os.walk(root) if "/.staging-" not in folder
                for name in folders + files
            )
            state = [(name, os.stat(name).st_ino) for name in names]
            if state and state not in seen:
                seen.append(state)
                # Another thread may be emptying its scratch folder.
                try:
                    shutil.copytree(root, f"{states}/{len(seen):03}")
                except shutil.Error:
                    pass
            busy.clear()

sys.addaudithook(hook)
exec(command)
"""


def record(path, name, count=1):
    write_trace(path, [frame(name, 1, 99), *(op(name, 2, 1, note=name) for _ in range(count))])


def content(warehouse):
    return {(run, rank): rest for run, rank, *rest in rows(warehouse, CONTENT)}


def content_in_shell(root):
    with duckdb.connect(root / "catalog.duckdb", read_only=True) as shell:
        return {(run, rank): rest for run, rank, *rest in shell.sql(CONTENT).fetchall()}


def assert_no_leftovers(warehouse):
    root, commits = warehouse.path, rows(warehouse, "SELECT run, rank, ingest_id FROM ranks")
    hidden = {path.name for path in root.glob(".*")}
    assert hidden <= {".lock", ".catalog-stamp"}
    assert {path.name for path in root.glob("*/run=*")} == {f"run={c[0]}" for c in commits}
    stored = {path.stem for path in root.glob("*/*/*/*")}
    assert stored == {"rank", *(commit[2] for commit in commits)}


@pytest.mark.parametrize("action", ["first ingest", "ingest", "replace", "drop"])
def test_a_kill_at_any_point_leaves_whole_ranks(tmp_path, action):
    root, job, before = tmp_path / "wh", tmp_path / "job", {}
    record(job / "rank0.json", "old")
    if action != "first ingest":
        record(tmp_path / "earlier.json", "earlier")
        held = [tmp_path / "earlier.json", *([] if action == "ingest" else [job])]
        before = content(tracewh.ingest(held, root))
    record(job / "rank0.json", "new", count=2)
    command = f"tracewh.ingest({str(job)!r}, {str(root)!r}, replace={action == 'replace'})"
    if action == "drop":
        command = f"tracewh.open({str(root)!r}).drop('job')"
    subprocess.run([sys.executable, "-c", RECORDER, root, tmp_path / "at", command], check=True)
    after = content(tracewh.open(root))
    states = sorted((tmp_path / "at").iterdir())
    if action == "first ingest":
        # Once the warehouse exists, this is an ingest like any other.
        states = [state for state in states if not list(state.glob("*/run=*"))]
    assert len(states) > 5
    assert before != after

    for state in states:
        shutil.rmtree(root)
        shutil.copytree(state, root)
        if (root / "tracewh.json").exists():
            assert content_in_shell(root) in (before, after), state
            assert content(tracewh.open(root)) in (before, after), state
        if action == "drop" and not list(root.glob("*/run=job")):
            # Nothing of the run is left to drop, so any other writer clears up.
            tracewh.ingest(tmp_path / "earlier.json", root)
        else:
            exec(command)
        warehouse = tracewh.open(root)
        assert content(warehouse) == after, state
        assert_no_leftovers(warehouse)


def test_a_writer_that_is_really_killed_holds_no_lock(tmp_path):
    record(tmp_path / "job/rank0.json", "new")
    script = """
import os, sys, tracewh
sys.addaudithook(lambda e, a: e == "os.rename" and "rank.parquet" in str(a[1]) and os._exit(9))
tracewh.ingest("job", "wh")
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert content(tracewh.open(tmp_path / "wh")) == {}

    warehouse = tracewh.ingest(tmp_path / "job", tmp_path / "wh")

    assert list(content(warehouse)) == [("job", 0)]
    assert_no_leftovers(warehouse)


@pytest.mark.parametrize(("limit", "has_catalog"), [(0, True), (60_000, True), (20_000, False)])
def test_a_full_disk_is_one_line_and_loses_nothing(tmp_path, limit, has_catalog):
    root = tmp_path / "wh"
    record(tmp_path / "job/rank0.json", "old")
    before = content(tracewh.ingest(tmp_path / "job", root))
    write_trace(tmp_path / "job/rank0.json", [op(os.urandom(99).hex(), 1, 1) for _ in range(2000)])
    if not has_catalog:
        (root / "catalog.duckdb").unlink()
    script = f"""
import resource, runpy
resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
runpy.run_module("tracewh", run_name="__main__")
"""
    command = [sys.executable, "-B", "-c", script, "ingest", "job", "--replace", "-w", "wh"]

    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert result.returncode == 1
    [line] = result.stderr.splitlines()
    assert "Cannot write" in line
    assert content(tracewh.open(root)) == content_in_shell(root) == before
    assert_no_leftovers(tracewh.open(root))
    assert content(tracewh.ingest(tmp_path / "job", root, replace=True))["job", 0][0] == 2000
