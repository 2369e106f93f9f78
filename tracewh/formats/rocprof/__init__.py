"""What rocprofv3 writes for a process: one JSON file, or a set of CSV files."""

import re
from collections.abc import Collection

from tracewh.formats.content import as_utf8

SUFFIXES = ("_kernel_trace.csv",)
# The first that a set has stands for it.
_TABLES = ("kernel", "memory_copy", "hip_api", "marker_api", "rccl_api", "hsa_api")
_ENDINGS = (*(f"{table}_trace" for table in _TABLES), "agent_info")
_MEMBER = re.compile(rf"(?:(.*)_)?({'|'.join(_ENDINGS)})\.csv(?:\.\w+)?")
_JSON = re.compile(rb'\s*\{\s*"rocprofiler-sdk-tool"')
_CSV = re.compile(
    rb"(?!.*Counter_Name)(?=.*Correlation_Id)(?=.*Start_Timestamp)[\w\"; ,\t]*\r?(?:\n|$)"
)


def is_json(start: bytes) -> bool:
    return bool(_JSON.match(b"".join(as_utf8(iter([start])))))


def recognises(start: bytes, _name: str) -> bool:
    return is_json(start) or bool(_CSV.match(b"".join(as_utf8(iter([start[:4096]])))))


def member_of(name: str) -> tuple[str, int] | None:
    """
    >>> member_of("decode_hip_api_trace.csv.gz"), member_of("7_kernel_stats.csv")
    (('decode', 2), None)
    """
    match = _MEMBER.fullmatch(name)
    return (match[1] or "", _ENDINGS.index(match[2])) if match else None


def is_export(name: str, _stem: str, beside: Collection[str]) -> bool:
    """Asked for both, it writes the same records twice. Only the JSON has the copies' sizes."""
    member = member_of(name)
    return member is not None and f"{member[0]}_results.json" in beside
