"""Profile one's own PyTorch loop straight into a warehouse."""

import os
import shutil
import socket
import tempfile
import time
from pathlib import Path
from typing import Any

from tracewh.api.loading import ingest_files
from tracewh.api.warehouse import Warehouse
from tracewh.clients import torch_profiler
from tracewh.errors import TracewhError, log, os_errors
from tracewh.loading.runs import cycle_names
from tracewh.storage import layout
from tracewh.storage.layout import Place, StrPath
from tracewh.storage.s3 import address
from tracewh.storage.store import store_of


class Profile:
    """A recording, as `profile` makes it. `profiler` is PyTorch's own object."""

    def __init__(
        self,
        warehouse: layout.Root,
        name: str,
        schedule: tuple[int, int, int | None],
        trace_dir: Path | None,
        options: dict[str, Any],
    ) -> None:
        self._root, self._name, self._folder = warehouse, name, trace_dir
        self._keeps_files = trace_dir is not None
        self._files: list[Path] = []
        self._rank: int | None = None
        self._run: str | None = None
        self._is_used = self._is_open = self._has_whole_step = False
        self.profiler: Any = torch_profiler.make(*schedule, self._save, options)

    @property
    def run(self) -> str:
        """The name of the run that holds the recording; of several cycles, the first."""
        if self._run is None:
            raise TracewhError("Nothing is ingested yet. Use the result after the `with` block.")
        return self._run

    @property
    def warehouse(self) -> Warehouse:
        """The warehouse that holds the recording."""
        _ = self.run
        return Warehouse(self._root)

    def step(self) -> None:
        """End a step. Call it last in each iteration."""
        if not self._is_open:
            raise TracewhError("Call step() inside the `with tracewh.profile(...)` block.")
        self._has_whole_step |= self.profiler.current_action.name.startswith("RECORD")
        self.profiler.step()

    def __enter__(self) -> "Profile":
        if self._is_used:
            raise TracewhError("A profile records once. Call tracewh.profile again for another.")
        if torch_profiler.is_recording():
            raise TracewhError("A PyTorch profiler is running already. End it first.")
        self._rank = torch_profiler.rank()
        self._name = self._choose_run()
        self.profiler.__enter__()
        self._is_used = self._is_open = True
        return self

    def __exit__(self, kind: object, error: object, traceback: object) -> None:
        self._is_open = False
        try:
            self.profiler.__exit__(kind, error, traceback)
            self._ingest()
        except Exception as failure:
            if error is None:
                raise
            # The block's own exception is the one that the caller must see.
            log.warning("%s", failure)

    def _choose_run(self) -> str:
        """Take a name of its own, so that no rank joins the run of an earlier job."""
        held = store_of(self._root).committed() if layout.is_warehouse(self._root) else []
        taken = {key.run for key in held}
        free = next(name for name in cycle_names(self._name) if name not in taken)
        agreed = torch_profiler.agree(f"{self._root}/{self._name}", free)
        # Ranks that cannot agree on a name are matched by ingest, by their steps and times.
        return agreed or (free if self._rank is None else self._name)

    def _save(self, profiler: Any) -> None:
        # PyTorch opens a step at each step(), so the last is a remainder that would skew means.
        has_remainder = not self._is_open and profiler.step_num > 0
        has_whole_step, self._has_whole_step = self._has_whole_step, False
        if has_remainder and not has_whole_step:
            return
        self._folder = self._folder or Path(tempfile.mkdtemp(prefix="tracewh-"))
        worker = f"{socket.gethostname()}_{os.getpid()}_rank{self._rank or 0}"
        file = self._folder / f"{worker}.{time.time_ns()}.pt.trace.json"
        profiler.export_chrome_trace(str(file))
        if not file.exists() or not file.stat().st_size:
            raise TracewhError(f"PyTorch could not write {file}. Give another trace_dir.")
        self._files.append(file)
        if has_remainder:
            torch_profiler.unmark_step(file, profiler.step_num)

    def _ingest(self) -> None:
        if not self._files:
            raise TracewhError(
                f"Nothing was recorded: the block ended after {self.profiler.step_num} steps, "
                "still waiting or warming up. Call step() in each iteration, or lower wait "
                "and warmup."
            )
        kept = f"The trace is kept for `tracewh ingest`: {' '.join(map(str, self._files))}"
        try:
            outcomes = ingest_files(self._files, self._root, run=self._name, jobs=1)
        except Exception as error:
            raise TracewhError(f"{error} {kept}") from error
        except KeyboardInterrupt:
            log.warning("%s", kept)
            raise
        for outcome in outcomes:
            for message in (*outcome.warnings, *outcome.notes):
                log.warning("%s", message)
        if failed := [outcome for outcome in outcomes if outcome.error or outcome.run is None]:
            raise TracewhError(f"{failed[0].error or 'The trace was not loaded.'} {kept}")
        self._run = min(outcomes, key=lambda outcome: outcome.source).run
        if self._folder and not self._keeps_files:
            shutil.rmtree(self._folder, ignore_errors=True)


def profile(
    warehouse: Place | Warehouse = "warehouse",
    run: str | None = None,
    *,
    wait: int = 0,
    warmup: int = 0,
    active: int | None = None,
    trace_dir: StrPath | None = None,
    **options: Any,
) -> Profile:
    """Record a `with` block with the PyTorch profiler, and ingest it when the block ends.

    Call `step()` last in each iteration. After `wait` and `warmup` steps, `active` steps are
    recorded, or all the rest. With `trace_dir`, the trace file is kept there. Other `options` go
    to `torch.profiler.profile`.
    """
    counts = (("wait", wait, 0), ("warmup", warmup, 0), ("active", active, 1))
    for option, value, least in counts[: 2 if active is None else 3]:
        if not isinstance(value, int) or value < least:
            raise TracewhError(f"{option} must be a whole number from {least}, not {value!r}.")
    if "schedule" in options and (wait or warmup or active):
        raise TracewhError("Give either schedule, or wait, warmup and active.")
    if "on_trace_ready" in options:
        raise TracewhError("tracewh.profile sets on_trace_ready. To keep the file, give trace_dir.")
    name = "profile" if run is None else str(run)
    layout.check_run_name(name)
    root = warehouse.path if isinstance(warehouse, Warehouse) else layout.resolve(warehouse)
    folder = None if trace_dir is None else address.local(trace_dir).absolute()
    if folder:
        with os_errors(f"{folder} cannot be made"):
            folder.mkdir(parents=True, exist_ok=True)
    return Profile(root, name, (wait, warmup, active), folder, options)
