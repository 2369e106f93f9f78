"""The files under analyses/, and the record of what each was made from."""

import json
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple
from urllib.parse import quote, unquote

from tracewh.storage import layout
from tracewh.storage.layout import Root
from tracewh.storage.store import Writer, store_of

FOLDER = "analyses"
FILE = "data.parquet"
# The part of a view whose rows do not go by rank. Any other part is a `RankKey.folder`.
WHOLE = ""
# Apart from the views' folders, in which some readers take every file for Parquet.
_RECORDS = ".made-from"
# Starts the name of a view that is kept only for views across ranks to read. It is also the
# folder of those, which the dot hides from BI tools.
PARTIAL = ".partial/"


class Source(NamedTuple):
    """Digests of what a file was made from. `data` is empty if the view reads no table."""

    sql: str
    data: str


class Analysis:
    """One view's folder."""

    def __init__(self, root: Root, view: str) -> None:
        self._folder, self._record = _folder(view), f"{FOLDER}/{_RECORDS}/{_quoted(view)}"
        self._stat = store_of(root).stats(self._folder)
        try:
            self._parts: dict[str, list[str]] = dict(json.loads((root / self._record).read_bytes()))
        except (OSError, ValueError, TypeError):
            self._parts = {}
        self._saved = dict(self._parts)

    def parts(self) -> list[str]:
        return list(self._parts)

    def recorded(self, part: str) -> Source | None:
        """Say what the part was made from when it was written."""
        return Source(*self._parts[part][:2]) if part in self._parts else None

    def holds(self, part: str, source: Source) -> bool:
        """Whether the part was made from this, and its file has not gone or changed since."""
        # The record first, which in a store saves a listing.
        return self.recorded(part) == source and self._parts[part][2] == self._stat(_file(part))[1]

    def publish(self, writer: Writer, parts: Mapping[str, tuple[Root, Source]]) -> None:
        stamps = writer.publish({f"{self._folder}/{_file(p)}": parts[p][0] for p in parts})
        for (part, (_, source)), stamp in zip(parts.items(), stamps, strict=True):
            self._parts[part] = [*source, stamp]

    def remove(self, writer: Writer, parts: Collection[str]) -> None:
        writer.remove([f"{self._folder}/{_file(part)}" for part in parts])
        for part in parts:
            self._parts.pop(part, None)

    def save(self, writer: Writer) -> None:
        if not self._parts:
            writer.remove([self._record])
        elif self._parts != self._saved:
            writer.write(self._record, json.dumps(self._parts).encode())
        self._saved = dict(self._parts)


def _quoted(view: str) -> str:
    return quote(view, safe="").replace(".", "%2E")


def _folder(view: str) -> str:
    return f"{FOLDER}/{PARTIAL * view.startswith(PARTIAL)}{_quoted(view.removeprefix(PARTIAL))}"


def paths(root: Root, view: str, keys: Iterable[layout.RankKey]) -> list[str]:
    folder = f"{root}/{_folder(view)}"
    return [f"{folder}/{_file(key.folder)}" for key in keys]


def _file(part: str) -> str:
    return f"{part}/{FILE}" if part else FILE


def recorded(root: Root) -> list[str]:
    """Return the views that have been materialized."""
    names = store_of(root).names_in(f"{FOLDER}/{_RECORDS}")
    return [unquote(name) for name in names if name[0] != "."]


def drop(root: Root, writer: Writer, run: str) -> None:
    """Remove a run's files, and the single files that may hold rows of it."""
    store = store_of(root)
    partial = store.names_in(f"{FOLDER}/{PARTIAL}".rstrip("/"))
    names = [*store.names_in(FOLDER), *(PARTIAL + name for name in partial)]
    writer.remove_folders([f"{FOLDER}/{name}/{layout.run_folder(run)}" for name in names])
    # The records are left for the next `materialize`, so that a full disk is no obstacle.
    for view in recorded(root):
        analysis = Analysis(root, view)
        # Whatever its stamp, which a copy of the warehouse changes.
        if (source := analysis.recorded(WHOLE)) and source.data:
            analysis.remove(writer, [WHOLE])
