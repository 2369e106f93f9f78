"""Check a warehouse's files, or one run's, against their commits."""

from typing import NamedTuple

import pyarrow as pa

from tracewh.errors import listing
from tracewh.query.run import find_ranks
from tracewh.query.session import Session
from tracewh.storage import tags
from tracewh.storage.integrity import Checker, Damage, lost_commits

_SCHEMA = pa.schema(
    {"run": pa.string(), "rank": pa.int32()}
    | dict.fromkeys(("file", "problem", "source"), pa.string())
)


class Verified(NamedTuple):
    ranks: int
    damage: list[Damage]
    notes: list[str]


def verify(session: Session, run: str | None) -> Verified:
    store, name = session.store, None if run is None else str(run)
    lost = lost_commits(store, name)
    keys = store.committed(name) if lost else find_ranks(session, name)
    checked = store.each(Checker(store, keys, trusts_listing=False).rank, keys)
    notes = []
    if old := [key for key, each in zip(keys, checked, strict=True) if not each.has_checksums]:
        notes.append(
            f"{len(old):,} rank(s) of {listing(sorted({key.run for key in old}))} have no "
            "checksums, as an earlier release stored them. Their files were read through, which "
            "misses most flipped bits. Ingest them again to add checksums."
        )
    damage = [found for each in checked for found in each.damage]
    tagged = tags.of_runs(store, {key.run for key in keys})
    damage += [tags.damage(run) for run, held in tagged.items() if held is None]
    return Verified(len(keys) + len(lost), sorted(damage + lost), notes)


def as_table(damage: list[Damage]) -> pa.Table:
    keys = [{"run": run, "rank": rank if rank >= 0 else None} for (run, rank), *_ in damage]
    return pa.Table.from_pylist(
        [d._asdict() | k for d, k in zip(damage, keys, strict=True)], _SCHEMA
    )
