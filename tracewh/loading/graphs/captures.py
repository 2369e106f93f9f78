"""Find the traces in which a job's graphs were captured."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path, PurePath

import xxhash

from tracewh.errors import TracewhError
from tracewh.formats.content import packing_of
from tracewh.loading import file_names
from tracewh.loading.choices import Capture
from tracewh.loading.discovery import Given, Source, discover, peek, printable

# As vLLM and SGLang name them. Nothing looser: a trace that was taken for one would not load.
_NAME = re.compile(r"graph_capture_rank_?\d|cuda_graph_capture-.*TP-\d|(?:\w+_)?bs_\d+_rank\d+\.")
_FOLDERS = ("capture_traces", "graph_capture_profile")
_RANK = re.compile(r"(?:rank_?|TP-)(\d{1,7})")
_TRACE_KEY = re.compile(rb'"(?:traceEvents|schemaVersion|deviceProperties|ph)"')


class Captures:
    """Tells the captures among the files to ingest from the traces that they serve."""

    def __init__(self, sources: Sequence[Source], named: Given | None) -> None:
        self._named = None if named is None else _named(named)
        self._beside: dict[object, list[Source]] = {}
        for file in _beside(sources) if named is None else sources:
            if _is_capture(file.path):
                self._beside.setdefault(_served_folder(file), []).append(file)
        # With no trace to serve, a capture is a trace like any other.
        served = {
            source.path.parent
            for source in sources
            if source.path.parent in self._beside and _is_replay(source)
        }
        self._beside = {key: files for key, files in self._beside.items() if key in served}
        own = [*(self._named or ()), *(file for each in self._beside.values() for file in each)]
        paths = {file.path for file in own}
        self.traces = [source for source in sources if source.path not in paths] or list(sources)
        # What to tell the user, under a trace that it concerns.
        self.notes: dict[Source, str] = {}
        left_out = {source.path for source in sources} - {file.path for file in self._named or ()}
        for folder, files in self._beside.items():
            unloaded = [file for file in files if named is None or file.path in left_out]
            trace = next((each for each in self.traces if each.path.parent == folder), None)
            if unloaded and trace:
                self.notes[trace] = _note(unloaded, is_used=named is None)
        self._found = {folder: _capture(files) for folder, files in self._beside.items()}
        self._given = self._named and _capture(self._named)._replace(is_named=True)

    def of(self, trace: Source) -> Capture | None:
        return self._given or self._found.get(trace.path.parent)


def of_rank(files: Sequence[str], rank: int | None) -> list[str]:
    """Return the rank's own files, or else the lowest rank's: vLLM records only one."""
    stated = {file: _RANK.findall(PurePath(file).name) for file in files}
    ranks = {file: int(found[-1]) for file, found in stated.items() if found}
    chosen = rank if rank in ranks.values() else min(ranks.values(), default=None)
    return [file for file in files if ranks.get(file, chosen) == chosen]


def _named(given: Given) -> list[Source]:
    if not printable(given):
        raise TracewhError("--graph-capture is empty. Give the trace of the graphs' capture.")
    try:
        files = discover([given])
    except TracewhError as error:
        raise TracewhError(f"--graph-capture: {error}") from error
    if not files:
        raise TracewhError(f"--graph-capture: {printable(given)} holds no trace.")
    return [file for file in files if _is_capture(file.path)] or files


def _beside(sources: Sequence[Source]) -> Iterable[Source]:
    """Add the captures in the folders of files on disk, which need not have been given whole."""
    found = {source.path: source for source in sources}
    for parent in {source.path.parent for source in sources}:
        if not isinstance(parent, Path):
            continue
        for folder in (parent, *(parent / name for name in _FOLDERS)):
            with suppress(OSError):
                for name in filter(_NAME.match, os.listdir(folder)):
                    found.setdefault(path := folder / name, Source(path, printable(path), False))
    return found.values()


def _is_capture(path: Given) -> bool:
    file = PurePath(printable(path))
    is_whole = file_names.has_trace_suffix(file.name) and file.suffix != ".tmp"
    # A benchmark's own traces may well be named for their batch size.
    is_plain = "capture" in file.name or file.parent.name in _FOLDERS
    return is_whole and is_plain and bool(_NAME.match(file.name))


def _served_folder(capture: Source) -> object:
    folder = capture.path.parent
    return folder.parent if folder.name in _FOLDERS else folder


def _is_replay(source: Source) -> bool:
    """Whether it looks like a trace, and not like the list of captures that some tools add."""
    if _is_capture(source.path) or source.why_skipped:
        return False
    start = peek(source)
    return bool(packing_of(start) or _TRACE_KEY.search(start.replace(b"\0", b"")))


def _capture(files: Sequence[Source]) -> Capture:
    stamp = xxhash.xxh3_128()
    paths = sorted(files, key=lambda file: str(file.path))
    for file in paths:
        with suppress(OSError):
            stamp.update(repr((str(file.path), file.stamp())).encode())
    return Capture(tuple(printable(file.path) for file in paths), stamp.hexdigest())


def _note(files: Sequence[Source], is_used: bool) -> str:
    others = f" (with {len(files) - 1:,} more)" if files[1:] else ""
    use = "so it gives graph kernels their ops, and" if is_used else "so it"
    return (
        f"{min(file.label for file in files)}{others} is a graph capture, {use} is not loaded as "
        "a run. To load it, ingest it alone."
    )
