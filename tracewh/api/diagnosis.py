"""What tracewh concludes about a run."""

from copy import deepcopy
from typing import Any

from tracewh.analysis.diagnosis import record, result
from tracewh.output import verdict


class Diagnosis:
    """Why a run is slow, and what fixing it would gain. It prints as the summary's first lines."""

    def __init__(self, found: result.Diagnosis) -> None:
        # Worked out now, so that a later change of the warehouse cannot reach it.
        self._record = record.as_dict(found)
        self._text = "\n".join(verdict.lines(found, verdict.WIDTH))

    def __repr__(self) -> str:
        return self._text

    def to_dict(self) -> dict[str, Any]:
        """Return what `tracewh analyze --format json` prints for the run."""
        return deepcopy(self._record)
