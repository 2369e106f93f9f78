"""Find the files that the user's paths stand for."""

import glob
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tracewh.errors import BadTrace, Denied, StoreError, TracewhError, log
from tracewh.formats import registry
from tracewh.formats.content import (
    PEEK_BYTES,
    Content,
    digest_of,
    joint_digest,
    packing_of,
    why_packed,
)
from tracewh.formats.unread import why_unread
from tracewh.loading import file_names
from tracewh.storage import layout
from tracewh.storage.s3 import patterns
from tracewh.storage.s3.address import S3Path, parse

Given = str | os.PathLike[str] | S3Path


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
    # Known from its first bytes, so that a large archive is not fetched only to be skipped.
    why_skipped: str | None = None
    # The other files of a trace that takes several.
    companions: tuple["Source", ...] = ()

    def stamp(self) -> tuple[int, str]:
        """Return the files' size, and something that changes whenever one of them does."""
        return _joint_stamp([self._own_stamp(), *(other.stamp() for other in self.companions)])

    def _own_stamp(self) -> tuple[int, str]:
        if isinstance(self.path, S3Path):
            # On some stores, different objects can have one ETag.
            return self.listed[0], f"{self.listed[1]} {self.path}"
        stat = self.path.stat()
        return stat.st_size, f"{stat.st_ino}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"

    def open(
        self, scratch: Path, progress: Callable[[int], None] | None = None
    ) -> tuple[Content, tuple[int, str]]:
        files, stamps = zip(*(f.fetch(scratch) for f in (self, *self.companions)), strict=True)
        return Content(files[0], progress, files[1:]), _joint_stamp(stamps)

    def fetch(self, scratch: Path) -> tuple[Path, tuple[int, str]]:
        """Return a file on this machine that holds the content, and the stamp that goes with it."""
        if isinstance(self.path, Path):
            try:
                # Taken first, so that a file that grows meanwhile is seen as changed next time.
                return self.path, self._own_stamp()
            except OSError as error:
                raise BadTrace(f"cannot be read: {error.strerror}.") from error
        # Not streamed, so that a broken connection can never pass for a trace that is cut short.
        copy = Path(tempfile.mkdtemp(dir=scratch)) / (self.path.name[-60:].lstrip(".") or "source")
        try:
            entry = self.path.client.download(self.path, copy)
        except FileNotFoundError as error:
            raise BadTrace("cannot be read: it was removed meanwhile.") from error
        except Denied as error:
            raise BadTrace("cannot be read: access is denied.") from error
        return copy, self._replace(listed=entry[:2], companions=()).stamp()

    def digest(self, limit: int | None = None) -> str:
        """Return the hash of the content, or of its first `limit` bytes."""
        others = [other.digest() for other in self.companions]
        if isinstance(self.path, Path):
            return joint_digest([digest_of(self.path, limit), *others])
        with tempfile.TemporaryDirectory(prefix="tracewh-") as scratch:
            return joint_digest([digest_of(self.fetch(Path(scratch))[0], limit), *others])


def _joint_stamp(stamps: Sequence[tuple[int, str]]) -> tuple[int, str]:
    return sum(size for size, _ in stamps), " ".join(text for _, text in stamps)


def discover(paths: Iterable[Given]) -> list[Source]:
    sources: dict[Path | S3Path, Source] = {}
    for given in (p if isinstance(p, S3Path) else parse(p) or os.path.expanduser(p) for p in paths):
        for source in _in_store(given) if isinstance(given, S3Path) else _on_disk(given):
            if source.path not in sources or source.is_named:
                sources[source.path] = source
    return _in_sets(sources)


def _in_sets(sources: dict[Path | S3Path, Source]) -> list[Source]:
    """Let one file stand for each set that makes a trace. On disk, any of them brings the rest."""
    sets: dict[object, dict[int, Source]] = {}
    for path, source in sources.items():
        name, place = registry.member_of(path.name) or (path, 0)
        sets.setdefault((path.parent, name), {}).setdefault(place, source)
    for folder in {path.parent for path in sources if registry.member_of(path.name)}:
        if isinstance(folder, Path):
            with suppress(OSError):
                for file in sorted(os.listdir(folder)):
                    member = registry.member_of(file)
                    if member and (files := sets.get((folder, member[0]))):
                        known = next(iter(files.values()))
                        label = os.path.join(os.path.dirname(known.label), printable(file))
                        files.setdefault(member[1], Source(folder / file, label, False))
    found = []
    for files in sets.values():
        first, *others = (files[place] for place in sorted(files))
        is_named = any(file.is_named for file in files.values())
        found.append(first._replace(is_named=is_named, companions=tuple(others)))
    return found


