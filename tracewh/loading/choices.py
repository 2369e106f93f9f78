"""What a user can ask of an ingest that changes the rows stored."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from tracewh.errors import TracewhError


class Capture(NamedTuple):
    """The files in which a trace's graphs were captured."""

    files: tuple[str, ...]
    # It changes with any of them. None if they could not all be read.
    stamp: str | None
    # Whether it was asked for now, and not merely found, or kept from an earlier ingest.
    is_named: bool = False


@dataclass(frozen=True)
class Choices:
    skip_debug: bool = False
    # A regular expression for the names of the step marks.
    steps: str | None = None
    # For each rank of the file, the number of its first step, where steps are counted and
    # another rank's began earlier.
    first_steps: tuple[int | None, ...] | None = None
    capture: Capture | None = None

    def first_step(self, part: int | None) -> int | None:
        return dict(enumerate(self.first_steps or ())).get(part or 0)

    def __post_init__(self) -> None:
        if self.steps == "":
            raise TracewhError("--steps is empty. Give part of the name of what marks a step.")
        try:
            re.compile(self.steps or "")
        except re.error as error:
            raise TracewhError(
                f"--steps {self.steps!r} is not a regular expression: {error}. "
                "Put a backslash before a bracket that is part of the name."
            ) from error
