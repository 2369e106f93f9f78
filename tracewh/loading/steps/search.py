"""Try the sources of steps in turn."""

from tracewh.loading.steps.cpu_runs import deferred_ops
from tracewh.loading.steps.found import Steps
from tracewh.loading.steps.host import Host
from tracewh.loading.steps.marks import by_engine, by_pattern
from tracewh.loading.steps.optimizer import by_optimizer
from tracewh.loading.steps.ranges import by_range
from tracewh.loading.steps.repetition import by_repetition
from tracewh.loading.steps.xla import by_xla


def find_steps(host: Host, pattern: str | None) -> Steps | None:
    """`ProfilerStep#N` comes second, after the pattern. Linking knows those without a search."""
    if pattern is not None:
        steps: Steps | None = by_pattern(host, pattern)
    else:
        steps = by_engine(host) or by_range(host) or by_xla(host)
        steps = steps or by_optimizer(host) or by_repetition(host)
    if steps and host.trace.is_from_xla and not host.work.size:
        return steps._replace(deferred=deferred_ops(host, host.jitted_calls))
    return steps
