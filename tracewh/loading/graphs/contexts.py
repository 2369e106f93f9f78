"""Turn the fits of a replay into each kernel's `op_info`: what all of them agree on."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from tracewh.loading import written
from tracewh.loading.graphs.matching import Fit, Size

Fields = dict[str, Any]
_PLACE = ("phase", "source_line", "annotation")
_INPUTS = ("input_dims", "input_types", "args")


class Kernel(NamedTuple):
    fields: Fields
    # Whether shapes were recorded, but may not be this kernel's.
    lost_shapes: bool


class Contexts:
    """Reads the surroundings of only those launches that fit something."""

    def __init__(self, fits: Iterable[Fit], cores: int) -> None:
        wanted: dict[Path, set[int]] = defaultdict(set)
        for fit in fits:
            wanted[fit.launches.folder].update(fit.launches.ids)
        self._rows: dict[tuple[Path, int], Fields] = {}
        for folder, ids in wanted.items():
            table = pa.table({"event_id": sorted(ids)})
            rows = written.query(folder, "loading/launch_stacks", cores, wanted=table).to_pylist()
            self._rows |= {(folder, row["event_id"]): row for row in rows}

    def of_kernels(self, fits: list[Fit]) -> dict[int, Kernel]:
        """Return each kernel that aligns, by its place in the replay."""
        first, *others = (dict(self._of_fit(fit)) for fit in fits)
        return {
            place: _finished(reduce(_common, (other[place] for other in others), fields))
            for place, fields in first.items()
            if all(place in other for other in others)
        }

    def _of_fit(self, fit: Fit) -> Iterator[tuple[int, Fields]]:
        rows = [self._rows[fit.launches.folder, event_id] for event_id in fit.launches.ids]
        above = [{op["id"] for op in row["ops"]} for row in rows]
        # An annotation around them all speaks of the capture or the warm-up, not of the model.
        around = set.intersection(*above)
        # The shapes of a call that lacks a kernel would make it look faster than it is.
        paired = set(fit.alignment.pairs.values())
        partial = {op for launch, ops in enumerate(above) if launch not in paired for op in ops}
        begun: set[int] = set()
        for place, launch in sorted(fit.alignment.pairs.items()):
            row = rows[launch]
            kept = [op for op in row["ops"] if op["kind"] == "op" or op["id"] not in around]
            ops = [
                {"name": op["name"], "is_first": op["id"] not in begun}
                | ({} if fit.size == Size.OTHER or op["id"] in partial else _inputs(op))
                for op in kept
            ]
            begun |= above[launch]
            annotation = next((op["name"] for op in kept if op["kind"] == "annotation"), None)
            has_shapes = bool(kept and kept[0]["input_dims"])
            yield place, row | {"ops": ops, "annotation": annotation, "had_shapes": has_shapes}


def _inputs(op: Fields) -> Fields:
    return {key: op[key] for key in _INPUTS if op.get(key) is not None}


def _common(one: Fields, other: Fields) -> Fields:
    stacks = zip(one["ops"], other["ops"], strict=False)
    same_ops = takewhile(lambda pair: pair[0]["name"] == pair[1]["name"], stacks)
    paths = zip(*((each["module"] or "").split("/") for each in (one, other)), strict=False)
    same_path = takewhile(lambda pair: pair[0] == pair[1], paths)
    return {key: one[key] if one[key] == other[key] else None for key in _PLACE} | {
        "module": "/".join(part for part, _ in same_path) or None,
        "had_shapes": one["had_shapes"] or other["had_shapes"],
        "ops": [
            a if a == b else {"name": a["name"], "is_first": a["is_first"]} for a, b in same_ops
        ],
    }


def _finished(fields: Fields) -> Kernel:
    ops = [op | {"height": height} for height, op in enumerate(fields["ops"])]
    own = {"op": ops[0]["name"], "input_dims": ops[0].get("input_dims"), "ops": ops} if ops else {}
    place = {key: fields[key] for key in ("module", *_PLACE)}
    return Kernel(place | own, fields["had_shapes"] and not own.get("input_dims"))
