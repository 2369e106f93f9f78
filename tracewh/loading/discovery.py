"""Find the files that the user's paths stand for."""

import glob
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tracewh.errors import BadTrace, Denied, TracewhError
from tracewh.formats.content import digest_of
from tracewh.loading import file_names, objects
from tracewh.storage import layout
from tracewh.storage.s3 import address
from tracewh.storage.s3.address import S3Path

Given = str | os.PathLike[str] | S3Path
_PEEK_BYTES = 1 << 16


class Source(NamedTuple):
    path: Path | S3Path
    # The path as the user would write it, for messages.
    label: str
    # A file that was named, and not merely found, is refused if it is no trace.
    is_named: bool
    # Set by the caller, whatever the file says.
    rank: int | None = None
    # An object's size and ETag when it was found.
    listed: tuple[int, str] = (0, "")

    def stamp(self) -> tuple[int, str]:
        """Return the file's size, and something that changes whenever the file does."""
        if isinstance(self.path, S3Path):
            # On some stores, different objects can have one ETag.
            return self.listed[0], f"{self.listed[1]} {self.path}"
        stat = self.path.stat()
        return stat.st_size, f"{stat.st_ino}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"

    def fetch(self, scratch: Path) -> tuple[Path, tuple[int, str]]:
        """Return a file on this machine that holds the content, and the stamp that goes with it."""
        if isinstance(self.path, Path):
            try:
                # Taken first, so that a file that grows meanwhile is seen as changed next time.
                return self.path, self.stamp()
            except OSError as error:
                raise BadTrace(f"cannot be read: {error.strerror}.") from error
        # Not streamed, so that a broken connection can never pass for a trace that is cut short.
        copy = scratch / f"source-{self.path.name[-60:]}"
        try:
            entry = self.path.client.download(self.path, copy)
        except FileNotFoundError as error:
            raise BadTrace("cannot be read: it was removed meanwhile.") from error
        except Denied as error:
            raise BadTrace("cannot be read: access is denied.") from error
        return copy, self._replace(listed=entry[:2]).stamp()

    def digest(self, limit: int | None = None) -> str:
        """Return the hash of the content, or of its first `limit` bytes."""
        if isinstance(self.path, Path):
            return digest_of(self.path, limit)
        with tempfile.TemporaryDirectory(prefix="tracewh-") as scratch:
            return digest_of(self.fetch(Path(scratch))[0], limit)


def discover(paths: Iterable[Given]) -> list[Source]:
    given = [
        path if isinstance(path, S3Path) else address.parse(path) or os.path.expanduser(path)
        for path in paths
    ]
    sources: dict[Path | S3Path, Source] = {}
    for pattern in given:
        if isinstance(pattern, S3Path):
            for found, listed, is_named in objects.find(pattern, _starts_as_trace, _PEEK_BYTES):
                if found not in sources or is_named:
                    sources[found] = Source(found, str(found), is_named, listed=listed)
            continue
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


def no_traces(paths: Iterable[Given]) -> TracewhError:
    where = ", ".join(printable(path) for path in paths) or "an empty list of paths"
    return TracewhError(f"There is no trace in {where}. Give a file that a profiler wrote.")


def printable(path: Given) -> str:
    return os.fsencode(str(path) if isinstance(path, S3Path) else path).decode(errors="replace")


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
            return _starts_as_trace(file.read(_PEEK_BYTES))
    except OSError:
        return False


def _starts_as_trace(start: bytes) -> bool:
    is_compressed = start.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd"))
    is_json = start.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] in (b"{", b"[")
    return is_compressed or (is_json and (b'"traceEvents"' in start or b'"ph"' in start))