def no_traces(paths: Iterable[Given], notes: Iterable[str]) -> TracewhError:
    where = ", ".join(map(printable, paths)) or "an empty list of paths"
    advice = f"There is no trace in {where}. Give a file that a profiler wrote."
    return TracewhError("\n".join([advice, *notes]))


def printable(path: Given) -> str:
    return os.fsencode(str(path) if isinstance(path, S3Path) else path).decode(errors="replace")


def _on_disk(pattern: str) -> Iterator[Source]:
    def source(file: str, is_named: bool = False) -> Source:
        # A link keeps its own name, which may be what states the rank.
        path = Path(file).absolute().parent.resolve() / Path(file).name
        return Source(path, printable(file), is_named)

    is_literal = os.path.exists(pattern)
    matches = [pattern] if is_literal else sorted(glob.glob(pattern, recursive=True))
    if not matches:
        problem = "matches no file" if "*" in pattern else "does not exist"
        raise TracewhError(f"{pattern} {problem}. Give a trace file, or a folder of them.")
    for match in matches:
        if os.path.isdir(match):
            yield from filter(None, (_sift(source(file)) for file in _walk(match)))
        elif os.path.isfile(match):
            yield source(match, is_literal)
        else:
            raise TracewhError(f"{match} is not a regular file. Save the trace to one first.")


def _walk(top: str) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise TracewhError(f"{error.filename} cannot be read: {error.strerror}.") from error

    # A link may lead back to a folder that was seen, or to one above.
    seen = {os.fspath(parent) for parent in Path(top).resolve().parents}
    for folder, subfolders, files in os.walk(top, onerror=fail, followlinks=True):
        if (real := os.path.realpath(folder)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        if layout.MARKER in files:
            subfolders.clear()
            files.remove(layout.MARKER)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for path in (os.path.join(folder, n) for n in sorted(files) if not n.startswith(".")):
            if os.path.isfile(path):
                yield path
            elif not os.path.exists(path) and os.path.islink(path):
                log.warning("%s is a link that leads nowhere, so it was skipped.", printable(path))


def _in_store(address: S3Path) -> Iterator[Source]:
    """Find objects by the rules for files and folders."""
    from tracewh.storage.s3.client import each

    client, bucket = address.client, S3Path(address.bucket)
    try:
        named = client.head(address) if address.key else None
    except StoreError as error:
        # The answer to HEAD gives no reason, and that to a listing does.
        if not client.under(address) and not isinstance(error, Denied):
            raise
        named = None
    # Some stores show a folder as an empty object.
    listed = {} if named and named.size else client.under(bucket, address.prefix)
    if named and named.etag and not listed:
        yield Source(address, str(address), True, listed=named[:2])
        return
    # The depth of the folder in which each key was found; for one that a glob matches, its own.
    depths = dict.fromkeys(listed, address.prefix.count("/"))
    start, is_literal = patterns.split(address.key)
    if not listed and start != address.key:
        listed = client.under(bucket, start)
        depths = {key: depth for key in listed if (depth := _match(address.key, key)) is not None}
    if not depths:
        problem = "does not exist" if is_literal else "matches no object"
        raise TracewhError(f"{address} {problem}. Give a trace, or a prefix that holds some.")

    def wanted(key: str) -> Source | None:
        source = Source(bucket / key, str(bucket / key), False, listed=listed[key][:2])
        names = key.split("/")
        below = range(depths[key], len(names))
        if not below:
            return source
        if names[-1] == layout.MARKER or any(names[n].startswith(".") for n in below):
            return None
        if any("/".join([*names[:n], layout.MARKER]) in listed for n in below[:-1]):
            return None
        return _sift(source)

    yield from filter(None, each(wanted, sorted(depths)))


def _match(pattern: str, key: str) -> int | None:
    """Return how many of the key's segments the longest match takes."""
    segments, names = pattern.split("/"), key.split("/")
    return next(
        (n for n in range(len(names), 0, -1) if patterns.matches(segments, names[:n])), None
    )


def peek(source: Source) -> bytes:
    if isinstance(source.path, Path):
        with suppress(OSError), source.path.open("rb") as file:
            return file.read(PEEK_BYTES)
    # A store refuses to give a range of an empty object.
    elif source.listed[0]:
        with suppress(FileNotFoundError, Denied):
            return source.path.client.get(source.path, f"0-{PEEK_BYTES - 1}")[0]
    return b""


def _sift(source: Source) -> Source | None:
    """Drop what is plainly no trace: logs, checkpoints and scripts are not worth a note each."""
    name = source.path.name
    if file_names.has_trace_suffix(name) or registry.member_of(name):
        return source
    start = peek(source)
    if packing_of(start) or registry.recognise(start, name):
        return source._replace(why_skipped=why_packed(start, is_inflated=False))
    return source._replace(why_skipped=reason) if (reason := why_unread(start, name)) else None
