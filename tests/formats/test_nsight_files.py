"""Nsight Systems' files: private, untrusted, damaged, and several ranks to a file."""

import gzip
import shutil
import sqlite3
from contextlib import closing

import pyarrow.parquet as pq
import pytest

import tracewh
from tests.formats.nsight_files import CUPTI, Export
from tests.traces import rows
from tracewh.api.loading import ingest_files

REPORT = b"NVIDIA Tegra Profiler Report 2026@1@0" + bytes(100)


def job(*pids, at=0):
    export = Export()
    for device, pid in enumerate(pids or [100]):
        for n in range(2):
            export.process(pid, device).launch(f"of_{pid}", at + 1000 * n, n + 1)
    return export


def altered(file, *statements):
    with closing(sqlite3.connect(file)) as raw:
        raw.executescript(";".join(statements))
    return file


def refusal(file, tmp_path):
    with pytest.raises(tracewh.TracewhError) as error:
        tracewh.ingest(file, tmp_path / "wh")
    [line] = str(error.value).splitlines()
    return line.removeprefix(f"{file} ")


def ranks(db):
    return rows(db, "SELECT DISTINCT run, rank, name FROM gpu_events ORDER BY ALL")


def test_nothing_of_the_environment_is_stored(tmp_path):
    export = job()
    export.add("TARGET_INFO_SYSTEM_ENV", name="DeviceEnvironment", value="HF_TOKEN=hunter2")
    export.add("META_DATA_CAPTURE", name="PROCESS_0:ENVIRONMENT_VARIABLE", value="KEY=hunter2")
    export.add("META_DATA_EXPORT", name="EXPORT_USER", value="hunter2")
    export.add("DIAGNOSTIC_EVENT", severity=2, text="hunter2", globalPid=1 << 48 | 100 << 24)
    export.add("ThreadNames", globalTid=1 << 48 | 5 << 24 | 5, nameId=export.string("hunter2"))

    db = tracewh.ingest(export.write(tmp_path / "job.sqlite"), tmp_path / "wh")

    stored = []
    for file in db.path.rglob("*.parquet"):
        # A dictionary page can hold text that no row uses.
        texts = list({"name", "pid", "tid", "cat"} & set(pq.read_schema(file).names))
        table = pq.ParquetFile(file, read_dictionary=texts).read()
        stored += [
            table.to_pylist(),
            *(c.dictionary.to_pylist() for n in texts for c in table[n].chunks),
        ]
    assert "of_100" in str(stored)
    assert "hunter2" not in str(stored)


def test_the_file_and_its_folder_are_left_as_they_were(tmp_path):
    file = altered(job().write(tmp_path / "in/what? #1%20.sqlite"), "PRAGMA journal_mode = WAL")
    before = file.read_bytes()

    db = tracewh.ingest(file, tmp_path / "wh", run="job")

    assert ranks(db) == [("job", 0, "of_100")]
    assert (list(file.parent.iterdir()), file.read_bytes()) == ([file], before)


def test_the_files_own_views_and_generated_columns_never_run(tmp_path):
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
    file = altered(
        job().write(tmp_path / "job.sqlite", without=["graphNodeId"]),
        f"CREATE VIEW NVTX_EVENTS AS {endless} SELECT i AS start, i AS end, i AS globalTid FROM n",
        f"ALTER TABLE {CUPTI}KERNEL ADD graphNodeId AS (correlationId + 40)",
    )

    db = tracewh.ingest(file, tmp_path / "wh")

    assert rows(db, "SELECT count(*) FROM gpu_events") == [(2,)]
    assert rows(db, "FROM args WHERE contains(args, 'graph node')") == []


@pytest.mark.parametrize(
    ("statement", "says"),
    [
        ("DROP TABLE StringIds", "is an SQLite database, but no Nsight Systems export"),
        ("CREATE TABLE rocpd_metadata_0a1b (tag)", "`rocpd convert -i job.sqlite --output-format"),
        ("CREATE TABLE StringTable (value)", "is a profile from nvprof"),
        (f"UPDATE {CUPTI}KERNEL SET start = 'soon'", "text or fractions where numbers belong"),
        (f"ALTER TABLE {CUPTI}KERNEL DROP [end]", f"has no column end in its table {CUPTI}KERNEL"),
        (f"DELETE FROM {CUPTI}KERNEL; DROP TABLE {CUPTI}RUNTIME", "nsys profile -t cuda,nvtx"),
    ],
)
def test_a_database_that_is_no_trace_gets_one_line(tmp_path, statement, says):
    assert says in refusal(altered(job().write(tmp_path / "job.sqlite"), statement), tmp_path)


