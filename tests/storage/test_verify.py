"""Damage to stored files is found, stops only what needs those files, and is mended by ingest."""

import hashlib
import json
import random
import re
import shutil
from pathlib import Path

import pytest

import tracewh
from tests import cli_support
from tests.traces import call, frame, kernel, op, rows, step, write_trace
from tracewh.api.loading import ingest_files
from tracewh.storage.schema import TABLES

pytestmark = pytest.mark.slow
KERNELS = "SELECT run, rank, name, dur_ns FROM gpu_events"
EXPECTED = [(run, n, f"{run}{n}", 9000) for run in ("first", "second") for n in (0, 1)]


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("traces")
    for run, rank, name, _ in EXPECTED:
        entries = [step(1, 1, 99), op("op", 2, 9), call(3, 1, 1), frame("f", 2, 9)]
        write_trace(folder / run / f"{rank}.json", [*entries, kernel(name, 5, 9, 1)], rank)
    return folder


@pytest.fixture
def db(traces, tmp_path):
    return tracewh.ingest(traces, tmp_path / "wh")


def file_of(db, table, run="first", rank=0):
    [file] = (db.path / table / f"run={run}" / f"rank={rank}").iterdir()
    return file


def flip(file, chance):
    data = bytearray(file.read_bytes())
    data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    file.write_bytes(data)


def cut(file, chance):
    file.write_bytes(file.read_bytes()[: chance.randrange(file.stat().st_size)])


def remove(file, _chance):
    file.unlink()


def test_a_commit_records_what_md5sum_gives(db):
    [(files,)] = rows(db, "SELECT files FROM ranks WHERE run = 'first' AND rank = 0")

    data = file_of(db, "events").read_bytes()
    assert json.loads(files)["events"] == {"bytes": len(data), "md5": hashlib.md5(data).hexdigest()}
    assert cli_support.output("verify", "-w", db.path) == "4 ranks: no damage found\n"


def test_random_damage_is_all_found_and_mended(db, traces):
    chance = random.Random(20)
    for _ in range(20):
        files = chance.sample(sorted(db.path.glob("*/run=*/*/*.parquet")), chance.randint(1, 4))
        for file in files:
            chance.choice([flip, flip, cut, remove])(file, chance)

        found = {db.path / name for name in db.verify()["file"].to_pylist()}

        # With its commit gone, nothing can be said of a rank's other files.
        commits = {file.parts[-3:-1] for file in files if file.name == "rank.parquet"}
        hidden = {f for f in files if f.parts[-3:-1] in commits and f.name != "rank.parquet"}
        assert found == set(files) - hidden
        outcomes = ingest_files(traces, db.path)
        assert sum(o.status == "loaded" for o in outcomes) == len({f.parts[-3:-1] for f in files})
        assert db.verify().num_rows == 0
        assert sorted(rows(db, KERNELS)) == EXPECTED


def test_every_bit_of_a_commits_seal_counts(db):
    file = file_of(db, "ranks")
    sound = file.read_bytes()
    for at in range(sound.rindex(b"tracewh.md5") - 2, sound.rindex(b"seal:") + 40):
        file.write_bytes(sound[:at] + bytes([sound[at] ^ 1 << at % 8]) + sound[at + 1 :])
        assert db.verify("first")["problem"].to_pylist() == ["is damaged"], at


def test_the_command_names_each_file_with_its_run_rank_and_trace(db, traces):
    flip(file_of(db, "args", rank=1), random.Random(0))
    (events := file_of(db, "events", "second")).unlink()

    result = cli_support.cli("verify", "-w", db.path)

    assert result.returncode == 1
    first, second = result.stdout.splitlines()
    assert "(run first, rank 1) does not match its checksum" in first
    assert second.startswith(f"{events} (run second, rank 0) is missing.")
    assert f"ingest {traces / 'second/0.json'} again" in second
    assert cli_support.cli("verify", "first", "-w", db.path).stdout == f"{first}\n"
    assert "no run third" in cli_support.error(cli_support.cli("verify", "third", "-w", db.path))


