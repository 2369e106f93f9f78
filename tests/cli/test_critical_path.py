"""`tracewh critical-path`, and its line in the summary, on steps worked out by hand."""

import gzip
import json
import re

import pytest

import tracewh
from tests.cli_support import cli, error, output, rows, run, squeezed
from tests.folders import ROOT
from tests.traces import call, kernel, op, step, write_trace

pytestmark = pytest.mark.slow

STEP = ("--annotation", "ProfilerStep")


def training_step(number, gemm_us):
    """The host works for 100 us and launches; 10 us later the GEMM runs, past the host's step."""
    t = 10_000 * number
    return [
        step(number, t, 200),
        op("prepare=a", t, 90),
        call(t + 90, 10, correlation=number),
        kernel("gemm", t + 110, gemm_us, correlation=number),
        op("log", t + 120, 50),
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("path")
    trace = write_trace(folder / "job.json", [*training_step(1, 890), *training_step(2, 390)])
    tracewh.ingest(trace, folder / "warehouse")
    return folder


def times(summary):
    return {row["bound_by"]: row["dur_ns"] for row in summary if row["dur_ns"]}


def test_the_screen_says_what_bounds_the_step_and_what_would_gain(folder):
    lines = squeezed(output("critical-path", *STEP, cwd=folder))

    assert lines[0] == "Run job, rank 0, ProfilerStep, instance 0: 1.00 ms."
    assert "890 us 89.0% GPU compute: kernels, copies and memsets" in lines
    assert "890 us 89.0% GPU compute gemm" in lines
    assert "445 us 44.5% 555 us gemm" in lines
    assert not any(line.endswith(" log") for line in lines)
    assert lines[-1].startswith("Inferred from timing: none of")


@pytest.mark.parametrize(
    ("scale", "prediction"),
    [
        ("gemm=0.5", "555 us, which is 445 us (44.5%) shorter."),
        ("gemm=2", "1.89 ms, which is 890 us (89.0%) longer."),
        ("log=0", "no change. Something else bounds the window."),
    ],
)
def test_a_what_if_shows_before_and_after(folder, scale, prediction):
    lines = squeezed(output("critical-path", *STEP, "--scale", scale, cwd=folder))

    assert lines[1] == f"Predicted: {prediction}"
    assert "before share after share" in lines


def test_an_exact_format_gives_the_summary_of_the_what_if(folder):
    scales = ("--scale", "gemm=0.5", "--scale", "prepare=a=0")

    summary = rows("critical-path", *STEP, *scales, cwd=folder)

    assert len(summary) == 5
    assert times(summary) == {
        "cpu_bound": 10_000,
        "gpu_kernel_launch_overhead": 10_000,
        "gpu_compute_bound": 445_000,
    }


@pytest.mark.parametrize(("instance", "window_us"), [("1", 500), ("0:1", 10_500)])
def test_instance_chooses_the_window(folder, instance, window_us):
    summary = rows("critical-path", *STEP, "--instance", instance, cwd=folder)

    assert sum(times(summary).values()) == window_us * 1000


@pytest.mark.parametrize("table", ["segments", "breakdown", "ranking", "slack"])
def test_show_gives_the_table_that_python_does(folder, table):
    path = tracewh.open(folder / "warehouse").critical_path(annotation="ProfilerStep")

    shown = rows("critical-path", *STEP, "--show", table, cwd=folder)

    assert shown
    assert shown == getattr(path, table)().to_pylist()


def test_sql_joins_the_segments_to_the_warehouse(folder):
    query = """SELECT stream, s.dur_ns FROM segments s JOIN gpu_events USING (run, rank, event_id)
        WHERE bound_by = 'gpu_compute_bound'"""

    result = rows("critical-path", *STEP, "--sql", query, cwd=folder)

    assert result == [{"stream": 7, "dur_ns": 890_000}]


def test_the_overlay_keeps_events_off_the_path_only_if_asked(folder, tmp_path):
    def marks(*options):
        file = tmp_path / "overlay.json.gz"
        output("critical-path", *STEP, "--overlay", file, *options, cwd=folder)
        entries = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
        return {(entry["name"], entry.get("args", {}).get("critical", 0)) for entry in entries}

    only, whole = marks(), marks("--whole-trace", "--all-edges")

    assert ("gemm", 1) in only & whole
    assert ("log", 0) in whole - only


def test_what_is_saved_is_the_what_if(folder, tmp_path):
    output("critical-path", *STEP, "--scale", "gemm=0.5", "--save", tmp_path / "p", cwd=folder)

    assert tracewh.load_critical_path(tmp_path / "p").window_ns == 555_000


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        (("--annotation", "forward"), "ProfilerStep"),
        ((*STEP, "--instance", "2"), "0 to 1"),
        (("--scale", "conv=0.5"), "matches no event"),
        (("--scale", "gemm=-1"), "negative"),
        (("--scale", "(=1"), "regular expression"),
        (("--rank", "3"), "no rank 3"),
        (("--save", "job.json/file"), "job.json"),
        (("--overlay", "job.json/file"), "job.json"),
    ],
)
def test_a_mistake_is_one_line_with_a_hint(folder, options, hint):
    assert hint in error(cli("critical-path", *options, cwd=folder))


@pytest.mark.parametrize(
    "options",
    [
        ("--scale", "gemm"),
        ("--scale", "gemm=fast"),
        ("--scale", "gemm=1", "--scale", "gemm=2"),
        ("--instance", "1-2"),
        ("--rank", "first"),
        ("--all-edges",),
        ("--show", "slack", "--sql", "FROM segments"),
    ],
    ids=" ".join,
)
def test_wrong_usage_names_the_option(folder, options):
    result = cli("critical-path", *options, cwd=folder)

    assert (result.returncode, result.stdout) == (2, "")
    assert options[0] in result.stderr.splitlines()[-1]


def test_a_warning_is_given_once_and_names_cannot_drive_the_terminal(tmp_path):
    early = kernel("\x1b[2Jgemm", 5, 100, correlation=1)
    trace = write_trace(tmp_path / "a.json", [op("mm", 0, 30), call(10, 5, correlation=1), early])
    tracewh.ingest(trace, tmp_path / "warehouse")

    result = cli("critical-path", cwd=tmp_path)

    [warning] = result.stderr.splitlines()
    assert warning.startswith("warning: ")
    assert r"\x1b[2Jgemm" in result.stdout
    assert "\x1b" not in result.stdout


def test_the_summary_gives_the_median_steps_path_and_its_command(tmp_path):
    steps = [
        *training_step(1, 890),
        step(2, 20_000, 100),
        step(10, 30_000, 3000),
        op("mm", 30_001, 5),
    ]
    write_trace(tmp_path / "job.json", steps)

    text = output("analyze", "job.json", cwd=tmp_path)

    assert "A typical step (1)\n" in text
    assert "Critical path: 89% GPU compute, 10% host.\n" in text
    assert "tracewh critical-path --step 1" in text


def test_the_worked_example_prints_what_the_page_shows(examples, tmp_path):
    tracewh.ingest(examples / "slow_kernel_skewed", tmp_path / "warehouse")
    page = (ROOT / "docs/guides/critical-path.md").read_text(encoding="utf-8")
    sessions = re.findall(r"^```console\n\$ (.*?[^\\])\n(.*?)^```$", page, re.MULTILINE | re.DOTALL)

    assert sessions
    for command, shown in sessions:
        assert run("/bin/sh", "-c", command, cwd=tmp_path).stdout == shown
