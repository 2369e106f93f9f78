"""The commands, as a user runs them."""

import csv
import io
import os
import pty
import shutil
import signal
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.cli_support import BIN, cli, environment, error, output, rows, run
from tests.folders import ROOT
from tests.traces import frame, kernel, op, write_trace

pytestmark = pytest.mark.slow

COUNT_STEPS = "SELECT count(*) AS n FROM steps WHERE run = 'balanced';"


@pytest.fixture(scope="module")
def loaded(example):
    return example("balanced", "ddp_straggler").path


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_version_is_the_packages():
    expected = f"tracewh {version('tracewh')}\n"

    assert output("--version").startswith(expected)
    assert run(sys.executable, "-m", "tracewh", "--version").stdout.startswith(expected)


def test_help_imports_no_heavy_library():
    result = cli("--help", PYTHONPROFILEIMPORTTIME="1")

    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"duckdb", "numpy", "pyarrow", "rich"}


def test_warehouse_is_found_after_before_in_the_environment_and_by_default(loaded, tmp_path):
    expected = output("runs", cwd=loaded.parent)

    assert "balanced" in expected
    assert output("-w", tmp_path, "runs", "-w", loaded) == expected
    assert output("-w", loaded, "runs", TRACEWH_WAREHOUSE=str(tmp_path)) == expected
    assert output("runs", TRACEWH_WAREHOUSE=str(loaded)) == expected


def test_ingest_says_what_it_loaded_and_drop_removes_it(tmp_path):
    write_trace(tmp_path / "a.json", [op("mm", 1, 5), kernel("gemm", 6, 1)])

    first = cli("ingest", "a.json", "--run", "2026", "--jobs", "1", cwd=tmp_path)
    again = output("ingest", "a.json", "--run", "2026", cwd=tmp_path)

    assert (first.stdout, first.stderr) == ("2026: loaded 1 rank, 2 entries\n", "")
    assert again == "2026: 1 file already loaded\n"
    assert [row["run"] for row in rows("runs", cwd=tmp_path)] == ["2026"]
    assert output("drop", "2026", cwd=tmp_path) == "2026: dropped\n"
    assert rows("runs", cwd=tmp_path) == []


def test_skip_debug_and_replace_reach_the_ingester(tmp_path):
    main = frame("train.py(1): main", 1, 9)
    write_trace(tmp_path / "a.json", [op("old", 1, 5)])
    output("ingest", "a.json", cwd=tmp_path)
    write_trace(tmp_path / "a.json", [op("newer", 1, 5), main])

    output("ingest", "a.json", "--replace", "--skip-debug", cwd=tmp_path)

    everything = "SELECT run, name FROM events UNION ALL SELECT run, name FROM frames"
    assert rows("sql", everything, cwd=tmp_path) == [{"run": "a", "name": "newer"}]


@pytest.mark.parametrize("command", ["ingest", "analyze"])
def test_a_refused_file_gives_status_1_after_the_others_load(tmp_path, command):
    write_trace(tmp_path / "good.json", [kernel("gemm", 1, 5)])
    (tmp_path / "bad.json").write_text("hello")

    result = cli(command, "bad.json", "good.json", cwd=tmp_path)

    assert result.returncode == 1
    assert "good" in result.stdout
    [line] = result.stderr.splitlines()
    assert line.startswith("error: ") and "bad.json" in line


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["ingest", "missing.json"], "missing.json"),
        (["analyze", "missing.json"], "missing.json"),
        (["ingest", "config.json"], "config.json"),
        (["analyze", "config.json"], "config.json"),
        (["sql", "SELEC 1"], "SELEC"),
        (["sql", "FROM kernel_brekdown"], "kernel_breakdown"),
        (["sql", "SELECT totl_ns FROM kernel_breakdown"], "total_ns"),
        (["sql", b"SELECT '\xff'"], "UTF-8"),
        (["show", "kernel_brekdown"], "kernel_breakdown"),
        (["views", "kernel_brekdown"], "kernel_breakdown"),
        (["show", "steps", "--run", "balancd"], "balanced"),
        (["analyze", "--run", "balancd"], "balanced"),
        (["drop", "balancd"], "balanced"),
    ],
)
def test_a_mistake_gives_one_line_and_changes_nothing(loaded, tmp_path, words, named):
    (tmp_path / "config.json").write_text('{"lr": 0.1}')
    before = snapshot(loaded)

    assert named in error(cli(*words, "-w", loaded, cwd=tmp_path))
    assert snapshot(loaded) == before


@pytest.mark.parametrize("words", [["runs"], ["analyze"], ["shell"], ["ingest", "missing.json"]])
def test_a_failed_command_creates_no_warehouse(tmp_path, words):
    error(cli(*words, cwd=tmp_path))

    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "words", [["analyse"], ["ingest"], ["ingest", "a", "--jobs", "0"], ["runs", "-w", ""]]
)
def test_wrong_usage_gives_status_2(words):
    result = cli(*words)

    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("Usage: tracewh")


