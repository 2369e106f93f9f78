"""The requests that tracewh makes of a store, and one line for each way in which they fail."""

import errno
import math
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar
from urllib.parse import urlsplit

from tracewh.errors import Denied, StoreError, missing_extra
from tracewh.storage.s3.cache import Cache

_missing: str | None = None
try:
    import boto3
    import botocore.session
    import fsspec  # noqa: F401
    from botocore import exceptions
    from botocore.config import Config
    from botocore.parsers import ResponseParserError
    from botocore.utils import parse_timestamp
except ModuleNotFoundError as error:
    _missing = error.name

T = TypeVar("T")
R = TypeVar("R")

# As a condition: there must be no such object yet.
ABSENT = "*"
AT_ONCE = 16
TIMEOUT_S = 15.0
# S3 takes at most 5 GB in one request.
_ONE_REQUEST_BYTES = 4 << 30
_BAD_CREDENTIALS = {"InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken"}
_CHANGED = "{} was changed meanwhile. Run the same command again."
_MEND_CREDENTIALS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"


class Conflict(StoreError):
    """The condition of a request did not hold."""


class Address(Protocol):
    """An S3Path, as a request needs it."""

    @property
    def bucket(self) -> str: ...
    @property
    def key(self) -> str: ...
    @property
    def prefix(self) -> str: ...


class Entry(NamedTuple):
    size: int
    etag: str
    # Seconds since it was written, by the store's clock: the machines' own need not agree.
    age: float


