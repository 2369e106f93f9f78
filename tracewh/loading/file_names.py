"""What profilers and people say with a trace file's name."""

import re
from collections.abc import Collection, Sequence
from pathlib import PurePath

from tracewh.formats.content import PACKINGS
from tracewh.formats.registry import FORMATS

_COMPRESSED = [packing.suffix for packing in PACKINGS if packing.suffix]
_TRACE_SUFFIXES = (*(format.suffixes[-1] for format in FORMATS), *_COMPRESSED)
_SUFFIX = re.compile(
    "".join(f"(?:{re.escape(suffix)})?" for format in FORMATS for suffix in format.suffixes)
    + rf"(?:{'|'.join(map(re.escape, _COMPRESSED))})?(?:\.tmp)?$",
    re.I,
)
_CYCLE_TIME = re.compile(r"\.\d{13,19}$")
_RANK = re.compile(r"(?<![a-z])rank[-_=]?(\d{1,7})(?!\d)", re.I)
# The TensorBoard handler's default is <host>_<pid>, and a host may well be called worker1.
_WORKER = re.compile(r"worker[-_]?(\d{1,7})(?:$|\.|_(?!\d+$))", re.I)
_SGLANG_PART = re.compile(r"-(TP|DP|PP|EP)-(\d{1,5})(?!\d)")
_REPLICA = re.compile(r"(?<![a-z])(?:dp|replica)[-_=]?(\d{1,5})(?!\d)", re.I)


def has_trace_suffix(name: str) -> bool:
    return name.lower().removesuffix(".tmp").endswith(_TRACE_SUFFIXES)


def stem(path: PurePath) -> str:
    """
    >>> stem(PurePath("a/before.pt.trace.json.gz"))
    'before'
    """
    return _SUFFIX.sub("", path.name, count=1) or path.name


def worker(path: PurePath) -> str:
    """Return what the files of one process share, across its profiling cycles.

    >>> worker(PurePath("host0_11419.1798199357157208727.pt.trace.json"))
    'host0_11419'
    """
    return _CYCLE_TIME.sub("", stem(path))


def replica(path: PurePath) -> int | None:
    """
    >>> [replica(PurePath(name)) for name in ("1-TP-0-DP-2.json", "dp1_pp0_tp0.json", "ddp4.json")]
    [2, 1, None]
    """
    match = _REPLICA.search(path.name)
    return int(match[1]) if match else None


def is_front_end(path: PurePath) -> bool:
    """vLLM's front end writes a trace beside those of the ranks, but is none of them."""
    return "async_llm" in path.name


def reason_to_skip(path: PurePath, in_folder: Collection[str]) -> str | None:
    """`in_folder` names the files that are being ingested from the same folder."""
    if path.name.endswith(".tmp"):
        return "is still being written."
    for format in FORMATS:
        if format.is_export(path.name, stem(path), in_folder):
            return f"repeats the {format.name} beside it."
    if len(in_folder) > 1 and path.name.startswith("merged-"):
        return "repeats the ranks beside it."
    return None


def ranks(paths: Sequence[PurePath]) -> list[int | None]:
    """Return the ranks that the names of files from one job state.

    >>> ranks([PurePath("dp0_pp0_tp1_rank5.1773709742341.json"), PurePath("trace.json")])
    [5, None]
    >>> ranks([PurePath(f"1-TP-{t}-PP-{p}.trace.json.gz") for p in (0, 1) for t in (0, 1)])
    [0, 1, 2, 3]
    """
    places = [{key: int(n) for key, n in _SGLANG_PART.findall(path.name)} for path in paths]
    grid = {(p.get("DP", 0), p.get("PP", 0), p["TP"]) for p in places if "TP" in p}
    # With data-parallel attention, SGLang's TP number already counts across the replicas.
    tp_is_rank = len({tp for _, _, tp in grid}) == len(grid) and not any(pp for _, pp, _ in grid)
    stages, width = (max((cell[axis] for cell in grid), default=0) + 1 for axis in (1, 2))

    def rank(path: PurePath, place: dict[str, int]) -> int | None:
        if "TP" not in place:
            return _plain_rank(path)
        group = 0 if tp_is_rank else place.get("DP", 0) * stages + place.get("PP", 0)
        return group * width + place["TP"]

    return [rank(path, place) for path, place in zip(paths, places, strict=True)]


def _plain_rank(path: PurePath) -> int | None:
    if stated := _RANK.findall(stem(path)):
        return int(stated[-1])
    match = _WORKER.match(worker(path)) or _RANK.fullmatch(path.parent.name)
    return int(match[1]) if match else None
