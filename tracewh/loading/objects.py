"""Find traces in an object store, by the rules for files and folders."""

from collections.abc import Callable, Iterator

from tracewh.errors import Denied, StoreError, TracewhError
from tracewh.loading import file_names
from tracewh.storage import layout
from tracewh.storage.s3 import patterns
from tracewh.storage.s3.address import S3Path

# An object, its size and ETag, and whether it was named rather than found.
Found = tuple[S3Path, tuple[int, str], bool]


def find(address: S3Path, looks_like_trace: Callable[[bytes], bool], peek: int) -> Iterator[Found]:
    client, bucket = address.client, S3Path(address.bucket)
    from tracewh.storage.s3.client import each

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
        yield address, named[:2], True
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

    def is_wanted(key: str) -> bool:
        names = key.split("/")
        below = range(depths[key], len(names))
        if not below:
            return True
        if names[-1] == layout.MARKER or any(names[n].startswith(".") for n in below):
            return False
        if any("/".join([*names[:n], layout.MARKER]) in listed for n in below[:-1]):
            return False
        if file_names.has_trace_suffix(names[-1]):
            return True
        try:
            head = client.get(bucket / key, f"0-{peek - 1}")[0] if listed[key].size else b""
        except (FileNotFoundError, Denied):
            return False
        return looks_like_trace(head)

    keys = sorted(depths)
    for key, wanted in zip(keys, each(is_wanted, keys), strict=True):
        if wanted:
            yield bucket / key, listed[key][:2], False


def _match(pattern: str, key: str) -> int | None:
    """Return how many of the key's segments the longest match takes."""
    segments, names = pattern.split("/"), key.split("/")
    return next(
        (n for n in range(len(names), 0, -1) if patterns.matches(segments, names[:n])), None
    )
