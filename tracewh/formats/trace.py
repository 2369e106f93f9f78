"""What a reader hands on: a trace's facts, and its rows as Arrow batches in file order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pyarrow as pa

# Raise this when a change gives more or better rows: older ingests are then done again.
READER_VERSION = 1


@dataclass
class Facts:
    entries: int
    content_hash: str
    content_bytes: int
    header: dict[str, Any] = field(default_factory=dict)
    base_time_ns: int = 0
    truncated: bool = False
    repaired: int = 0
    # Each continues a sentence that starts with the file's name.
    warnings: list[str] = field(default_factory=list)


class Trace(Protocol):
    facts: Facts

    def rows(self, table: str) -> int:
        """Count the rows of `events`, `flows` or `frames`."""

    def batches(self, table: str, columns: Sequence[str] | None = None) -> Iterator[pa.RecordBatch]:
        """Yield at least the given columns, or all that need no linking.

        `kind` is an index into KINDS, repetitive text is dictionary-encoded, and `events`
        includes `args`.
        """

    def may_have_flows(self, category: str) -> bool:
        """Return false if it is certain that no flow has this category."""
