"""Read an XSpace into the entry schema.

Events keep their order in the file. The flow ends that their stats imply follow them.
"""

import json
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future, wait
from itertools import count
from pathlib import Path
from typing import Any

import pyarrow as pa
from google.protobuf.message import DecodeError

from tracewh.errors import BadTrace
from tracewh.formats.batch import Batch
from tracewh.formats.content import Content
from tracewh.formats.entries import ENTRY, split
from tracewh.formats.trace import Header, ReadOptions, Trace
from tracewh.formats.xspace.hlo import Hlo
from tracewh.formats.xspace.planes import Plane
from tracewh.formats.xspace.schema import XSpace
from tracewh.formats.xspace.stats import as_text


def read(content: Content, scratch: Path, options: ReadOptions) -> Iterator[Trace]:
    def as_batch(entries: pa.RecordBatch) -> Batch:
        return Batch(split(entries, options.skip_debug), scratch, content.size)

    tasks: list[Future[Batch]] = []
    try:
        space = XSpace.FromString(b"".join(content.blocks(1 << 20)))
        programs = defaultdict[object, int](count(1).__next__)
        hlo = Hlo(space.planes)
        planes = [Plane(plane, programs, hlo) for plane in space.planes]
        # Line times count from this, although the format calls them epoch times.
        starts = (plane.stats.get("profile_start_time") for plane in planes)
        start_ns = next((start for start in starts if isinstance(start, int)), None)
        for entries in _entries(planes, start_ns or 0):
            tasks.append(options.workers.submit(as_batch, entries))
            wait(tasks[: -options.chunks_ahead])
    except DecodeError as error:
        raise BadTrace(
            "is an XSpace that is cut short or corrupt. Copy or capture it again."
        ) from error
    finally:
        # The caller removes the scratch folder, so nobody may still be writing there.
        wait(tasks)
    if not tasks:
        raise content.no_events()
    header = _header(space, planes)
    if start_ns is None:
        header.warnings.append(
            "names no start time, so its times are not since the epoch. "
            "Old TensorFlow writes none, but the file may also be cut short."
        )
    header.warnings += [f"reports a profiler error: {as_text(error)}" for error in space.errors]
    header.warnings += filter(None, [content.warning])
    yield Trace(header, [task.result() for task in tasks])


def _entries(planes: list[Plane], base_ns: int) -> Iterator[pa.RecordBatch]:
    flows = []
    for plane in planes:
        for events, ends in plane.entries(base_ns):
            flows.append(pa.RecordBatch.from_pylist(ends, ENTRY))
            yield events
    yield from filter(len, flows)


def _header(space: Any, planes: list[Plane]) -> Header:
    host = next(map(as_text, space.hostnames), None)
    values = {
        "warnings": [as_text(warning) for warning in space.warnings],
        "planes": [{"name": p.name, "stats": p.stats, "lines": p.line_names} for p in planes],
    }
    return Header(json.dumps({"host_name": host, "xspace": values}, ensure_ascii=False), host=host)
