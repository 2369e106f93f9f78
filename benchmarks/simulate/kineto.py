"""The parts of a Kineto JSON trace that every simulator writes."""

from collections.abc import Mapping
from typing import Any

Entry = dict[str, Any]


def span(
    cat: str, name: str, pid: int, tid: int, start_ns: int, end_ns: int, args: Mapping[str, Any]
) -> Entry:
    entry = {"ph": "X", "cat": cat, "name": name, "pid": pid, "tid": tid}
    return entry | {"ts": start_ns / 1000, "dur": (end_ns - start_ns) / 1000, "args": args}


def document(distributed_info: Mapping[str, Any], entries: list[Entry]) -> dict[str, Any]:
    return {
        "schemaVersion": 1,
        "synthetic": True,
        "distributedInfo": distributed_info,
        "baseTimeNanoseconds": 1_735_689_600 * 10**9,
        "traceEvents": entries,
    }
