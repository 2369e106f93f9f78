"""A format needs nothing but its reader and its line in the registry."""

import sys
from types import SimpleNamespace

import pyarrow as pa

import tracewh
from tests.traces import rows
from tracewh.formats import registry
from tracewh.formats.batch import Batch
from tracewh.formats.entries import ENTRY, split
from tracewh.formats.trace import Header, Trace


def read(content, scratch, options):
    """Each line after the first is a category, a name and a start."""
    lines = [line.split() for line in b"".join(content.blocks(99)).decode().splitlines()[1:]]
    common = {"ph": "X", "pid": "0", "tid": "7", "dur_ns": 5, "args": '{"correlation":1}'}
    entries = [common | {"cat": cat, "name": name, "ts_ns": int(ts)} for cat, name, ts in lines]
    batch = pa.RecordBatch.from_pylist(entries, ENTRY)
    yield Trace(Header("{}", rank=3), [Batch(split(batch, False), scratch, content.size)])


def test_a_new_format_is_found_read_and_linked(tmp_path, monkeypatch):
    toy = registry.Format("Toy", (".toy",), lambda start, _: start.startswith(b"TOY\n"))
    monkeypatch.setattr(registry, "FORMATS", (toy, *registry.FORMATS))
    monkeypatch.setitem(sys.modules, "tracewh.formats.toy.reader", SimpleNamespace(read=read))
    (tmp_path / "trace").write_text("TOY\ncuda_runtime launch 10\nkernel gemm 20\n")

    db = tracewh.ingest(tmp_path, tmp_path / "wh")

    query = "SELECT rank, name, stream, ts_ns, launch_id FROM gpu_events"
    assert rows(db, query) == [(3, "gemm", 7, 20, 0)]
