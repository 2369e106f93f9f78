"""Send tasks to a Ray cluster, a bounded number at a time, and collect their results."""

import pickle
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import ExitStack, closing, suppress
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from tracewh.errors import BadTrace, TracewhError, log
from tracewh.integrations.ray import connection, worker
from tracewh.loading.choices import Choices
from tracewh.loading.discovery import Source
from tracewh.storage.layout import Root

if TYPE_CHECKING:
    from tracewh.loading.stage import Staged
    from tracewh.query.materialize.tasks import Result, Task

ATTEMPTS = 4
# For each that can run: one more is queued, so that no core waits for the driver.
_IN_FLIGHT_PER_SLOT = 2
_RANKS_PER_CORE = 64
_MOST_CORES = 16
_RECOUNT_S = 5.0


class Call(NamedTuple):
    """`function(*args, cores)`, which leaves its files in `outbox`."""

    function: Callable[..., Any]
    args: tuple[Any, ...]
    outbox: Root
    cores: int


class Died:
    """The result of a call whose worker died at every attempt."""


class Cluster(ExitStack):
    """It connects on the first task, so that a command with nothing to do starts no Ray."""

    def __init__(self, address: bool | str, local_cores: int, cores_per_file: int = 1) -> None:
        super().__init__()
        self._ray = connection.import_ray()
        self._local_cores, self._cores_per_file = local_cores, cores_per_file
        given = None if address is True else str(address)
        if not self._ray.is_initialized():
            self._address = connection.find(given)
        else:
            self._address = self._ray.get_runtime_context().gcs_address
            if given not in (None, "auto", self._address):
                log.warning("Ray is connected to %s, so %s is not used.", self._address, given)
        self._counted_at, self._node_cores = -_RECOUNT_S, [0]

    def stage(
        self, files: Mapping[Source, Choices], outbox: Root
    ) -> Generator[tuple[Source, "list[Staged] | BadTrace"], None, None]:
        """Stage each file, and yield it when it is done or refused."""
        sources = list(files)
        args = ((source, worker.version_found(source), outbox, files[source]) for source in sources)
        calls = (Call(worker.stage, each, outbox, self._cores_per_file) for each in args)
        with closing(self._run(calls)) as results:
            for index, call, result in results:
                if isinstance(result, worker.Unseen):
                    result = _explain_unseen(sources[index], call.args[1], result)
                elif isinstance(result, Died):
                    result = BadTrace(
                        f"was not loaded: its Ray worker died {ATTEMPTS} times. "
                        "If that was for memory, raise --jobs, so that fewer files share a node."
                    )
                yield sources[index], result

    def compute(
        self, function: Callable[..., "Result"], tasks: list["Task"]
    ) -> Generator["Result", None, None]:
        """Yield the tasks' results in their order."""
        calls = (Call(worker.compute, (function, t), t.staging, _cores_for(t)) for t in tasks)
        early: dict[int, Result] = {}
        due = 0
        with closing(self._run(calls)) as results:
            for index, _, result in results:
                if isinstance(result, Died):
                    first, *others = tasks[index].snapshot
                    raise TracewhError(
                        f"The Ray worker for {'' if others else f'rank {first.rank} of '}"
                        f"{first.run} died {ATTEMPTS} times, perhaps for lack of memory. "
                        "What is written stays; name fewer views, and try again."
                    )
                early[index] = result
                while due in early:
                    yield early.pop(due)
                    due += 1

    def _run(self, calls: Iterable[Call]) -> Generator[tuple[int, Call, Any], None, None]:
        ray, waiting = self._ray, enumerate(calls)
        if not ray.is_initialized():
            self.enter_context(connection.connected(self._address, self._local_cores))
        remote = ray.remote(max_retries=ATTEMPTS - 1, scheduling_strategy="SPREAD")(_entry())
        build = worker.build_id()
        running: dict[object, tuple[int, Call]] = {}
        try:
            if not any(self._cores()):
                log.warning("The Ray cluster has no CPUs. Waiting for it to add some.")
            while True:
                nodes = self._cores()
                most = _IN_FLIGHT_PER_SLOT * max(sum(nodes) // self._cores_per_file, 1)
                for index, call in islice(waiting, max(most - len(running), 0)):
                    # Ray would wait for ever for a node that is large enough.
                    cores = max(min(call.cores, max(nodes)), 1)
                    payload = pickle.dumps((*call[:3], cores))
                    task = remote.options(num_cpus=cores, name=f"tracewh {call.function.__name__}")
                    running[task.remote(build, payload)] = index, call
                if not running:
                    return
                if ray.wait(list(running), timeout=_RECOUNT_S)[0]:
                    for ref in ray.wait(list(running), num_returns=len(running), timeout=0)[0]:
                        yield *running.pop(ref), self._result(ref)
        except ray.exceptions.RayError as error:
            raise TracewhError(
                f"The Ray cluster failed: {connection.one_line(error)}. Run the same command again."
            ) from error
        finally:
            self._stop(list(running))

    def _cores(self) -> list[int]:
        """Return each node's cores. Nodes come and go."""
        if time.monotonic() - self._counted_at >= _RECOUNT_S:
            alive = (node for node in self._ray.nodes() if node["Alive"])
            self._node_cores = [int(node["Resources"].get("CPU", 0)) for node in alive] or [0]
            self._counted_at = time.monotonic()
        return self._node_cores

    def _result(self, ref: object) -> Any:
        errors = self._ray.exceptions
        try:
            problem, payload = self._ray.get(ref)
        except errors.RayTaskError as error:
            # A fault of ours, which should show its traceback as it would locally.
            raise RuntimeError(str(error)) from None
        except (errors.WorkerCrashedError, errors.OutOfMemoryError, errors.NodeDiedError):
            return Died()
        if problem:
            raise TracewhError(problem)
        return pickle.loads(payload)

    def _stop(self, running: list[object]) -> None:
        """End these tasks, which must not write to an outbox that is being removed."""
        with suppress(self._ray.exceptions.RayError):
            for ref in running:
                self._ray.cancel(ref, force=True)
            if running:
                self._ray.wait(running, num_returns=len(running), timeout=_RECOUNT_S)


def _cores_for(task: "Task") -> int:
    return min(1 + len(task.snapshot) // _RANKS_PER_CORE, _MOST_CORES)


def _explain_unseen(source: Source, sent: worker.Version, unseen: worker.Unseen) -> BadTrace:
    if worker.version_now(source) != sent:
        return BadTrace("changed while it waited for a Ray worker. Ingest it when it is complete.")
    raise TracewhError(
        f"The Ray worker on {unseen.host} {unseen.what} {source.path}. "
        "Put the traces where every node sees them: on a shared file system, or at s3://."
    )


def _entry() -> Callable[[str, bytes], tuple[str, bytes]]:
    """Make the task's function. Being local, it is sent whole, and so runs without tracewh."""

    def enter(build: str, payload: bytes) -> tuple[str, bytes]:
        import importlib
        import socket

        who = f"The Ray worker on {socket.gethostname()}"
        remedy = "Install the same tracewh on every node."
        try:
            theirs = f"{importlib.import_module('tracewh').__version__} without Ray support"
            try:
                module = importlib.import_module("tracewh.integrations.ray.worker")
                theirs = module.build_id()
            except ModuleNotFoundError as error:
                if not str(error.name).startswith("tracewh."):
                    raise
        except (ImportError, AttributeError) as error:
            return f"{who} cannot import tracewh: {error}. {remedy}", b""
        if theirs != build:
            return f"{who} has tracewh {theirs}, and this is {build}. {remedy}", b""
        problem, result = module.run(payload)
        return problem and f"{who} {problem}", result

    return enter
