"""A process that prints, as JSON, the CPU seconds of each stage of an ingest, or of its limits."""

import functools
import json
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import Any

from tracewh.cli.process import keep_freed_memory, tune_process

# A stage is the time in these functions, less that in the other stages that they call.
STAGES = {
    "Inflate, hash and cut into chunks": ["formats.chrome.reader:_Reader.read"],
    "Scan": ["formats.chrome.native:scan"],
    "Divide into tables, and parse what the scanner left": ["formats.chrome.native:rows_of"],
    "Spill, and read back": [
        "formats.batch:Batch.__init__",
        "formats.batch:Batch.read",
        "formats.trace:Trace._finish",
    ],
    "Link": ["loading.linking:Links.__init__", "loading.linking:Links.of_events"],
    "Encode and write Parquet": ["storage.parquet:write"],
    "Build the catalog": ["query.catalog:Catalog.build"],
}
_seconds: Counter[str] = Counter()
_inner = threading.local()


def _timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(function)
    def timed(*args: Any, **keywords: Any) -> Any:
        outer, _inner.seconds = getattr(_inner, "seconds", 0), 0
        start = time.thread_time()
        try:
            return function(*args, **keywords)
        finally:
            spent = time.thread_time() - start
            _seconds[stage] += spent - _inner.seconds
            _inner.seconds = outer + spent

    return timed


def ingest(trace: Path, scratch: Path) -> dict[str, float]:
    tune_process()
    api = import_module("tracewh.api.loading")
    for stage, places in STAGES.items():
        for place in places:
            module, _, name = place.partition(":")
            *classes, function = name.split(".")
            owner = functools.reduce(getattr, classes, import_module(f"tracewh.{module}"))
            setattr(owner, function, _timed(stage, getattr(owner, function)))
    keep_freed_memory()
    seconds = {"Start Python and import": time.process_time()}
    api.ingest_files(trace, scratch)
    seconds |= {stage: _seconds[stage] for stage in STAGES}
    total = time.process_time()
    return seconds | {"The rest": total - sum(seconds.values()), "The whole ingest": total}


def limits(trace: Path, _: Path) -> dict[str, float]:
    import simdjson
    from isal import igzip

    from tracewh.formats.chrome.chunks import cut
    from tracewh.formats.chrome.header import HeaderReader
    from tracewh.formats.content import Content

    keep_freed_memory()
    start = time.process_time()
    with igzip.open(trace) as stream:
        while stream.read(1 << 20):
            pass
    inflating, parsing, parser = time.process_time() - start, 0.0, simdjson.Parser()
    blocks = Content(trace).blocks(1 << 20)
    for chunk in cut(chain([HeaderReader().read_start(blocks)], blocks)):
        if chunk.is_array:
            start = time.process_time()
            parser.parse(chunk.data)
            parsing += time.process_time() - start
    return {"Limit: isal inflating alone": inflating, "Limit: simdjson parsing alone": parsing}


if __name__ == "__main__":
    measure = {"ingest": ingest, "limits": limits}[sys.argv[1]]
    print(json.dumps(measure(*map(Path, sys.argv[2:]))))
