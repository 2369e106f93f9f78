"""Real PyTorch jobs on the CPU. One pair of processes records all, as torch is slow to import."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from benchmarks import REPOSITORY, BenchmarkError

RANKS = 2
# Each is a function in `alone` or `together`. They are named here to be known without torch.
ALONE = ("slow_loader", "recompute", "long_warm_up", "healthy_process")
TOGETHER = (
    "collector_pauses",
    "slow_rank",
    "longer_sequences",
    "moving_long_batch",
    "uneven_stages",
    "all_reduce_per_parameter",
    "healthy_ddp",
)
JOBS = ALONE + TOGETHER


def record(trials: Sequence[tuple[str, int]], root: Path) -> None:
    """Record each job and seed into its folder in `root`."""
    if find_spec("torch") is None:
        raise BenchmarkError("this case records PyTorch jobs; run `pip install torch`")
    loopback = "lo0" if sys.platform == "darwin" else "lo"
    env = os.environ | {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": loopback}
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        argv = [sys.executable, "-m", f"{__name__}.rank", str(root.resolve()), f"{scratch}/store"]
        wanted = [f"{job}:{seed}" for job, seed in trials]
        ranks = [
            subprocess.Popen([*argv, str(n), *wanted], cwd=REPOSITORY, env=env, stderr=log)
            for n in range(RANKS)
        ]
        if not _all_succeed(ranks):
            log.seek(0)
            raise BenchmarkError("a PyTorch job failed\n" + "".join(log.readlines()[-20:]))


def _all_succeed(ranks: Sequence[subprocess.Popen[bytes]]) -> bool:
    """Wait, but not for a rank whose peer has failed, which would hang until gloo's timeout."""
    try:
        while None in (statuses := [rank.poll() for rank in ranks]) and not any(statuses):
            time.sleep(0.5)
        return not any(statuses)
    finally:
        for rank in ranks:
            rank.kill()
            rank.wait()
