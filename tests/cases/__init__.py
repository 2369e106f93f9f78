"""Damaged and oddly saved trace files, and a way to read any bytes without a warehouse."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tracewh.formats.chrome.reader import CHUNK_BYTES, ReadOptions, read_json

CASES = Path(__file__).parent
_WORKERS = ThreadPoolExecutor(1)


def read(data, chunk_bytes=CHUNK_BYTES):
    """Return the rows of all tables in the file's order, and the facts."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace")
        path.write_bytes(data)
        trace = read_json(path, Path(folder), ReadOptions(_WORKERS, chunk_bytes=chunk_bytes))
        batches = [b for table in ("events", "flows", "frames") for b in trace.batches(table)]
        rows = [row for batch in batches for row in batch.to_pylist()]
    return sorted(rows, key=lambda row: row["event_id"]), trace.facts
