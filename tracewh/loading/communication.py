"""Note the communication that only the ops around it reveal: copies, and sends and receives.

Following every device event to its ops would slow each view down, for the sake of few traces.
"""

import json
import re
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tracewh.formats.arrays import Ints, to_ints
from tracewh.formats.trace import Header
from tracewh.loading import written
from tracewh.loading.names import symbol_id

_BACKEND_OP = re.compile(r"c10d::|symm_mem::|record_param_comms$|(?:[nrhx]ccl|ucc):")
_COLLECTIVE = re.compile(r"all_?(?:gather|reduce|to_?all)|reduce_?scatter", re.IGNORECASE)
_COPY_CALL = re.compile(r"(?:cu|hip|ur|ze|mu|acl)\w*Mem(?:cpy|oryCopy)")
_PEER = re.compile(r"Memcpy\W*(?:PtoP|P2P|Peer)", re.IGNORECASE)
_SENDS = ("c10d::send", "c10d::recv_", "nccl:coalesced")


def note_communication(folder: Path, names: Collection[str], header: Header) -> None:
    """Fill in `collective_op_id` and `transfers`. `folder` holds the trace's data files."""
    ops = [name for name in names if _BACKEND_OP.match(name) or _COLLECTIVE.search(name)]
    if ops and _may_copy(folder, names, ops):
        known = pa.table({"name": ops, "is_backend": [bool(_BACKEND_OP.match(op)) for op in ops]})
        found = written.query(folder, "loading/collective_copies", cores=1, collective_names=known)
        _store(folder, found, "collective_op_id")
    if any(name in names for name in _SENDS):
        found = written.query(folder, "loading/transfers", cores=1, peers=_peers(header))
        _store(folder, found, "transfers")


def _store(folder: Path, found: pa.Table, column: str) -> None:
    if len(found):
        written.store(folder, column, to_ints(found["event_id"]), found[column].combine_chunks())


def _may_copy(folder: Path, names: Collection[str], ops: list[str]) -> bool:
    """Most jobs have both copies and collectives, and this spares them the query."""
    calls = [name for name in names if _COPY_CALL.match(name)]
    if not calls or any(map(_PEER.search, names)):
        return bool(calls)
    symmetric = [name for name in ops if name.startswith("symm_mem::")]
    groups = calls, ["aten::copy_"], list(filter(_BACKEND_OP.match, ops)), symmetric
    symbols = [[symbol_id(name) for name in group] for group in groups]
    found: list[list[Ints]] = [[] for _ in groups]
    with pq.ParquetFile(str(folder / "events.parquet")) as file:
        columns = ["symbol_id", "event_id", "parent_id"]
        for batch in file.iter_batches(columns=columns, use_threads=False):
            symbol, *ids = (to_ints(batch[name]) for name in columns)
            for pieces, wanted in zip(found, symbols, strict=True):
                pieces.append(np.stack(ids)[:, np.isin(symbol, wanted)])
    (_, callers), (copies, copiers), (backend_ops, _), (symmetric_ops, _) = map(np.hstack, found)
    through_aten = np.isin(copiers[np.isin(copies, callers)], symmetric_ops)
    return bool(np.isin(callers, backend_ops).any() or through_aten.any())


def _peers(header: Header) -> pa.Table:
    """Gloo names a peer by its place in an unnamed group, so all groups must agree."""
    ranks: dict[int, set[int]] = {}
    try:
        for group in json.loads(header.text)["distributedInfo"]["pg_config"]:
            for place, rank in enumerate(group["ranks"] or range(group["pg_size"])):
                if rank != header.rank:
                    ranks.setdefault(place, set()).add(int(rank))
    except (LookupError, TypeError, ValueError):
        ranks = {}
    rows = [{"place": place, "peer": min(own)} for place, own in ranks.items() if len(own) == 1]
    return pa.Table.from_pylist(rows, pa.schema({"place": pa.int64(), "peer": pa.int64()}))
