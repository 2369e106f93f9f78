"""What became of a file."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass
class Outcome:
    """Each message is a whole line that names the file."""

    source: str
    status: Literal["loaded", "unchanged", "skipped", "refused"]
    run: str | None = None
    rank: int | None = None
    entries: int = 0
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    error: str | None = None
