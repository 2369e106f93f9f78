"""The one schema that every format fills, and how its rows divide into the stored tables."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tracewh.formats import lanes
from tracewh.formats.args import typed_args, without_call_stacks
from tracewh.formats.arrays import REPEATED, Mask, from_ints, is_valid, lookup
from tracewh.formats.kinds import classify

# The columns mean what the stored ones do. `ph` and `cat` have PyTorch's values, which decide
# an entry's table and kind, and `ts_ns` counts from the header's base time.
ENTRY = pa.schema(
    dict.fromkeys(("ph", "cat", "name", "pid", "tid", "s", "bp"), REPEATED)
    | dict.fromkeys(("ts_ns", "dur_ns"), pa.int64())
    | dict.fromkeys(("id", "args", "extra"), pa.string())
)
_COMMON = ("name", "pid", "tid", "ts_ns", "args", "extra")
COLUMNS = {
    "events": (*_COMMON, "ph", "cat", "dur_ns", "s", "id"),
    "flows": (*_COMMON, "ph", "cat", "id", "bp"),
    "frames": (*_COMMON, "dur_ns"),
}


class Rows(NamedTuple):
    """Consecutive entries by table. `event_id` counts from the first of them."""

    entries: int
    tables: dict[str, pa.RecordBatch]


def split(
    entries: pa.RecordBatch, skip_debug: bool, scanned: Mapping[str, pa.Array] | None = None
) -> Rows:
    """Divide a batch of the schema ENTRY, and give the events their kinds and typed args.

    A reader that has found `args.KEYS` already gives those that occur as `scanned`.
    """
    at = entries.schema.get_field_index("tid")
    entries = entries.set_column(at, "tid", lanes.joined(entries["tid"]))
    masks = table_masks(entries)
    if skip_debug:
        masks["frames"][:] = False
        args = without_call_stacks(entries["args"])
        entries = entries.drop_columns("args").append_column("args", args)
    tables = {}
    for table, mask in masks.items():
        places = from_ints(np.flatnonzero(mask))
        tables[table] = (
            entries.select(COLUMNS[table]).take(places).append_column("event_id", places)
        )
    tables["flows"] = tables["flows"].rename_columns({"id": "flow_id"})
    events = tables["events"]
    kinds = classify(events["ph"], events["cat"], events["name"])
    typed = typed_args(events, kinds, scanned) | {"kind": from_ints(kinds)}
    tables["events"] = pa.record_batch(
        [*events.columns, *typed.values()], [*events.schema.names, *typed]
    )
    return Rows(len(entries), tables)


def table_masks(entries: pa.RecordBatch) -> dict[str, Mask]:
    is_flow = lookup(entries["ph"], lambda ph: ph in ("s", "t", "f")) == 1
    is_span = lookup(entries["ph"], lambda ph: ph == "X") == 1
    is_frame = is_span & (lookup(entries["cat"], lambda cat: cat == "python_function") == 1)
    if entries["cat"].null_count:
        # JAX marks its frames by name.
        is_marked = lookup(entries["name"], lambda name: bool(name) and name[0] == "$") == 1
        is_frame |= is_span & is_marked & ~is_valid(entries["cat"])
    return {"events": ~(is_flow | is_frame), "flows": is_flow, "frames": is_frame}
