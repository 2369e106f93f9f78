"""What tracewh asks of PyTorch: a profiler set up for the analyses, and this process's rank."""

import importlib
import mmap
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tracewh.errors import TracewhError

_proposals: Counter[str] = Counter()


def _torch() -> Any:
    try:
        return importlib.import_module("torch")
    except ImportError as error:
        raise TracewhError(
            f"tracewh.profile needs PyTorch ({error}). Install it with `pip install torch`."
        ) from error


def make(
    wait: int,
    warmup: int,
    active: int | None,
    on_trace_ready: Callable[[Any], None],
    options: dict[str, Any],
) -> Any:
    """Return a `torch.profiler.profile`, in which `options` override the defaults."""
    torch = _torch()
    action, activity = torch.profiler.ProfilerAction, torch.profiler.ProfilerActivity

    def schedule(step: int) -> Any:
        recorded = step - wait - warmup
        if step < wait or (active is not None and recorded >= active):
            return action.NONE
        if recorded < 0:
            return action.WARMUP
        return action.RECORD_AND_SAVE if recorded + 1 == active else action.RECORD

    defaults: dict[str, Any] = dict.fromkeys(
        ("record_shapes", "with_stack", "profile_memory"), True
    )
    defaults["schedule"] = schedule
    # With no `activities`, PyTorch records the CPU and whatever accelerator it supports.
    if torch.cuda.is_available():
        defaults["activities"] = [activity.CPU, activity.CUDA]
        config = torch.profiler._ExperimentalConfig(enable_cuda_sync_events=True)
        defaults["experimental_config"] = config
    return torch.profiler.profile(**(defaults | options), on_trace_ready=on_trace_ready)


def is_recording() -> bool:
    return bool(_torch().autograd._profiler_enabled())


def _process_group() -> Any:
    distributed = _torch().distributed
    return distributed if distributed.is_available() and distributed.is_initialized() else None


def rank() -> int | None:
    """Return this process's rank, if it is part of a job."""
    if group := _process_group():
        return int(group.get_rank())
    stated = os.environ.get("RANK", "")
    return int(stated) if stated.isdecimal() else None


def agree(topic: str, proposal: str) -> str | None:
    """Return the first proposal that any rank made, or None where there is no process group.

    A collective would hang a job in which only some ranks profile, so this uses the job's store.
    """
    if not (group := _process_group()):
        return None
    _proposals[topic] += 1
    store = group.distributed_c10d._get_default_store()
    return str(store.compare_set(f"tracewh/{topic}/{_proposals[topic]}", "", proposal).decode())


def unmark_step(trace: Path, step: int) -> None:
    """Rename a step's annotations in place, so that it no longer counts as a step."""
    old = b'"ProfilerStep#%d"' % step
    with trace.open("r+b") as file, mmap.mmap(file.fileno(), 0) as text:
        at = 0
        while (at := text.find(old, at)) >= 0:
            text[at : at + len(old)] = b'"(after steps)"'.ljust(len(old))
