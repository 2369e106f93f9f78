"""The command line reads many small files in processes."""

import os
import signal
import subprocess
import time

import pytest

import tracewh
from tests.cli_support import BIN, cli, environment
from tests.traces import kernel, write_trace
from tracewh.loading.processes import LEAST_FILES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many") / "job"
    for rank in range(LEAST_FILES):
        write_trace(folder / f"{rank}.json", [kernel("gemm", 5, 1 + rank)], rank=rank)
    (folder / "cut.pt.trace.json").write_text('{"traceEvents": [{"ph": "X", "na')
    return folder


def test_each_file_gets_its_own_rows_or_its_own_error(job, tmp_path):
    result = cli("ingest", job, "-j", "2", cwd=tmp_path)

    stored = tracewh.open(tmp_path / "warehouse").sql("SELECT dur_ns FROM events ORDER BY rank")
    assert stored["dur_ns"].to_pylist() == [1000 * (1 + rank) for rank in range(LEAST_FILES)]
    [line] = result.stderr.splitlines()
    assert (result.returncode, "cut.pt.trace.json" in line) == (1, True)


@pytest.mark.parametrize(("stop", "status"), [(os.killpg, 130), (os.kill, -signal.SIGKILL)])
def test_they_end_with_the_command(job, tmp_path, stop, status):
    with subprocess.Popen(
        [BIN / "tracewh", "ingest", job, "-j", "2"],
        cwd=tmp_path,
        env=environment(),
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while process.poll() is None and not any(tmp_path.rglob("events.parquet")):
            time.sleep(0.005)
        stop(process.pid, signal.SIGINT if stop is os.killpg else signal.SIGKILL)
        # The pipe stays open for as long as any of them lives.
        complaints = process.communicate(timeout=60)[1]

    assert process.returncode == status
    assert b"Traceback" not in complaints
    assert not any(tmp_path.glob("warehouse/ranks/*"))
