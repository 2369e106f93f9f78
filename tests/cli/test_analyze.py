"""The summary: true, one screen, and with commands that run."""

from itertools import chain

import pytest

from tests.cli_support import cli, error, output, run, squeezed
from tests.traces import call, kernel, op, step, write_trace

pytestmark = pytest.mark.slow


def assert_one_screen(text, width=100):
    prose = [line for line in text.splitlines() if "tracewh " not in line]
    assert len(text.splitlines()) <= 42
    assert max(map(len, prose)) <= width


def training_step(number, gemm_us):
    """A step of 1 ms: a GEMM, a wait for the a ReLU, and an all-reduce to 900 us."""
    t, ids = 1000 * number, 10 * number
    return [
        step(number, t, 1000),
        call(t + 10, 10, correlation=ids + 1),
        call(t + 580, 10, correlation=ids + 2),
        call(t + 600, 10, correlation=ids + 3),
        kernel("gemm", t + 100, gemm_us, correlation=ids + 1),
        kernel("relu", t + 600, 100, correlation=ids + 2),
        kernel("ncclDevKernel_AllReduce", t + 650, 250, stream=20, correlation=ids + 3),
    ]


def test_figures_are_those_worked_out_by_hand(tmp_path):
    write_trace(tmp_path / "job/a.json", training_step(1, gemm_us=200), rank=0)
    write_trace(tmp_path / "job/b.json", training_step(1, gemm_us=400), rank=1)

    text = output("analyze", "job", cwd=tmp_path)

    lines, prose = squeezed(text), " ".join(text.split())
    assert lines[0] == "Run job: 1 step of 1.00 ms, bound by the host."
    assert "Recorded: 2 ranks, 14 entries over 1.00 ms." in lines
    assert "50.0% compute, 25.0% exposed communication, 25.0% idle" in prose
    assert "hides 20.0% of the communication" in prose
    assert "1 1.00 ms 800 us 400 us 200 us 0 200 us" in lines
    assert "0 800 us 300 us 200 us 0 300 us" in lines
    assert "1 800 us 500 us 200 us 0 100 us" in lines
    assert "300 us 46.2% 1 400 us on 1 gemm" in lines
    assert "GPU work (550 us): 45% communication, 36% gemm, 18% elementwise." in lines
    assert "GPU idle (500 us): 80% host work, 18% not recorded." in lines


def test_many_ranks_and_steps_fit_one_screen_and_the_slow_rank_shows(tmp_path):
    for rank in range(24):
        steps = [training_step(n, 450 if rank == 17 else 200) for n in range(1, 30)]
        write_trace(tmp_path / f"job/{rank}.json", chain(*steps), rank=rank)

    text = output("analyze", "job", cwd=tmp_path, COLUMNS="80")

    assert_one_screen(text, width=80)
    assert [line.split()[0] for line in text.splitlines() if "most compute" in line] == ["17"]


def test_a_run_with_no_gpu_shows_the_op_that_holds_it_up(examples, tmp_path):
    text = output("analyze", examples / "ddp_straggler", cwd=tmp_path)

    assert "No GPU activity" in text
    assert "kernel" not in text
    assert any(line.endswith("on 2 load_batch") for line in squeezed(text))
    assert_one_screen(text)


@pytest.mark.parametrize(
    "entries",
    [
        [kernel("gemm", 5, 10)],
        [kernel("gemm", 5, 0)],
        [op("mm", 5, 10)],
        [{"ph": "M", "name": "process_name", "pid": 1, "args": {"name": "python"}}],
    ],
    ids=["gpu only", "no duration", "host only", "metadata only"],
)
def test_a_sparse_trace_is_summarised(tmp_path, entries):
    write_trace(tmp_path / "a.json", entries)

    text = output("analyze", "a.json", cwd=tmp_path)

    assert "Recorded: 1 rank, 1 entry" in text
    assert "no steps" in text
    assert "None" not in text


def test_paths_or_run_choose_among_runs_and_the_rest_are_compared(tmp_path):
    write_trace(tmp_path / "before.json", training_step(1, gemm_us=400))
    write_trace(tmp_path / "after.json", training_step(1, gemm_us=200))
    assert output("analyze", "before.json", cwd=tmp_path).startswith("Run before:")

    assert output("analyze", "after.json", cwd=tmp_path).startswith("Run after:")
    assert output("analyze", "--run", "before", cwd=tmp_path).startswith("Run before:")
    assert "ingest --run" in error(cli("analyze", "after.json", "--run", "x", cwd=tmp_path))
    both = squeezed(output("analyze", cwd=tmp_path))
    assert "before 1 1 1.00 ms 62.5% 25.0% 0.0% 12.5%" in both
    assert "after 1 1 1.00 ms 37.5% 25.0% 0.0% 37.5%" in both


@pytest.mark.parametrize(
    ("choice", "path"),
    [(["--run", "it's $HOME"], {"PATH": "/nowhere"}), ([], {})],
    ids=["one run, off PATH", "several"],
)
def test_suggested_commands_run_as_printed(tmp_path, choice, path):
    write_trace(tmp_path / "it's $HOME.json", training_step(1, gemm_us=400))
    write_trace(tmp_path / "other.json", training_step(7, gemm_us=200))
    output("ingest", "it's $HOME.json", "other.json", "-w", "my wh", cwd=tmp_path)

    text = output("analyze", *choice, "-w", "my wh", cwd=tmp_path, **path)

    commands = [line.split("  ")[-1] for line in text.splitlines() if "tracewh " in line]
    assert len(commands) >= 2
    for command in commands:
        result = run("/bin/sh", "-c", command, cwd=tmp_path, **path)
        assert (result.returncode, result.stderr) == (0, "")
        assert ("it's $HOME" in result.stdout) != (
            "\nother " in result.stdout or "other" in command
        )


def test_a_damaged_trace_is_flagged_each_time(tmp_path):
    trace = write_trace(tmp_path / "a.json", training_step(1, gemm_us=400))
    trace.write_bytes(trace.read_bytes()[:-30])

    first = cli("analyze", "a.json", cwd=tmp_path)

    assert first.returncode == 0
    assert first.stderr.startswith("warning: ")
    assert "Trace health: The file ends" in output("analyze", cwd=tmp_path)


def test_names_cannot_drive_the_terminal(tmp_path):
    write_trace(tmp_path / "a\x1b[2J.json", [op("\x1b]0;x\x07[bold]hi", 1, 5)])

    text = output("analyze", "a\x1b[2J.json", cwd=tmp_path)

    assert all(line.isprintable() for line in text.split("\n"))
    assert r"\x1b]0;x\x07[bold]hi" in text


@pytest.mark.parametrize("folder", ["v100_dlrm_8_ranks", "cpu_only", "b200_vllm"])
def test_real_traces_fit_one_screen(shared, tmp_path, folder):
    text = output("analyze", shared / "traces/public" / folder, cwd=tmp_path, COLUMNS="80")

    assert_one_screen(text, width=80)
    assert any(lead in text for lead in ("\n3. Fix ", "Top kernels", "Top host ops"))