@pytest.mark.parametrize("harm", [cut, remove])
@pytest.mark.parametrize("table", ["events", "symbols", "ranks"])
def test_only_what_needs_a_damaged_file_fails(db, tmp_path, table, harm):
    if (table, harm) == ("ranks", remove):
        file_of(db, "events").unlink()
        harm = cut
    harm(file := file_of(db, table), random.Random(1))
    joined = "SELECT count(*) FROM gpu_events JOIN ranks USING (run, rank) WHERE category <> '' AND"

    assert rows(db, f"{joined} run = 'second'") == [(2,)]
    assert rows(db, f"{joined} run = 'first' AND rank = 1") == [(1,)]
    assert db.analyze("second").to_dict()["step_ns"] == 99_000
    for _ in range(2):
        db.export(tmp_path / "out.json", "second")
    with pytest.raises(tracewh.TracewhError) as error:
        rows(db, f"{joined} true")
    assert str(error.value).startswith(f"{file} (run first, rank 0) ")
    with pytest.raises(tracewh.TracewhError, match="To mend it, ingest"):
        db.analyze("first").to_dict()
    assert [row["ranks"] for row in db.runs().to_pylist()] == [2, 2]
    db.drop("first")
    assert sorted(rows(db, KERNELS)) == EXPECTED[2:]
    assert not list(db.path.glob("*/run=first/*/*"))


@pytest.mark.parametrize("harm", [cut, remove])
def test_no_filter_or_view_passes_over_a_damaged_file(db, tmp_path, harm):
    harm(file_of(db, "events"), random.Random(1))
    filters = ("kind = 'kernel'", "dur_ns > 0", "name IS NOT NULL", "step IN (1, 2)", "rank = 0")
    queries = [f"SELECT count(*) FROM events WHERE run = 'first' AND {each}" for each in filters]
    views = ("kernel_breakdown", "op_breakdown", "steps", "gpu_gaps", "temporal_breakdown")

    for query in [*queries, *(f"FROM {view}" for view in views)]:
        with pytest.raises(tracewh.TracewhError, match="To mend it"):
            db.sql(query)
    for view in views:
        with pytest.raises(tracewh.TracewhError, match="To mend it"):
            db.view(view, "first", 0)
    with pytest.raises(tracewh.TracewhError, match="To mend it"):
        db.export(tmp_path / "out.json", "first")
    assert sum(db.materialize(run="second")["written"].to_pylist()) > 0


@pytest.mark.parametrize("named", [None, "mine"])
def test_the_remedy_mends_a_run_of_any_name(traces, tmp_path, named):
    db, run = tracewh.ingest(traces / "first", tmp_path / "wh", run=named), named or "first"
    file_of(db, "events", run).unlink()

    said = cli_support.cli("verify", "-w", db.path).stdout
    source, name = re.search(r"ingest (\S+) again with --run (\w+);", said).groups()
    tracewh.ingest(source, db.path, run=name)

    assert (db.verify().num_rows, db.runs()["run"].to_pylist()) == (0, [run])


def test_what_a_crashed_writer_left_is_no_damage(db):
    file_of(db, "ranks").unlink()
    (db.path / ".changing").touch()

    assert db.verify().num_rows == 0


def test_ranks_of_the_first_release_are_read_through(tmp_path, caplog):
    old = Path(__file__).with_name("formats") / "1"
    db = tracewh.open(shutil.copytree(old, tmp_path / "wh"))

    assert db.verify().num_rows == 0
    assert "3 rank(s) of cpu, gpu have no checksums" in caplog.text
    for table in TABLES:
        cut(file_of(db, table, "gpu", int(table == "ranks")), random.Random(2))
    assert len(db.verify("gpu")) == len(TABLES)
