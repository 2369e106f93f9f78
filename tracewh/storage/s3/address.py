"""An s3:// address. It is only a name, so it can go to another machine, and holds no secret."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tracewh.errors import TracewhError

if TYPE_CHECKING:
    from tracewh.storage.s3.client import Client

# pathlib makes one slash of the two, and that must not become a local folder called "s3:".
_SCHEME = re.compile(r"s3://?", re.IGNORECASE)


@dataclass(frozen=True)
class S3Path:
    """The little of pathlib.Path that tracewh needs. It is no PathLike, to keep it off the disk."""

    bucket: str
    key: str = ""

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.key}" if self.key else f"s3://{self.bucket}"

    def __repr__(self) -> str:
        return f"S3Path({str(self)!r})"

    def __truediv__(self, name: str) -> "S3Path":
        return S3Path(self.bucket, self.prefix + name) if name else self

    @property
    def prefix(self) -> str:
        """How the keys of the objects under this address start."""
        return f"{self.key}/" if self.key else ""

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return self.name.rpartition(".")[0] or self.name

    @property
    def parent(self) -> "S3Path":
        return S3Path(self.bucket, self.key.rpartition("/")[0])

    @property
    def client(self) -> "Client":
        from tracewh.storage.s3.client import current

        return current()

    def read_bytes(self) -> bytes:
        return self.client.get(self)[0]


def local(path: str | os.PathLike[str]) -> Path:
    """Return the path of an output that can only be written on this machine."""
    if parse(path):
        raise TracewhError(f"Cannot write {path}: give a local file or folder, and upload that.")
    return Path(path).expanduser()


def parse(path: object) -> S3Path | None:
    """Return the address, if the path is one.

    >>> parse("s3://bucket/a b/"), parse("traces/s3")
    (S3Path('s3://bucket/a b'), None)
    """
    if isinstance(path, S3Path):
        return path
    text = str(path)
    if not (scheme := _SCHEME.match(text)):
        return None
    bucket, _, key = text[scheme.end() :].partition("/")
    if re.match(r"[^/]*:.*@", text[scheme.end() :]):
        # Not quoted, as it holds a secret.
        raise TracewhError(
            "An s3:// address takes no credentials. "
            "Put them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    if not re.fullmatch(r"[\w.-]+", bucket, re.ASCII) or not key.isprintable():
        raise TracewhError(
            f"{text!r} is not of the form s3://BUCKET/PREFIX. "
            "A store's own address goes in AWS_ENDPOINT_URL."
        )
    return S3Path(bucket, key.rstrip("/"))
