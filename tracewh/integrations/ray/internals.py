"""Reach into Ray where it has no setting, and never silently where it has changed."""

import inspect
import os
import pkgutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from tracewh.errors import TracewhError

# The functions through which a starting node asks cloud metadata addresses, each with its caller.
_ASK_FOR_METADATA = {
    # Its process asks three clouds where it is running, even with no dashboard or usage reports.
    "node.Node.start_api_server": "node.Node.start_head_processes",
    "accelerators.tpu._get_tpu_metadata": (
        "accelerators.tpu.TPUAcceleratorManager.get_current_node_tpu_pod_type"
    ),
}


def get(name: str) -> Any:
    """Return what has this name under `ray._private`."""
    try:
        return pkgutil.resolve_name(f"ray._private.{name}")
    except (ImportError, AttributeError) as error:
        raise TracewhError(
            f"tracewh does not work with this Ray, which has no ray._private.{name}. "
            "Install Ray 2.61."
        ) from error


@contextmanager
def replaced(name: str, value: object) -> Iterator[None]:
    original = get(name)
    owner, _, attribute = name.rpartition(".")
    setattr(get(owner), attribute, value)
    try:
        yield
    finally:
        setattr(get(owner), attribute, original)


def nothing(*_: object, **__: object) -> None:
    pass


@contextmanager
def private_head() -> Iterator[None]:
    """Make the nodes that start meanwhile listen on loopback, and contact no other host."""
    with ExitStack() as stack:
        for function, caller in _ASK_FOR_METADATA.items():
            _check_is_called(function, caller)
            stack.enter_context(replaced(function, nothing))
        stack.enter_context(replaced("ray_constants.ENABLE_RAY_CLUSTER", False))
        # All of it, since Ray adds settings of its own.
        stack.callback(os.environ.update, dict(os.environ))
        stack.callback(os.environ.clear)
        os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
        yield


def _check_is_called(function: str, caller: str) -> None:
    """Replacing a function that Ray still has, but no longer calls, would stop nothing."""
    with suppress(TracewhError, AttributeError):
        called = inspect.unwrap(get(caller)).__code__.co_names
        if get(function) and function.rpartition(".")[2] in called:
            return
    raise TracewhError(
        "tracewh cannot keep this Ray from asking cloud metadata addresses, so it did not start "
        "one. Install Ray 2.61, or start a cluster yourself with `ray start --head`."
    )
