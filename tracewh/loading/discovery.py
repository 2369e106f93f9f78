"""Find the files that the user's paths stand for."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tracewh.errors import TracewhError
from tracewh.loading import file_names
from tracewh.warehouse import layout


class Source(NamedTuple):
    path: Path
    # The path as the user would write it, for messages.
    label: str
    # A file that was named, and not merely found, is refused if it is no trace.
    is_named: bool
    # Set by the caller, whatever the file says.
    rank: int | None = None


def discover(paths: Iterable[str | os.PathLike[str]]) -> list[Source]:
    given = [os.path.expanduser(path) for path in paths]
    sources: dict[Path, Source] = {}
    for pattern in given:
        is_literal = os.path.exists(pattern)
        matches = [pattern] if is_literal else sorted(glob.glob(pattern, recursive=True))
        if not matches:
            problem = "matches no file" if "*" in pattern else "does not exist"
            raise TracewhError(f"{pattern} {problem}. Give a trace file, or a folder of them.")
        for match in matches:
            is_folder = os.path.isdir(match)
            if not is_folder and not os.path.isfile(match):
                raise TracewhError(f"{match} is not a regular file. Save the trace to one first.")
            for file in _walk(match) if is_folder else [match]:
                # A link keeps its own name, which may be what states the rank.
                path = Path(file).absolute().parent.resolve() / Path(file).name
                if path not in sources or not is_folder:
                    sources[path] = Source(path, printable(file), is_literal and not is_folder)
    if not sources:
        raise no_traces(given)
    return list(sources.values())


def no_traces(paths: Iterable[str | os.PathLike[str]]) -> TracewhError:
    where = ", ".join(printable(path) for path in paths) or "an empty list of paths"
    return TracewhError(f"There is no trace in {where}. Give a file that a profiler wrote.")


def printable(path: str | os.PathLike[str]) -> str:
    return os.fsencode(path).decode(errors="replace")


def _walk(top: str) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise TracewhError(f"{error.filename} cannot be read: {error.strerror}.") from error

    for folder, subfolders, files in os.walk(top, onerror=fail):
        if layout.MARKER in files:
            subfolders.clear()
            files.remove(layout.MARKER)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for name in sorted(files):
            path = os.path.join(folder, name)
            if not name.startswith(".") and os.path.isfile(path) and _may_be_trace(path):
                yield path


def _may_be_trace(path: str) -> bool:
    """Logs, checkpoints and scripts beside the traces are not worth a note each."""
    if file_names.has_trace_suffix(os.path.basename(path)):
        return True
    try:
        with open(path, "rb") as file:
            start = file.read(1 << 16)
    except OSError:
        return False
    is_compressed = start.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd"))
    is_json = start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"[")
    return is_compressed or (is_json and (b'"traceEvents"' in start or b'"ph"' in start))
