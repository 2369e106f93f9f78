"""Runs the command in its arguments and prints what it cost, as JSON.

It is a small process of its own because on Linux a child's peak memory starts from its parent's,
and the benchmark's is large once it has made a workload.
"""

import json
import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

SAMPLE_EVERY_S = 0.2


def tree_rss_bytes(root: int) -> int:
    """The summed resident memory of a process and its descendants; 0 where there is no /proc."""
    children = defaultdict(list)
    pages = {}
    for stat in Path("/proc").glob("[0-9]*"):
        try:
            # The fields follow the program's name, which may hold spaces and brackets.
            fields = (stat / "stat").read_bytes().rpartition(b")")[2].split()
            parent, resident = int(fields[1]), int(fields[21])
        except (OSError, IndexError):  # It ended meanwhile.
            continue
        children[parent].append(int(stat.name))
        pages[int(stat.name)] = resident
    total, waiting = 0, [root]
    while waiting:
        pid = waiting.pop()
        total += pages.get(pid, 0)
        waiting += children.pop(pid, [])
    return total * os.sysconf("SC_PAGE_SIZE")


def main(argv: list[str]) -> int:
    samples = [0]
    done = threading.Event()
    start = time.perf_counter()
    process = subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)

    def sample() -> None:
        while not done.wait(SAMPLE_EVERY_S):
            samples.append(tree_rss_bytes(process.pid))

    threading.Thread(target=sample, daemon=True).start()
    _, status, usage = os.wait4(process.pid, 0)
    wall_s = time.perf_counter() - start
    done.set()

    # The kernel's figure is exact but covers one process; samples cover all but can miss a spike.
    largest_process = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    cost = {
        "wall_s": wall_s,
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "peak_bytes": max(largest_process, *samples),
    }
    print(json.dumps(cost))
    code = os.waitstatus_to_exitcode(status)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
