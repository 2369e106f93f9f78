"""Run the real command in a process of its own."""

import json
import os
import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent


def environment(**changes):
    """Return a user's environment, with tracewh on PATH and none of its settings."""
    kept = {k: v for k, v in os.environ.items() if k not in ("TRACEWH_WAREHOUSE", "COLUMNS")}
    return {**kept, "PATH": f"{BIN}{os.pathsep}{os.defpath}", **changes}


def run(*command, cwd=None, stdin="", **env):
    return subprocess.run(
        [os.fspath(word) for word in command],
        cwd=cwd,
        env=environment(**env),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=120,
    )


def cli(*words, **options):
    return run(BIN / "tracewh", *words, **options)


def output(*words, **options):
    """Return what a command that must succeed prints."""
    result = cli(*words, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def rows(*words, **options):
    return json.loads(output(*words, "--format", "json", **options))


def error(result):
    """Return the one line of a command that must have failed cleanly."""
    assert (result.returncode, result.stdout) == (1, ""), result.stderr
    [line] = result.stderr.splitlines()
    assert line.startswith("error: ")
    return line


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines()]
