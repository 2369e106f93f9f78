"""The SQLite export of Nsight Systems, and its report if `nsys` is there to export it."""

from collections.abc import Collection

SUFFIXES = (".nsys-rep", ".qdrep", ".sqlite")
_SQLITE = b"SQLite format 3\0"
_REPORT = b"NVIDIA Tegra Profiler Report"


def is_report(start: bytes, name: str) -> bool:
    is_named_so = any(suffix in name.lower() for suffix in SUFFIXES[:2])
    return start.startswith(_REPORT) or (is_named_so and bool(start) and not is_database(start))


def is_database(start: bytes) -> bool:
    return start.startswith(_SQLITE)


def recognises(start: bytes, name: str) -> bool:
    return is_database(start) or is_report(start, name)


def is_export(name: str, stem: str, beside: Collection[str]) -> bool:
    """`nsys stats` leaves its export beside the report, and that needs no `nsys` to read."""
    return name.endswith(SUFFIXES[:2]) and stem + SUFFIXES[-1] in beside
