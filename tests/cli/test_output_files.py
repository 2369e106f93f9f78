"""`-o` behaves as it does in other tools."""

import json
import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests import cli_support
from tracewh.errors import TracewhError
from tracewh.storage.atomic import output_file


def write(file, data=b"new"):
    with output_file(file) as out:
        out.write(data)


def test_a_link_stays_and_its_target_keeps_its_mode(tmp_path):
    (target := tmp_path / "target").write_text("old")
    target.chmod(0o640)
    (link := tmp_path / "link").symlink_to("target")

    write(link)

    assert (link.is_symlink(), target.read_text()) == (True, "new")
    assert stat.S_IMODE(target.stat().st_mode) == 0o640


def test_a_fifo_gets_the_content_and_stays_a_fifo(tmp_path):
    os.mkfifo(fifo := tmp_path / "fifo")
    with ThreadPoolExecutor(1) as reader:
        read = reader.submit(fifo.read_bytes)
        write(fifo)

    assert (read.result(), fifo.is_fifo()) == (b"new", True)


def test_a_terminal_stays_a_device():
    ours, theirs = os.openpty()
    write(name := os.ttyname(theirs))

    assert (os.read(ours, 9), stat.S_ISCHR(os.stat(name).st_mode)) == (b"new", True)
    for end in (ours, theirs):
        os.close(end)


def test_a_failure_sends_nothing_to_stdout(capfd):
    with pytest.raises(TracewhError), output_file("-") as out:
        out.write(b"half")
        raise TracewhError

    assert capfd.readouterr().out == ""


@pytest.mark.slow
@pytest.mark.parametrize(
    "words", ["export -o -", "export -o /dev/stdout", "critical-path --rank 0 --overlay -"]
)
def test_stdout_gets_the_trace_and_nothing_else(example, tmp_path, words):
    text = cli_support.output(*words.split(), "-w", example("balanced").path, cwd=tmp_path)

    assert len(json.loads(text)["traceEvents"]) > 100
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_file_behind_a_descriptor_is_not_replaced(example, tmp_path):
    script = 'echo first > log; tracewh export -w "$0" -o /dev/fd/3 3>> log'

    assert (
        cli_support.run("bash", "-ec", script, example("serving").path, cwd=tmp_path).returncode
        == 0
    )
    first, trace = (tmp_path / "log").read_text().split("\n", 1)
    assert first == "first" and json.loads(trace)["traceEvents"]