@pytest.mark.parametrize("kept", [20, 5000, -4096])
def test_a_cut_export_gets_one_line(tmp_path, kept):
    file = job().write(tmp_path / "job.sqlite")
    file.write_bytes(file.read_bytes()[:kept])

    assert refusal(file, tmp_path).startswith("is an SQLite file that is cut short or corrupt.")


def test_an_export_that_is_being_written_is_refused(tmp_path):
    file = job().write(tmp_path / "job.sqlite")
    (tmp_path / "job.sqlite-journal").write_bytes(b"x")

    assert "unfinished" in refusal(file, tmp_path)


def test_a_compressed_or_renamed_export_is_the_same(tmp_path):
    file = job(100, 200).write(tmp_path / "plain.sqlite")
    (tmp_path / "job").mkdir()
    (tmp_path / "job/profile").write_bytes(gzip.compress(file.read_bytes()))

    db = tracewh.ingest(tmp_path / "job", tmp_path / "wh")

    assert ranks(db) == [("job", 0, "of_100"), ("job", 1, "of_200")]
    again = ingest_files(file, tmp_path / "wh", "job")
    assert [(each.status, each.rank) for each in again] == [("unchanged", 0), ("unchanged", 1)]


def fake_nsys(tmp_path, monkeypatch, script):
    (program := tmp_path / "bin/nsys").parent.mkdir()
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    (report := tmp_path / "in/my job.nsys-rep").parent.mkdir()
    report.write_bytes(REPORT)
    return report


def test_a_report_is_exported_elsewhere_if_nsys_is_there(tmp_path, monkeypatch):
    made, said = job().write(tmp_path / "made.sqlite"), tmp_path / "said"
    script = f'{shutil.which("cp")} "{made}" "$5"; echo "$1 $2 $3 $4 $6" > "{said}"'
    report = fake_nsys(tmp_path, monkeypatch, script)

    db = tracewh.ingest(report, tmp_path / "wh")

    assert ranks(db) == [("my job", 0, "of_100")]
    assert said.read_text() == f"export --type=sqlite --include-blobs=true -o {report}\n"
    assert list(report.parent.iterdir()) == [report]


def test_a_report_that_nsys_refuses_says_why(tmp_path, monkeypatch):
    report = fake_nsys(tmp_path, monkeypatch, "echo Report was created; echo in 2030 >&2; exit 1")

    assert refusal(report, tmp_path).endswith("It said: Report was created in 2030")


def test_without_nsys_a_report_gets_the_command_unless_its_export_is_beside(tmp_path, monkeypatch):
    report = fake_nsys(tmp_path, monkeypatch, "")
    (tmp_path / "bin/nsys").unlink()

    command = "nsys export --type=sqlite --include-blobs=true -o 'my job.sqlite' 'my job.nsys-rep'"
    assert f"`{command}`" in refusal(report, tmp_path)
    job().write(report.with_suffix(".sqlite"))
    assert ranks(tracewh.ingest(report.parent, tmp_path / "wh")) == [("in", 0, "of_100")]


def test_the_nodes_of_a_job_are_one_run_and_other_jobs_are_apart(tmp_path):
    job(1, 2).write(tmp_path / "in/node9.sqlite")
    job(3, 4, at=500).write(tmp_path / "in/node10.sqlite")
    job(5, 6, at=10**9).write(tmp_path / "in/later_rank3.sqlite")

    db = tracewh.ingest(tmp_path / "in", tmp_path / "wh")

    first = [("in", rank, f"of_{rank + 1}") for rank in range(4)]
    assert ranks(db) == [*first, ("later_rank3", 0, "of_5"), ("later_rank3", 1, "of_6")]


def test_a_file_of_one_process_states_its_rank_by_name(tmp_path):
    for rank in (2, 5):
        job(rank).write(tmp_path / f"in/rank_{rank}.sqlite")

    db = tracewh.ingest(tmp_path / "in", tmp_path / "wh")

    assert ranks(db) == [("in", 2, "of_2"), ("in", 5, "of_5")]


def test_ingesting_again_brings_back_a_dropped_rank_of_a_file(tmp_path):
    file = job(100, 200).write(tmp_path / "job.sqlite")
    db = tracewh.ingest(file, tmp_path / "wh")
    shutil.rmtree(db.path / "ranks/run=job/rank=0")

    outcomes = ingest_files(file, tmp_path / "wh")

    assert [(each.status, each.rank) for each in outcomes] == [("loaded", 0), ("unchanged", 1)]
    assert ranks(tracewh.open(db.path)) == [("job", 0, "of_100"), ("job", 1, "of_200")]
