"""Read rocprofv3's output: a rank for each process."""

from collections.abc import Iterator
from pathlib import Path

from tracewh.formats import rocprof
from tracewh.formats.content import Content
from tracewh.formats.rocprof import csv_files, results
from tracewh.formats.trace import ReadOptions, Trace


def read(content: Content, scratch: Path, options: ReadOptions) -> Iterator[Trace]:
    if rocprof.is_json(content.start()):
        yield from results.read(content, scratch, options.workers)
    else:
        yield csv_files.read(content, scratch, options.workers)
