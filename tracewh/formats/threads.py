"""Number the threads of a trace."""

import numpy as np
import pyarrow as pa

from tracewh.formats.arrays import Ints, lookup


class Threads:
    """Gives each (pid, tid) a number that holds across batches."""

    def __init__(self) -> None:
        self._numbers: dict[str | None, int] = {}

    def of(self, batch: pa.RecordBatch) -> Ints:
        return np.asarray(
            lookup(batch["pid"], self._number) << 32 | lookup(batch["tid"], self._number)
        )

    def _number(self, text: str | None) -> int:
        return self._numbers.setdefault(text, len(self._numbers))
