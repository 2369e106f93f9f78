"""Where a warehouse keeps what."""

import json
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from tracewh.errors import TracewhError
from tracewh.storage.s3 import address
from tracewh.storage.s3.address import S3Path
from tracewh.storage.schema import TAGS

Root = Path | S3Path
StrPath = str | os.PathLike[str]
# As users name it: on disk, or at an s3:// address.
Place = StrPath | S3Path

FORMAT = 1
MARKER = "tracewh.json"
MARKER_TEXT = json.dumps({"format": FORMAT}) + "\n"
CATALOG = "catalog.duckdb"
COMMIT = "rank.parquet"
USER_SQL = "sql"
_MAX_FILE_NAME = 255


class RankKey(NamedTuple):
    run: str
    rank: int

    @property
    def folder(self) -> str:
        return f"{run_folder(self.run)}/rank={self.rank}"

    @property
    def commit(self) -> str:
        return f"ranks/{self.folder}/{COMMIT}"

    def data_file(self, table: str, ingest_id: str) -> str:
        return f"{table}/{self.folder}/{ingest_id}.parquet"


def run_folder(run: str) -> str:
    return f"run={quote(run, safe='', errors='replace')}"


def tags_file(run: str) -> str:
    return f"{TAGS}/{run_folder(run)}/tags.parquet"


def common_start(keys: Collection[RankKey]) -> str:
    """Return how the paths of all these ranks' files start, within a table."""
    return os.path.commonprefix([f"{key.folder}/" for key in keys])  # noqa: RUF071


def check_run_name(run: str) -> None:
    # Leave room for the suffix of a later cycle.
    if not run or len(run_folder(run)) > _MAX_FILE_NAME - 8:
        raise TracewhError(f"{run!r} is empty or too long for a run's name. Choose one with --run.")


def resolve(path: Place) -> Root:
    if scheme := re.match(r"(?!s3:)\w+://", str(path), re.IGNORECASE):
        raise TracewhError(f"A warehouse is a folder or at s3://, and cannot be at {scheme[0]}.")
    root = path if isinstance(path, S3Path) else address.parse(path) or Path(path)
    root = root.expanduser().resolve() if isinstance(root, Path) else root
    if not str(root).isprintable() or "\\" in str(root):
        raise TracewhError(
            f"DuckDB cannot read from {str(root)!r}. "
            "Choose a warehouse path without backslashes or unprintable characters."
        )
    return root


def cache_folder() -> Path:
    try:
        if chosen := os.environ.get("TRACEWH_CACHE"):
            return Path(chosen).expanduser()
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tracewh"
    except RuntimeError as error:
        raise OSError("There is no home folder. Name a cache folder in $TRACEWH_CACHE.") from error


def is_warehouse(root: Root) -> bool:
    """Whether `root` is a warehouse. One that this version cannot read is an error."""
    marker = root / MARKER
    try:
        version = json.loads(marker.read_bytes())["format"]
        is_newer = version > FORMAT
    except FileNotFoundError:
        return False
    except NotADirectoryError:
        raise TracewhError(f"{root} is not a folder, so it cannot be a warehouse.") from None
    except OSError as error:
        raise TracewhError(f"{marker} cannot be read: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError) as error:
        raise TracewhError(
            f'{marker} is damaged. It should hold {{"format": {FORMAT}}}.'
        ) from error
    if is_newer:
        raise TracewhError(
            f"{root} has format {version}, and this tracewh reads up to format {FORMAT}. "
            "Upgrade tracewh."
        )
    return True


def require_warehouse(root: Root) -> None:
    if not is_warehouse(root):
        raise TracewhError(
            f"There is no warehouse at {root}. "
            "Make one with `tracewh ingest`, or name another with -w."
        )


def names_in(folder: str | Path) -> list[str]:
    try:
        return os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []


def is_sql_file(name: str) -> bool:
    return name.lower().endswith(".sql") and not name.startswith(".")
