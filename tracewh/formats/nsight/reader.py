"""Read an Nsight Systems export: a rank for each process with device work."""

import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from tracewh.errors import BadTrace, NotATrace
from tracewh.formats import nsight
from tracewh.formats.content import Content
from tracewh.formats.nsight.database import Database, opened
from tracewh.formats.nsight.recording import Recording
from tracewh.formats.trace import ReadOptions, Trace

_PROGRESS = re.compile(r"\[=*\d+% *\]")
_EXPORT = ("export", "--type=sqlite", "--include-blobs=true", "-o")


def read(content: Content, scratch: Path, options: ReadOptions) -> Iterator[Trace]:
    name = content.path.name
    if any(_has_bytes(content.path.with_name(name + end)) for end in ("-wal", "-journal")):
        raise BadTrace("has a journal beside it, so it is unfinished. Wait, or export it again.")
    # Not in `scratch`: that is in the warehouse, and an export holds the job's environment.
    with tempfile.TemporaryDirectory(prefix="tracewh-") as folder:
        is_report = nsight.is_report(content.start(), name)
        nsys = _nsys(name) if is_report else None
        file = content.as_file(Path(folder) / "unpacked.nsys-rep")
        if content.warning:
            raise content.no_events()
        with opened(_exported(nsys, file, Path(folder)) if nsys else file) as database:
            _check_is_export(database, name)
            traces = Recording(database, scratch, options.workers).traces()
    yield from traces


def _has_bytes(path: Path) -> bool:
    return path.is_file() and path.stat().st_size > 0


def _nsys(name: str) -> str:
    if found := shutil.which("nsys"):
        return found
    command = shlex.join(["nsys", *_EXPORT, f"{Path(name).stem}.sqlite", name])
    raise BadTrace(
        "is an Nsight Systems report, and nsys is not on the PATH to export it. "
        f"Run `{command}`, and give that file."
    )


def _exported(nsys: str, report: Path, folder: Path) -> Path:
    export = folder / "export.sqlite"
    try:
        done = subprocess.run(
            [nsys, *_EXPORT, export, report.absolute()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            cwd=folder,
        )
    except OSError as error:
        raise BadTrace(f"was not exported: {nsys} cannot be run ({error.strerror}).") from error
    if done.returncode or not _has_bytes(export):
        said = " ".join(_PROGRESS.sub("", done.stdout).split())[-300:] or "nothing"
        raise BadTrace(
            f"was not exported; use an nsys as new as the one that recorded it. It said: {said}"
        )
    return export


def _check_is_export(database: Database, name: str) -> None:
    if any(table.startswith("rocpd_") for table in database.tables):
        command = shlex.join(["rocpd", "convert", "-i", name, "--output-format", "csv"])
        raise NotATrace(
            f"is a rocpd database, which tracewh does not read. Run `{command}`, and give the CSVs."
        )
    if "StringTable" in database.tables:
        raise NotATrace(
            "is a profile from nvprof, which tracewh does not read. Record with `nsys profile`."
        )
    if "StringIds" not in database.tables:
        raise NotATrace(
            "is an SQLite database, but no Nsight Systems export: it has no table StringIds."
        )
