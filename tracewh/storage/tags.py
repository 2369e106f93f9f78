"""A run's tags: one small file, which is replaced whole, as a rank's commit is."""

from collections.abc import Collection, Mapping
from urllib.parse import unquote

import pyarrow as pa

from tracewh.errors import TracewhError
from tracewh.storage import integrity, layout
from tracewh.storage.commits import write_errors
from tracewh.storage.schema import TAGS
from tracewh.storage.store import Store

_SCHEMA = pa.schema({"key": pa.string(), "value": pa.string()})


def parse(texts: Collection[str]) -> dict[str, str]:
    """
    >>> parse(["branch=main", "flags=a=1", "gone="])
    {'branch': 'main', 'flags': 'a=1', 'gone': ''}
    """
    for text in texts:
        if "=" not in text:
            raise TracewhError(f"A tag is KEY=VALUE, such as branch=main, and not {text!r}.")
    return checked(dict(text.split("=", 1) for text in texts))


def checked(tags: Mapping[str, object]) -> dict[str, str]:
    """Return them as text, in which None is empty."""
    if not isinstance(tags, Mapping):
        raise TracewhError(f"tags maps keys to values, as in {{'branch': 'main'}}; not {tags!r}.")
    texts = {str(key): "" if value is None else str(value) for key, value in tags.items()}
    for key, value in texts.items():
        if not key or "=" in key or not (key + value).isprintable():
            raise TracewhError(
                f"{key}={value!r} cannot be a tag. It needs a key with no =, and printable text."
            )
    return texts


def tagged_runs(store: Store) -> list[str]:
    return sorted(unquote(name[4:]) for name in store.names_in(TAGS) if name.startswith("run="))


def _decoded(content: bytes | None) -> dict[str, str] | None:
    """Return None if the file is damaged."""
    import pyarrow.parquet as pq

    if content is None:
        return {}
    if not integrity.is_sealed(content):
        return None
    table = pq.ParquetFile(pa.BufferReader(content)).read(use_threads=False)
    return dict(zip(*table.to_pydict().values(), strict=True))


def of_runs(store: Store, runs: Collection[str]) -> dict[str, dict[str, str] | None]:
    def read(run: str) -> dict[str, str] | None:
        try:
            return _decoded((store.root / layout.tags_file(run)).read_bytes())
        except FileNotFoundError:
            return {}

    tagged = [run for run in tagged_runs(store) if run in runs]
    return dict(zip(tagged, store.each(read, tagged), strict=True))


def damage(run: str) -> integrity.Damage:
    return integrity.Damage(layout.RankKey(run, -1), TAGS, layout.tags_file(run), "is damaged")


def as_table(store: Store, runs: Collection[str]) -> pa.Table:
    rows = []
    for run, tags in of_runs(store, runs).items():
        if tags is None:
            raise TracewhError(damage(run).line(store.root))
        rows += [{"run": run, "key": key, "value": value} for key, value in tags.items()]
    return pa.Table.from_pylist(rows, _SCHEMA.insert(0, pa.field("run", pa.string())))


def change(store: Store, runs: Collection[str], tags: Mapping[str, str]) -> None:
    """Set these, and remove those that are empty. Damaged tags are replaced."""
    import pyarrow.parquet as pq

    def changed(content: bytes | None) -> bytes:
        kept = {k: v for k, v in sorted({**(_decoded(content) or {}), **tags}.items()) if v}
        sink = pa.BufferOutputStream()
        with pq.ParquetWriter(sink, _SCHEMA, store_schema=False) as file:
            file.write_table(pa.table([list(kept), list(kept.values())], schema=_SCHEMA))
            file.add_key_value_metadata({integrity.SEAL_KEY: integrity.BLANK_SEAL})
        return integrity.sealed(sink.getvalue().to_pybytes())

    with write_errors(store.root), store.locked() as writer:
        for run in runs:
            if not store.committed(run):
                raise TracewhError(f"Run {run} was dropped meanwhile, so it has no tags.")
            writer.update(layout.tags_file(run), changed)
