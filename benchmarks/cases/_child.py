"""Child processes that take their own measurements."""

import subprocess

from benchmarks import BenchmarkError


def output_of(label: str, *argv: object) -> str:
    result = subprocess.run(list(map(str, argv)), capture_output=True, text=True, errors="replace")
    if result.returncode:
        last_lines = "\n".join(result.stderr.splitlines()[-10:])
        raise BenchmarkError(f"{label} ended with status {result.returncode}\n{last_lines}")
    return result.stdout
