"""How much memory tracewh may take: what the user asks, or else what the system allows."""

import os
import re
import resource
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tracewh.errors import TracewhError

VARIABLE = "TRACEWH_MEMORY"
# Python, Arrow and DuckDB take this much before they hold any data.
OWN_BYTES = 200_000_000
LEAST_BYTES = 300_000_000
ULIMIT = "ulimit, less what libraries reserve,"
_UNITS = "BKMGT"
_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
# Threads and libraries reserve this much address space that they never use.
_RESERVED_BYTES = 1_000_000_000


class Cap(NamedTuple):
    size: int
    # Who set it, in words.
    origin: str


def parse(text: str) -> int:
    """
    >>> parse("2GB"), parse("1.5 gib"), parse("800M")
    (2000000000, 1610612736, 800000000)
    """
    match = re.fullmatch(r"(\d{1,15}(?:\.\d+)?) ?(?:([KMGT])(I?)B?|B?)", text.strip().upper())
    if not match:
        raise TracewhError(f"{text!r} is no size of memory. Write one such as 2GB or 512MiB.")
    size = int(float(match[1]) * (1024 if match[3] else 1000) ** _UNITS.index(match[2] or "B"))
    if size < LEAST_BYTES:
        raise TracewhError(
            f"tracewh needs at least {LEAST_BYTES // 10**6} MB of memory, not {text}."
        )
    return size


def cap() -> Cap | None:
    """Return the lowest limit. Asking for more than the system allows would not grant it."""
    caps = list(_of_system())
    if text := os.environ.get(VARIABLE):
        caps.append(Cap(parse(text), f"--memory or ${VARIABLE}"))
    return min(caps, default=None)


def at_most(wanted: int, bytes_each: int) -> int:
    """Return how many things of this size, up to `wanted`, fit at once: at least one."""
    limit = cap()
    return max(min(wanted, (limit.size - OWN_BYTES) // bytes_each), 1) if limit else wanted


def has_room(size: int) -> bool:
    return at_most(2, max(size // 2, 1)) == 2


@cache
def _of_system() -> tuple[Cap, ...]:
    caps = [Cap(size, "the container") for size in _of_cgroups()]
    for limit in (resource.RLIMIT_AS, resource.RLIMIT_DATA):
        if (size := resource.getrlimit(limit)[0]) != resource.RLIM_INFINITY:
            caps.append(Cap(max(size - _RESERVED_BYTES, size // 3), ULIMIT))
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return tuple(each for each in caps if each.size < physical)


def _of_cgroups() -> list[int]:
    """A group is bound by those above it too, as a Slurm step is by its job."""
    sizes = []
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if controllers and "memory" not in controllers.split(","):
                continue
            top, name = _CGROUPS, "memory.max"
            if controllers:
                top, name = _CGROUPS / "memory", "memory.limit_in_bytes"
            own = Path(group.lstrip("/"))
            for folder in (own, *own.parents):
                with suppress(OSError, ValueError):
                    sizes.append(int((top / folder / name).read_text()))
    return sizes


def exhausted() -> TracewhError:
    limit = cap()
    within = f" within the {limit.size / 1e9:.3g} GB that {limit.origin} allows" if limit else ""
    return TracewhError(
        f"There is not enough memory for this{within}. Allow more, or ask for less: "
        "one run or rank at a time, or a trace of fewer steps."
    )