def test_show_narrows_to_a_run_and_rank(loaded):
    steps = rows("show", "steps", "--run", "ddp_straggler", "--rank", "2", "-w", loaded)

    assert [(row["rank"], row["step"]) for row in steps] == [(2, step) for step in range(4, 10)]


def test_only_a_table_is_cut_unasked(loaded):
    query = ("sql", "FROM range(100)", "-w", loaded)

    assert output(*query).endswith("39\nFirst 40 of 100 rows. Add --limit 0 to see all.\n")
    assert output(*query, "--limit", "0").endswith(" 99\n")
    assert len(rows(*query)) == 100
    assert len(rows(*query, "--limit", "3")) == 3


def test_a_table_fits_the_terminal_unless_wide(loaded):
    show = ("show", "kernel_breakdown", "--run", "balanced", "-w", loaded)

    assert max(map(len, output(*show, COLUMNS="80").splitlines())) <= 80
    assert "void at::native::" in output(*show, "--wide", COLUMNS="80")


def test_sql_takes_stdin_and_a_leading_comment(loaded):
    assert rows("sql", "-", "-w", loaded, stdin=COUNT_STEPS) == [{"n": 32}]
    assert rows("sql", f"-- all of them\n{COUNT_STEPS}", "-w", loaded) == [{"n": 32}]


def test_views_explain_their_columns_with_or_without_a_warehouse(loaded, tmp_path):
    columns = rows("views", "comm_overlap", "-w", loaded)

    assert columns == rows("views", "comm_overlap", cwd=tmp_path)
    assert {row["name"] for row in columns} == {"comm_overlap"}
    assert columns[-1]["meaning"] in " ".join(output("views", "comm_overlap", "-w", loaded).split())
    assert "overlapped_ns" in output("views", cwd=tmp_path)


def test_names_print_in_a_locale_that_lacks_them(tmp_path):
    write_trace(tmp_path / "a.json", [op("前向", 1, 5)])
    ascii_only = {"cwd": tmp_path, "LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}

    assert r"\u524d\u5411" in output("analyze", "a.json", **ascii_only)
    text = output("sql", "SELECT name FROM events", "-f", "csv", **ascii_only)
    assert list(csv.reader(io.StringIO(text))) == [["name"], ["前向"]]


def start(*words, **streams):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    return subprocess.Popen([BIN / "tracewh", *words], env=environment(TERM="xterm"), **streams)


def test_a_reader_that_leaves_early_gets_no_complaint(loaded):
    with start("sql", "FROM range(1000000)", "-f", "csv", "-w", loaded) as process:
        assert process.stdout.readline() == b"range\n"
        process.stdout.close()

        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_ctrl_c_stops_a_query_quietly(loaded, tmp_path):
    # Opening a FIFO waits for its other end, which tells us that the query has begun.
    os.mkfifo(begun := tmp_path / "begun")
    query = (
        f"COPY (SELECT 1) TO '{begun}' (FORMAT csv); SELECT sum(hash(range)) FROM range({2**50})"
    )

    with start("sql", query, "-w", loaded) as process:
        try:
            begun.read_bytes()
            process.send_signal(signal.SIGINT)

            assert (process.communicate(timeout=60), process.returncode) == ((b"", b""), 130)
        finally:
            process.kill()


def test_a_terminal_gets_a_progress_bar(tmp_path):
    trace = write_trace(tmp_path / "a.json", [op("mm", 1, 5)])
    screen, terminal = pty.openpty()

    with start("ingest", trace, "-w", tmp_path / "wh", stderr=terminal) as process:
        assert process.stdout.read() == b"a: loaded 1 rank, 1 entry\n"

    os.set_blocking(screen, False)
    assert b"Ingesting" in os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)


def test_shell_reads_a_pipe_with_the_environment_off_path(loaded):
    words = ("shell", "--", "-csv", "-noheader")

    assert output(*words, stdin=COUNT_STEPS, cwd=loaded.parent, PATH="") == "32\n"


def test_shell_cannot_change_the_catalog(loaded):
    result = cli("shell", "-w", loaded, stdin="DROP VIEW steps;")

    assert result.returncode == 1
    assert "read-only" in result.stderr


def test_shell_follows_a_moved_warehouse(tmp_path):
    output("ingest", ROOT / "examples/balanced", "-w", tmp_path / "old")
    shutil.move(tmp_path / "old", tmp_path / "new")

    assert "32" in output("shell", "-w", tmp_path / "new", stdin=COUNT_STEPS)


def test_stock_duckdb_reads_the_catalog_from_another_folder(tmp_path):
    output("ingest", ROOT / "examples/balanced", "-w", "wh", cwd=tmp_path)
    (elsewhere := tmp_path / "elsewhere").mkdir()

    words = ("-readonly", "../wh/catalog.duckdb", "-csv", "-c", COUNT_STEPS)
    result = run(BIN / "duckdb", *words, cwd=elsewhere)

    assert (result.stdout, result.stderr) == ("n\n32\n", "")
