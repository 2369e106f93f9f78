"""Give the args that views need often a column each."""

import json
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tracewh.formats.arrays import (
    REPEATED,
    Ints,
    Mask,
    from_ints,
    is_valid,
    lookup,
    single,
    text_of,
    to_ints,
    with_validity,
)
from tracewh.formats.engine import run_query
from tracewh.formats.kinds import DEVICE_WORK, is_kind

# Column, then the args that fill it: today's, on memory events, and in old or other vendors'
# traces. They are read apart because a struct's fields cannot differ in case alone.
_TYPED_ARGS = {
    "device": {"usual": "device", "memory": "Device Id"},
    "stream": {"usual": "stream", "rare": "Stream Id", "xpu": "sycl queue"},
    "correlation": {"usual": "correlation", "rare": "connection_id", "jax": "correlation_id"},
    "external_id": {"usual": "External id", "rare": "external id"},
    "sequence_number": {"usual": "Sequence number"},
    "fwd_thread_id": {"usual": "Fwd thread id"},
    "input_dims": {"usual": "Input Dims", "rare": "Input dims"},
    "input_types": {"usual": "Input type"},
    "bytes": {"usual": "bytes", "memory": "Bytes", "rare": "size"},
    "device_type": {"memory": "Device Type"},
    "address": {"memory": "Addr"},
    "allocated_bytes": {"memory": "Total Allocated"},
    "reserved_bytes": {"memory": "Total Reserved"},
    "hlo_category": {"usual": "hlo_category"},
    # These two only help to tell an event's kind and step.
    "step_num": {"usual": "step_num"},
    "hlo_op": {"jax": "hlo_op"},
}
_TEXT = ("input_dims", "input_types", "hlo_category", "hlo_op")
# Each arg, and whether it is read as text, or else as an integer.
KEYS = {key: column in _TEXT for column, keys in _TYPED_ARGS.items() for key in keys.values()}
# So many device events of a batch tell whether they are Intel's.
_SAMPLED = 8


def _transform(group: str) -> str:
    fields = {
        keys[group]: "VARCHAR" if column in _TEXT else "BIGINT"
        for column, keys in _TYPED_ARGS.items()
        if group in keys
    }
    return f"json_transform({group}, '{json.dumps(fields)}') AS {group}"


def _parsed(args: pa.Array, groups: Mapping[str, Mask]) -> dict[str, pa.Array]:
    # Hiding rows from a group here is three times as fast as a CASE in the query.
    shown = {group: with_validity(args, rows) for group, rows in groups.items()}
    table = run_query(f"SELECT {', '.join(map(_transform, shown))} FROM input", pa.table(shown))
    return {
        field.name: values.dictionary_encode() if KEYS[field.name] else values
        for struct in map(single, table.columns)
        for field, values in zip(struct.type, struct.flatten(), strict=True)
    }


def _picked(
    scanned: Mapping[str, pa.Array], places: Ints, groups: Mapping[str, Mask]
) -> dict[str, pa.Array]:
    return {
        key: scanned[key].take(from_ints(places, groups[group]))
        for keys in _TYPED_ARGS.values()
        for group, key in keys.items()
        if key in scanned and group in groups
    }


def typed_args(
    events: pa.RecordBatch, kinds: Ints, scanned: Mapping[str, pa.Array] | None
) -> dict[str, pa.Array]:
    args = events["args"]
    has_args, is_memory = is_valid(args), is_kind(kinds, "memory")
    is_rare = lookup(events["cat"], lambda c: not c or c[0].isupper() or c.startswith("mtia")) == 1
    groups = {"usual": ~is_memory, "memory": is_memory, "rare": is_rare & ~is_memory}
    groups["jax"] = ~is_valid(events["cat"]) & has_args
    on_device = is_kind(kinds, *DEVICE_WORK) & has_args
    sample = args.take(from_ints(np.flatnonzero(on_device)[:_SAMPLED])).to_pylist()
    if any('"sycl queue"' in text for text in sample):
        groups["xpu"] = on_device
    groups = {group: rows & has_args for group, rows in groups.items() if rows.any()}
    if scanned is not None:
        found = _picked(scanned, to_ints(events["event_id"]), groups)
    else:
        found = _parsed(args, groups) if groups else {}
    columns = {}
    for column, keys in _TYPED_ARGS.items():
        sources = [found[key] for key in keys.values() if key in found]
        sources = [values for values in sources if values.null_count < len(values)]
        if len(sources) > 1 and column in _TEXT:
            sources = [pc.coalesce(*(s.dictionary_decode() for s in sources)).dictionary_encode()]
        elif len(sources) > 1:
            sources = [pc.coalesce(*sources)]
        type_ = REPEATED if column in _TEXT else pa.int64()
        columns[column] = sources[0] if sources else pa.nulls(len(events), type_)
    return columns


def without_call_stacks(args: pa.Array) -> pa.Array:
    if args.null_count == len(args) or b'"Call stack"' not in text_of(args)[0].tobytes():
        return args
    query = """SELECT CASE WHEN args ^@ '{' AND contains(args, '"Call stack"')
        THEN json_merge_patch(args, '{"Call stack": null}')::VARCHAR ELSE args END FROM input"""
    return single(run_query(query, pa.table([args], ["args"])).column(0))
