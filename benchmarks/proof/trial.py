"""One job at one seed, and its truth.

Its folder has the traces in `with/` and `without/` the cause, and `truth.json`. A healthy job has
no `with/`.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

WITH, WITHOUT = "with", "without"
# No fix mends a warm-up. It is to be left out of the step, and named as a health problem.
WARM_UP = "warm_up"
_TRUTH = "truth.json"


@dataclass(frozen=True)
class Trial:
    job: str
    seed: int
    cause: str | None  # The finding that should come first. None in a healthy job.
    rank: int | None  # That the finding must name, if one rank is to blame.
    before_ns: float  # The step with the cause.
    after_ns: float
    detail: str = ""  # What the seed drew.

    @property
    def gain_ns(self) -> float:
        return self.before_ns - self.after_ns

    def save(self, folder: Path) -> None:
        """Call this last: it marks the folder as complete."""
        (folder / _TRUTH).write_text(json.dumps(asdict(self), indent=1) + "\n")


def folder_of(root: Path, job: str, seed: int) -> Path:
    return root / f"{job}-{seed}"


def is_complete(folder: Path) -> bool:
    return (folder / _TRUTH).exists()


def load(folder: Path) -> Trial:
    return Trial(**json.loads((folder / _TRUTH).read_text()))
