"""`tracewh capture` and `tracewh monitor`."""

import itertools
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from tracewh.cli.ingest import exit_if_refused, load
from tracewh.cli.options import Command, common_options
from tracewh.cli.output import command_line, print_lines, warn
from tracewh.errors import TracewhError
from tracewh.output.text import printable

_FOR_BOTH = ("hosts", "warehouse", "run", "via", "duration_ms", "delay_ms")
_FOR_VIA = ("trace_dir", "timeout")

_proxy_option = click.option(
    "--use-proxy", is_flag=True, help="Connect through $grpc_proxy or $https_proxy."
)


def _number(
    flag: str, default: int, least: int, most: int, help: str
) -> Callable[[Command], Command]:
    return click.option(
        flag,
        type=click.IntRange(least, most),
        default=default,
        metavar="N",
        help=f"{help}  [default: {default}]",
    )


@click.command()
@click.argument("hosts", nargs=-1, required=True, metavar="HOST:PORT...")
@_number("--duration-ms", 2000, 1, 86_400_000, "How long to record.")
@_number("--delay-ms", 0, 0, 86_400_000, "Start this much later, on all hosts together.")
@_number("--attempts", 3, 1, 10_000, "How often to try while no host gives data.")
@_number("--host-tracer-level", 2, 0, 3, "1 for annotations, 2 adds costly ops, 3 all ops.")
@_number("--device-tracer-level", 1, 0, 3, "0 leaves out the devices.")
@_number("--python-tracer-level", 0, 0, 1, "1 records Python calls.")
@click.option(
    "--logdir", default="profiles", metavar="DIR", help="Keep traces here.  [default: ./profiles]"
)
@click.option("--run", metavar="NAME", help="Name the run.  [default: after the time]")
@click.option("--tpu", is_flag=True, help="Ask the first host to profile all, as Cloud TPU does.")
@_proxy_option
@click.option(
    "--via",
    type=click.Choice(["vllm", "sglang", "dynolog"]),
    help="Profile a PyTorch job through this server.",
)
@click.option("--trace-dir", metavar="DIR", help="With --via: where the job writes its traces.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, 86_400, min_open=True),
    default=600,
    metavar="S",
    help="With --via: how long to wait for the traces.  [default: 600]",
)
@common_options
@click.pass_context
def capture(
    ctx: click.Context,
    /,
    hosts: Sequence[str],
    warehouse: str,
    run: str | None,
    via: str | None,
    trace_dir: str | None,
    timeout: float,
    logdir: str,
    tpu: bool,
    **options: Any,
) -> None:
    """Profile running jobs, and ingest them as one run.

    The hosts are JAX or TensorFlow profiler servers, unless --via says otherwise. If one fails,
    the others are still ingested, and the exit status is 1.
    """
    from tracewh.api.capture import host_list
    from tracewh.output.terminal.outcomes import totals
    from tracewh.storage.layout import check_run_name

    _check_options(ctx, via)
    if run is not None:
        check_run_name(run)
    if via is None:
        session, files, errors = _from_servers(host_list(hosts), logdir, tpu, options)
    elif trace_dir:
        session, files, errors = _from_pytorch(via, host_list(hosts), trace_dir, timeout, options)
    else:
        raise click.UsageError("--via needs --trace-dir, the folder where the job writes traces.")
    for error in errors:
        warn(f"error: {error}")
    if files:
        run = session if run is None else run
        outcomes = load([str(file) for file in files], warehouse, run=run)
        print_lines(map(printable, totals(outcomes)))
        exit_if_refused(outcomes)
        print_lines([f"Next: {command_line('analyze', warehouse=warehouse, run=run)}"])
    if errors or not files:
        sys.exit(1)


def _check_options(ctx: click.Context, via: str | None) -> None:
    """Refuse an option that would have no effect."""
    for name in ctx.params:
        is_given = ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE
        if is_given and name not in _FOR_BOTH and (name in _FOR_VIA) != bool(via):
            problem = "does not go with" if via else "needs"
            raise click.UsageError(f"--{name.replace('_', '-')} {problem} --via.")


def _from_servers(
    hosts: list[str], logdir: str, tpu: bool, options: dict[str, Any]
) -> tuple[str, list[Path], list[str]]:
    from tracewh.clients import profiler_service
    from tracewh.output.units import size

    session, files, errors = profiler_service.capture(
        hosts, logdir, profiler_service.Options(**options), tpu, lambda line: warn(f"note: {line}")
    )
    print_lines(printable(f"{h}: {size(f.stat().st_size)} in {f}") for h, f in files.items())
    return session, list(files.values()), [f"{host} {why}." for host, why in errors.items()]


def _from_pytorch(
    via: str, hosts: list[str], trace_dir: str, timeout_s: float, options: dict[str, Any]
) -> tuple[str, list[Path], list[str]]:
    from tracewh.clients import pytorch_jobs, tensorboard
    from tracewh.output.units import size

    session = tensorboard.session_name()
    try:
        files, errors = pytorch_jobs.capture(
            via,
            hosts,
            Path(trace_dir).expanduser(),
            duration_ms=options["duration_ms"],
            delay_ms=options["delay_ms"],
            timeout_s=timeout_s,
        )
    except TracewhError as error:
        # It has a line for each host.
        return session, [], str(error).split("\n")
    print_lines(printable(f"{size(file.stat().st_size)} in {file}") for file in files)
    return session, files, [f"{host}: {why}" for host, why in errors.items()]


@click.command()
@click.argument("host", metavar="HOST:PORT")
@_number("--level", 1, 1, 2, "1 for utilization, 2 adds step times.")
@click.option("--timestamp", is_flag=True, help="Have the server put the time on each result.")
@_number("--duration-ms", 1000, 1, 86_400_000, "How long each result covers.")
@_number("--count", 1, 0, 10**9, "How many results to print; 0 until Ctrl-C.")
@_proxy_option
def monitor(host: str, count: int, **options: Any) -> None:
    """Print a profiler server's own summary of its job."""
    from tracewh.clients import profiler_service

    for _ in range(count) if count else itertools.count():
        text = profiler_service.monitor(host, **options)
        print_lines(printable(line.expandtabs()) for line in text.splitlines())