def each(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Map in parallel, as a request is mostly waiting. Nothing is running once this ends."""
    items = list(items)
    if len(items) < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(AT_ONCE) as pool:
        return list(pool.map(function, items))


class Client:
    """A missing object is FileNotFoundError. Any other failure of the store is StoreError."""

    def __init__(self) -> None:
        self.cache = Cache()
        self._is_answering = False
        # When a request first timed out, if none has been answered since; and when it gave up.
        self._silent_since: float | None = None
        self._gave_up_at = -math.inf
        self._deletes_in_batches = True
        config = Config(
            connect_timeout=5,
            read_timeout=TIMEOUT_S,
            retries={"mode": "standard", "total_max_attempts": 4},
            max_pool_connections=4 * AT_ONCE,
            # Many stores other than Amazon's reject the newer checksums.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        try:
            core = botocore.session.Session()
            core.get_component("response_parser_factory").set_parser_defaults(
                timestamp_parser=_time
            )
            self.session = boto3.Session(botocore_session=core)
            self.s3 = self.session.client("s3", config=config)
        except (exceptions.BotoCoreError, ValueError) as error:
            raise StoreError(f"The AWS settings cannot be used: {_line(error)}.") from error
        self.s3.meta.events.register_first("needs-retry.s3", self._limit_retries)
        self.s3.meta.events.register_first("before-send.s3", self._fail_if_given_up)
        self.endpoint = urlsplit(self.s3.meta.endpoint_url).netloc.rpartition("@")[2]

    def _limit_retries(self, caught_exception: Exception | None, **_: object) -> None:
        """A store that has not answered yet is most likely the wrong one, so do not wait for it."""
        if caught_exception is None:
            self._is_answering, self._silent_since = True, None
        elif not self._is_worth_retrying(caught_exception):
            raise caught_exception

    def _is_worth_retrying(self, error: Exception) -> bool:
        """One that has stopped answering gets a second chance, but not one for each request."""
        now = time.monotonic()
        if isinstance(error, exceptions.ReadTimeoutError | exceptions.ConnectTimeoutError):
            self._silent_since = self._silent_since or now
            if now - self._silent_since > TIMEOUT_S / 2 or not self._is_answering:
                self._gave_up_at, self._is_answering = now, False
        return self._is_answering

    def _fail_if_given_up(self, **_: object) -> None:
        """What is queued, and the cleaning up, would each wait all over again."""
        if time.monotonic() - self._gave_up_at < TIMEOUT_S / 3:
            raise exceptions.EndpointConnectionError(endpoint_url=self.endpoint)

    @contextmanager
    def _errors(self, verb: str, path: Address) -> Iterator[None]:
        start = f"Cannot {verb} {path}:"
        try:
            yield
        except exceptions.ClientError as error:
            raise self._refusal(error, verb, path) from error
        except exceptions.NoCredentialsError as error:
            raise StoreError(
                f"{start} there are no credentials. Set {_MEND_CREDENTIALS}."
            ) from error
        except (exceptions.SSLError, exceptions.ProxyConnectionError) as error:
            raise StoreError(f"{start} {_line(error)}.") from error
        except (exceptions.ConnectionError, exceptions.HTTPClientError) as error:
            if isinstance(error, exceptions.ReadTimeoutError):
                self._gave_up_at = time.monotonic()
            # So that cleaning up does not wait all over again.
            self._is_answering = False
            raise StoreError(
                f"{start} the store at {self.endpoint} does not answer. "
                "Check AWS_ENDPOINT_URL and the network, and run the same command again."
            ) from error
        except ResponseParserError as error:
            raise StoreError(
                f"{start} {self.endpoint} does not answer as S3 does. Check AWS_ENDPOINT_URL."
            ) from error
        except (exceptions.BotoCoreError, boto3.exceptions.Boto3Error) as error:
            raise StoreError(f"{start} {_line(error)}.") from error

    def _refusal(self, error: Any, verb: str, path: Address) -> Exception:
        start = f"Cannot {verb} {path}:"
        code, status = _code(error), error.response["ResponseMetadata"].get("HTTPStatusCode")
        if code == "NoSuchBucket":
            return StoreError(
                f"{start} the store at {self.endpoint} has no bucket {path.bucket}. "
                "Create it, or check AWS_ENDPOINT_URL."
            )
        if status == 404 and verb != "list":
            return FileNotFoundError(errno.ENOENT, "No such object", str(path))
        if status == 412 or code == "ConditionalRequestConflict":
            return Conflict(_CHANGED.format(path))
        if code in _BAD_CREDENTIALS:
            return StoreError(
                f"{start} the store at {self.endpoint} rejects the credentials ({code}). "
                f"Check {_MEND_CREDENTIALS}."
            )
        if code in ("AccessDenied", "403"):
            return Denied(f"{start} access is denied. Use credentials that allow it.")
        message = _line(error.response.get("Error", {}).get("Message", ""))[:200]
        return StoreError(f"{start} the store at {self.endpoint} answers {code}: {message}.")

    def _pages(self, folder: Address, start: str, **options: object) -> Iterator[Any]:
        with self._errors("list", folder):
            yield from self.s3.get_paginator("list_objects_v2").paginate(
                Bucket=folder.bucket, Prefix=folder.prefix + start, **options
            )

    def under(self, folder: Address, start: str = "") -> dict[str, Entry]:
        """List objects at any depth, by their keys less the folder's, that start with `start`."""
        found, skip = {}, len(folder.prefix)
        for page in self._pages(folder, start):
            now = _now(page)
            for item in page.get("Contents", ()):
                # Some tools leave such a key for each folder.
                if not item["Key"].endswith("/"):
                    age = now - item["LastModified"].timestamp()
                    found[item["Key"][skip:]] = Entry(item["Size"], item["ETag"], age)
        return found

    def has_any(self, folder: Address) -> bool:
        pages = self._pages(folder, "", MaxKeys=16)
        return any(item["Key"][-1] != "/" for page in pages for item in page.get("Contents", ()))

    def names_in(self, folder: Address) -> list[str]:
        return [
            name
            for page in self._pages(folder, "", Delimiter="/")
            for kind, field in (("Contents", "Key"), ("CommonPrefixes", "Prefix"))
            for item in page.get(kind, ())
            if (name := item[field][len(folder.prefix) :].rstrip("/"))
        ]

    def head(self, path: Address) -> Entry | None:
        with suppress(FileNotFoundError), self._errors("read", path):
            return _entry(self.s3.head_object(Bucket=path.bucket, Key=path.key))
        return None

    def _fetch(self, path: Address, take: Callable[[Any], R], **options: str) -> tuple[R, Entry]:
        def attempt() -> tuple[R, Entry]:
            answer = self.s3.get_object(Bucket=path.bucket, Key=path.key, **options)
            try:
                return take(answer["Body"]), _entry(answer)
            finally:
                answer["Body"].close()

        with self._errors("read", path):
            # boto3 retries a request, but not an answer that breaks off.
            try:
                return attempt()
            except (
                exceptions.IncompleteReadError,
                exceptions.ReadTimeoutError,
                exceptions.ResponseStreamingError,
            ) as error:
                if not self._is_worth_retrying(error):
                    raise
                return attempt()

    def get(self, path: Address, span: str = "", etag: str = "") -> tuple[bytes, Entry]:
        """Read an object, or a span of it: `0-99`, or `-100` for its end."""
        options = {"Range": span and f"bytes={span}", "IfMatch": etag}
        return self._fetch(
            path, lambda body: bytes(body.read()), **{k: v for k, v in options.items() if v}
        )

    def download(self, path: Address, target: Path) -> Entry:
        def save(body: Any) -> None:
            with target.open("wb") as file:
                shutil.copyfileobj(body, file, 1 << 20)

        return self._fetch(path, save)[1]

    def put(self, path: Address, data: bytes, only_if: str = "") -> str:
        """Write an object if it has that ETag, or is ABSENT. Return its new ETag."""
        condition = {"IfNoneMatch" if only_if == ABSENT else "IfMatch": only_if} if only_if else {}
        try:
            with self._errors("write", path):
                answer = self.s3.put_object(
                    Bucket=path.bucket, Key=path.key, Body=data, **condition
                )
            return str(answer["ETag"])
        except (Conflict, FileNotFoundError) as error:
            # If an answer is lost, the request is sent again and conflicts with itself.
            with suppress(FileNotFoundError):
                held, entry = self.get(path)
                if held == data:
                    return entry.etag
            raise Conflict(_CHANGED.format(path)) from error

    def upload(self, file: Path, path: Address) -> None:
        with self._errors("write", path), file.open("rb") as body:
            # The parts of an upload that is killed stay, unseen, so parts are a last resort.
            if file.stat().st_size > _ONE_REQUEST_BYTES:
                self.s3.upload_fileobj(body, path.bucket, path.key)
            else:
                self.s3.put_object(Bucket=path.bucket, Key=path.key, Body=body)

    def copy(self, source: Address, path: Address) -> str:
        """Copy inside the store. Return the copy's ETag."""
        origin, target = {"Bucket": source.bucket, "Key": source.key}, (path.bucket, path.key)
        with self._errors("write", path):
            try:
                answer = self.s3.copy_object(CopySource=origin, Bucket=path.bucket, Key=path.key)
                return str(answer["CopyObjectResult"]["ETag"])
            except exceptions.ClientError as error:
                if _code(error) not in ("InvalidRequest", "EntityTooLarge"):
                    raise
            self.s3.copy(origin, *target)
            return str(self.s3.head_object(Bucket=path.bucket, Key=path.key)["ETag"])

    def delete_if(self, path: Address, etag: str) -> None:
        """Delete an object, unless it has changed. One that has gone already is no conflict."""
        try:
            with self._errors("delete", path):
                try:
                    self.s3.delete_object(Bucket=path.bucket, Key=path.key, IfMatch=etag)
                except exceptions.ClientError as error:
                    if _code(error) != "NotImplemented":
                        raise
                    self.s3.head_object(Bucket=path.bucket, Key=path.key, IfMatch=etag)
                    self.s3.delete_object(Bucket=path.bucket, Key=path.key)
        except (Conflict, FileNotFoundError):
            if self.head(path):
                raise

    def delete(self, paths: Sequence[Address]) -> None:
        """Delete objects of one bucket."""
        for first in range(0, len(paths), 1000):
            batch = {path.key: path for path in paths[first : first + 1000]}
            if (answer := self._delete_batch(list(batch.values()))) is None:
                each(self._delete_one, batch.values())
                continue
            for failed in answer.get("Errors", ()):
                path, code = batch.get(failed["Key"], failed["Key"]), failed.get("Code")
                if code != "NoSuchKey":
                    kind = Denied if code == "AccessDenied" else StoreError
                    raise kind(f"Cannot delete {path}: the store answers {code}.")

    def _delete_batch(self, paths: Sequence[Address]) -> Any:
        """Return None if the store takes no batches: some refuse the checksum that boto3 sends."""
        if self._deletes_in_batches:
            wanted = {"Objects": [{"Key": path.key} for path in paths], "Quiet": True}
            with self._errors("delete", paths[0]):
                try:
                    return self.s3.delete_objects(Bucket=paths[0].bucket, Delete=wanted)
                except exceptions.ClientError as error:
                    status = error.response["ResponseMetadata"].get("HTTPStatusCode")
                    if status not in (400, 405, 411, 501) or _code(error) in _BAD_CREDENTIALS:
                        raise
            self._deletes_in_batches = False
        return None

    def _delete_one(self, path: Address) -> None:
        with suppress(FileNotFoundError), self._errors("delete", path):
            self.s3.delete_object(Bucket=path.bucket, Key=path.key)


def _code(error: Any) -> str:
    return str(error.response.get("Error", {}).get("Code"))


def _line(error: object) -> str:
    return " ".join(str(error).split()).rstrip(".")


def _time(text: str) -> Any:
    # botocore's own parser is most of the cost of a listing.
    try:
        return datetime.fromisoformat(text)
    except (TypeError, ValueError):
        return parse_timestamp(text)


def _now(answer: Any) -> float:
    date = answer["ResponseMetadata"]["HTTPHeaders"].get("date")
    return (parsedate_to_datetime(date) if date else datetime.now()).timestamp()


def _entry(answer: Any) -> Entry:
    if "ETag" not in answer or "LastModified" not in answer:
        # A folder, on a store that has them.
        return Entry(0, "", 0)
    size = answer.get("ContentRange", "").rpartition("/")[2] or answer["ContentLength"]
    return Entry(int(size), answer["ETag"], _now(answer) - answer["LastModified"].timestamp())


_making = threading.Lock()


def current() -> Client:
    """Return the client for this process's AWS environment as it is now."""
    if _missing:
        raise missing_extra("s3://", _missing, "s3")
    settings = sorted((name, os.environ[name]) for name in os.environ if name.startswith("AWS_"))
    with _making:
        return _client(os.getpid(), tuple(settings))


@lru_cache(maxsize=2)
def _client(pid: int, settings: tuple[tuple[str, str], ...]) -> Client:
    return Client()
