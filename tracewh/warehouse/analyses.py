"""The files under analyses/, and the record of what each was made from."""

import json
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

from tracewh.warehouse import layout

FOLDER = "analyses"
FILE = "data.parquet"
# The part of a view whose rows do not go by rank. Any other part is a `RankKey.folder`.
WHOLE = ""
# Apart from the views' folders, in which some readers take every file for Parquet.
_RECORDS = ".made-from"


class Source(NamedTuple):
    """Digests of what a file was made from. `data` is empty if the view reads no table."""

    sql: str
    data: str


class Analysis:
    """One view's folder. Change it only under the commit lock."""

    def __init__(self, root: Path, view: str) -> None:
        name = quote(view, safe="").replace(".", "%2E")
        self.folder = root / FOLDER / name
        self._record = root / FOLDER / _RECORDS / name
        try:
            self._parts: dict[str, list[str]] = dict(json.loads(self._record.read_bytes()))
        except (OSError, ValueError, TypeError):
            self._parts = {}
        self._saved = dict(self._parts)

    def parts(self) -> list[str]:
        return list(self._parts)

    def source(self, part: str) -> Source | None:
        """Say what the part was made from, unless its file has gone or changed since."""
        entry = self._parts.get(part)
        return Source(*entry[:2]) if entry and entry[2] == self._stamp(part) else None

    def _stamp(self, part: str) -> str:
        try:
            stat = os.stat(f"{self.folder}/{part}/{FILE}")
        except OSError:
            return ""
        return f"{stat.st_size} {stat.st_mtime_ns}"

    def publish(self, part: str, staged: str, source: Source) -> None:
        (self.folder / part).mkdir(parents=True, exist_ok=True)
        os.replace(staged, self.folder / part / FILE)
        self._parts[part] = [*source, self._stamp(part)]

    def remove(self, part: str) -> None:
        path = self.folder / part / FILE
        path.unlink(missing_ok=True)
        self._parts.pop(part, None)
        with suppress(OSError):
            for folder in path.parents[: 3 if part else 1]:
                folder.rmdir()

    def save(self) -> None:
        if not self._parts:
            self._record.unlink(missing_ok=True)
        elif self._parts != self._saved:
            self._record.parent.mkdir(parents=True, exist_ok=True)
            draft = self._record.with_name(".draft")
            draft.write_text(json.dumps(self._parts))
            draft.replace(self._record)
        self._saved = dict(self._parts)


def recorded(root: Path) -> list[str]:
    """Return the views that have been materialized."""
    return [unquote(name) for name in layout.names_in(root / FOLDER / _RECORDS) if name[0] != "."]


def drop(root: Path, run: str) -> None:
    """Remove a run's files, and the single files that may hold rows of it."""
    for name in layout.names_in(root / FOLDER):
        with suppress(FileNotFoundError, NotADirectoryError):
            shutil.rmtree(root / FOLDER / name / layout.run_folder(run))
            with suppress(OSError):
                (root / FOLDER / name).rmdir()
    # The records are left for the next `materialize`, so that a full disk is no obstacle.
    for view in recorded(root):
        analysis = Analysis(root, view)
        if (source := analysis.source(WHOLE)) and source.data:
            analysis.remove(WHOLE)
