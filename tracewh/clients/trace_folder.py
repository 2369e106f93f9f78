"""Watch a folder until the traces that a job is writing there are whole."""

import gzip
import os
import re
import shutil
import time
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tracewh.errors import os_errors

POLL_S = 0.1
# Ranks finish at different times, so a folder of whole files must also stay as it is for a while.
QUIET_S = 2.0
# How long a folder may stay as it is while a file is known to be missing or unfinished.
PATIENCE_S = 30.0
# A file's time comes from a clock that lags by a tick.
_COARSE_NS = 20_000_000

_WORLD_SIZE = re.compile(rb'"distributedInfo"\s*:\s*\{[^{}]*?"world_size"\s*:\s*(\d+)')
_KINETO_END = re.compile(rb'\]\s*,[^][{}]*"traceName"\s*:\s*"[^"]*"[^][{}]*\}\s*$')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


class Arrivals(NamedTuple):
    whole: list[Path]
    unfinished: list[Path]
    # The number of ranks, by the traces' own account.
    world_size: int


class Stray(NamedTuple):
    """Where a job may write a file instead. One from before that time is an earlier recording."""

    path: Path
    since_ns: int


class TraceFolder:
    """Make it before the profiler starts: what the folder holds then is not new."""

    def __init__(self, path: Path, pattern: str) -> None:
        self.path = path
        self._pattern = re.compile(pattern)
        self._old = {name.removesuffix(".tmp") for name in self._names()}
        self.strays: dict[str, Stray] = {}
        self._stray_stamps: dict[str, tuple[int, int]] = {}

    def wait(
        self, deadline: float, *, at_least: int, names: Collection[str] = (), all_ranks: bool
    ) -> Arrivals:
        """Wait for `at_least` files, those with `names`, and maybe one for each rank of the job."""
        seen: dict[str, tuple[int, int]] = {}
        verdicts: dict[tuple[str, tuple[int, int]], int | None] = {}
        changed = time.monotonic()
        while True:
            is_straying = self._fetch_strays()
            state = self._state()
            if state != seen or is_straying:
                changed = time.monotonic()
            is_late = time.monotonic() >= deadline
            for name, stamp in state.items():
                # Reading a file that is still growing is wasted work.
                if (name, stamp) not in verdicts and (is_late or seen.get(name) == stamp):
                    verdicts[name, stamp] = _world_size_if_whole(self.path / name)
            seen = state
            sizes = {item[0]: size for item in state.items() if (size := verdicts.get(item))}
            world_size = max(sizes.values(), default=0)
            is_all = (
                len(sizes) == len(state)
                and len(sizes) >= max(at_least, world_size if all_ranks else 0)
                and all(name in sizes for name in names)
            )
            enough = PATIENCE_S if not is_all else 0 if names else QUIET_S
            # Checking takes time, in which more may have come.
            if is_late or (time.monotonic() - changed >= enough and self._state() == state):
                return Arrivals(
                    [self.path / name for name in sorted(sizes)],
                    [self.path / name for name in sorted(state.keys() - sizes.keys())],
                    world_size,
                )
            time.sleep(POLL_S)

    def _fetch_strays(self) -> bool:
        """Copy each into the folder once it is whole. Return whether any is still changing."""
        is_changing = False
        for name, stray in list(self.strays.items()):
            with suppress(OSError):
                status = stray.path.stat()
                stamp = status.st_size, status.st_mtime_ns
                if stamp[1] < stray.since_ns - _COARSE_NS or (self.path / name).exists():
                    continue
                if stamp != self._stray_stamps.get(name):
                    self._stray_stamps[name], is_changing = stamp, True
                elif _world_size_if_whole(stray.path):
                    shutil.copyfile(stray.path, self.path / name)
                    del self.strays[name]
        return is_changing

    def _names(self) -> list[str]:
        remedy = "Give --trace-dir the folder that the job writes its traces to."
        # The job makes the folder when it first writes.
        with os_errors(f"{self.path} cannot be read", remedy), suppress(FileNotFoundError):
            return os.listdir(self.path)
        return []

    def _state(self) -> dict[str, tuple[int, int]]:
        state = {}
        for name in self._names():
            final = name.removesuffix(".tmp")
            is_rank = "async_llm" not in name and not name.startswith(("merged-", "."))
            if is_rank and final not in self._old and self._pattern.fullmatch(final):
                with suppress(OSError):
                    status = (self.path / name).stat()
                    state[name] = (status.st_size, status.st_mtime_ns)
        return state


def _world_size_if_whole(path: Path) -> int | None:
    """A writer may pause just after any event's brace, so the brackets must balance."""
    if path.suffix == ".tmp":
        return None
    head = tail = escape = b""
    depth = in_string = 0
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            while chunk := file.read(1 << 20):
                head, tail = head or chunk, (tail + chunk)[-8192:]
                text = (escape + chunk).replace(b"\\\\", b"").replace(b'\\"', b"")
                escape = b"\\" if text.endswith(b"\\") else b""
                pieces = text.translate(None, _NOT_STRUCTURE).replace(b'""', b"").split(b'"')
                outside = b"".join(pieces[in_string::2])
                depth += 2 * (outside.count(b"{") + outside.count(b"[")) - len(outside)
                in_string = (in_string + len(pieces) - 1) % 2
    except (OSError, EOFError, zlib.error):
        return None
    is_balanced = not depth and not in_string and tail.rstrip().endswith((b"}", b"]"))
    # Some versions of Kineto leave quotes in names unescaped, which spoils the count.
    if not is_balanced and not _KINETO_END.search(tail):
        return None
    stated = _WORLD_SIZE.search(head) or _WORLD_SIZE.search(tail)
    return max(int(stated[1]), 1) if stated else 1
