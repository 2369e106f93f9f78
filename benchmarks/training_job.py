"""A small PyTorch job on the CPU, recorded as it is and with one part made faster.

`python training_job.py FOLDER PAIRS` writes `<change>-<pair>-before.json` and `-after.json`, and
prints each change's pattern and factor as JSON. No factor looks at a recording.
"""

import json
import statistics
import sys
import time
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch.profiler import ProfilerActivity, profile, record_function, schedule

WIDTH = 768
BATCH = 64
STEPS = 9


@dataclass(frozen=True)
class Settings:
    read_s: float = 0.024
    augment_passes: int = 24
    fused_optimizer: bool = False


class Job:
    def __init__(self, settings: Settings) -> None:
        torch.manual_seed(0)
        self.settings = settings
        blocks = [(torch.nn.Linear(WIDTH, WIDTH), torch.nn.ReLU()) for _ in range(6)]
        self.model = torch.nn.Sequential(*(layer for block in blocks for layer in block))
        self.optimizer = torch.optim.Adam(
            self.model.parameters(), lr=1e-5, fused=settings.fused_optimizer
        )
        self.data = torch.randn(BATCH, WIDTH)
        self.mixing = torch.randn(WIDTH, WIDTH) / WIDTH**0.5

    def step(self) -> None:
        with record_function("read_batch"):
            time.sleep(self.settings.read_s)
        with record_function("augment"):
            batch = self.data
            for _ in range(self.settings.augment_passes):
                batch = torch.tanh(batch @ self.mixing)
        self.optimizer.zero_grad()
        torch.nn.functional.mse_loss(self.model(batch), self.data).backward()
        self.optimizer.step()


def record(settings: Settings, file: Path) -> None:
    job, warmup = Job(settings), 3
    with profile(
        activities=[ProfilerActivity.CPU],
        schedule=schedule(wait=0, warmup=warmup, active=STEPS, repeat=1),
        on_trace_ready=lambda done: done.export_chrome_trace(str(file)),
    ) as profiler:
        for _ in range(warmup + STEPS):
            job.step()
            profiler.step()


def optimizer_factor(before: Settings, after: Settings) -> float:
    """Time the two optimizers alone, in turns, so that a slow spell falls on both."""
    times: dict[Job, list[float]] = {Job(before): [], Job(after): []}
    for job in times:
        job.step()
    for _ in range(25):
        for job, so_far in times.items():
            start = time.perf_counter()
            job.optimizer.step()
            so_far.append(time.perf_counter() - start)
    before_s, after_s = map(statistics.median, times.values())
    return after_s / before_s


def main(folder: Path, pairs: int) -> None:
    torch.set_num_threads(1)
    base = Settings()
    fused = replace(base, fused_optimizer=True)
    changes = [
        (
            "Input read in a quarter of the time",
            replace(base, read_s=base.read_s / 4),
            "^read_batch$",
            1 / 4,
        ),
        (
            "A third of the augmentation passes",
            replace(base, augment_passes=base.augment_passes // 3),
            "^augment$",
            1 / 3,
        ),
        ("Fused Adam", fused, r"^Optimizer\.step", optimizer_factor(base, fused)),
    ]
    for number, (_, settings, _, _) in enumerate(changes):
        for pair in range(pairs):
            record(base, folder / f"{number}-{pair}-before.json")
            record(settings, folder / f"{number}-{pair}-after.json")
    print(json.dumps([(what, pattern, factor) for what, _, pattern, factor in changes]))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
