"""Damaged and oddly saved trace files, and a way to read any bytes without a warehouse."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tracewh.formats import registry
from tracewh.formats.content import Content
from tracewh.formats.trace import ReadOptions

CASES = Path(__file__).parent
_WORKERS = ThreadPoolExecutor(1)


def read(data, chunk_bytes=16 << 20):
    """Return the rows of all tables in the file's order, and the header."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace")
        path.write_bytes(data)
        options = ReadOptions(_WORKERS, chunk_bytes=chunk_bytes)
        [trace] = registry.read(Content(path), Path(folder), options)
        batches = [b for table in ("events", "flows", "frames") for b in trace.batches(table)]
        rows = [row for batch in batches for row in batch.to_pylist()]
    return sorted(rows, key=lambda row: row["event_id"]), trace.header
