"""`tracewh critical-path`."""

import logging
import math
import re
from collections.abc import Sequence
from typing import Any

import click

import tracewh
from tracewh.cli.options import common_options, table_options
from tracewh.cli.output import print_lines, print_table, prose_width, warn
from tracewh.errors import TracewhError

TABLES = ("summary", "segments", "breakdown", "ranking", "slack")


def _rank(_: click.Context, __: click.Parameter, given: str | None) -> int | str | None:
    if given is None or given == "all":
        return given
    if not re.fullmatch(r"-?[0-9]{1,18}", given):
        raise click.BadParameter(f"{given!r} is neither a number nor `all`.")
    return int(given)


def _instance(
    _: click.Context, __: click.Parameter, given: str | None
) -> int | tuple[int, int] | None:
    if given is None:
        return None
    if not (match := re.fullmatch(r"([0-9]{1,18})(?::([0-9]{1,18}))?", given)):
        raise click.BadParameter(f"{given!r} is neither N nor FIRST:LAST.")
    return int(match[1]) if match[2] is None else (int(match[1]), int(match[2]))


def _scale(_: click.Context, __: click.Parameter, given: Sequence[str]) -> dict[str, float]:
    scale: dict[str, float] = {}
    for each in given:
        # A pattern may hold a `=`, and a factor cannot.
        pattern, _equals, text = each.rpartition("=")
        try:
            factor = float(text)
        except ValueError:
            factor = math.nan
        if not pattern or math.isnan(factor):
            raise click.BadParameter(f"{each!r} is not REGEX=FACTOR, as in gemm=0.5.")
        if pattern in scale:
            raise click.BadParameter(f"{pattern!r} is given twice.")
        scale[pattern] = factor
    return scale


@click.command("critical-path")
@click.option("--run", metavar="NAME", help="The run, where there are several.")
@click.option("--rank", metavar="N|all", callback=_rank, help="The rank, where there are several.")
@click.option(
    "--step",
    metavar="N|A:B",
    callback=_instance,
    help="A step by its number, or an inclusive range.  [default: the whole trace]",
)
@click.option(
    "--annotation",
    metavar="TEXT",
    help="In place of a step: part of a host event's name, such as forward.",
)
@click.option(
    "--instance",
    metavar="N|A:B",
    callback=_instance,
    help="Which match of the annotation, from 0, or an inclusive range.  [default: 0]",
)
@click.option(
    "--scale",
    metavar="REGEX=F",
    multiple=True,
    callback=_scale,
    help="Predict the window if matching events took F times as long. Repeatable.",
)
@click.option(
    "--only-rank",
    "only_ranks",
    metavar="N",
    type=int,
    multiple=True,
    help="With --rank all, apply --scale on this rank alone. Repeatable.",
)
@click.option("--show", type=click.Choice(TABLES), help="Print this table alone.")
@click.option("--sql", "query", metavar="QUERY", help="Query `segments` beside the other tables.")
@click.option("--overlay", metavar="FILE", help="Write the path as a trace for Perfetto.")
@click.option("--all-edges", is_flag=True, help="In the overlay, draw edges off the path too.")
@click.option("--whole-trace", is_flag=True, help="In the overlay, keep events off the path too.")
@click.option("--save", metavar="FILE", help="Write the graph, for tracewh.load_critical_path.")
@table_options
@common_options
def critical_path(
    run: str | None,
    rank: Any,
    step: int | tuple[int, int] | None,
    annotation: str | None,
    instance: int | tuple[int, int] | None,
    scale: dict[str, float],
    only_ranks: tuple[int, ...],
    show: str | None,
    query: str | None,
    overlay: str | None,
    all_edges: bool,
    whole_trace: bool,
    save: str | None,
    warehouse: str,
    **layout: Any,
) -> None:
    """Say what bounds a step, and what a fix would gain.

    \b
    tracewh critical-path --rank 0 --step 2 --scale gemm=0.5
    """
    from tracewh.output.terminal.critical_path import path_lines, window_name
    from tracewh.storage.atomic import is_stdout

    if show is not None and query is not None:
        raise click.UsageError("--show and --sql each choose the table. Give one of them.")
    if step is not None and (annotation or instance is not None):
        raise click.UsageError("--step and --annotation each choose the window. Give one of them.")
    if overlay is None and (all_edges or whole_trace):
        raise click.UsageError("--all-edges and --whole-trace need --overlay FILE.")
    if only_ranks and not scale:
        raise click.UsageError("--only-rank limits --scale. To choose the path's rank, use --rank.")

    wh = tracewh.open(warehouse)
    # A mistake gets one line, so the path's warnings wait until none can be left.
    logging.disable()
    recorded = wh.critical_path(run, rank, annotation, instance, step)
    is_table = query is not None or show is not None or layout["format"] != "table"
    if scale and recorded.doubt and (is_table or overlay or save):
        raise TracewhError(recorded.doubt)
    path = recorded.what_if(scale, ranks=list(only_ranks) or None) if scale else recorded

    # Files come first, so that a reader who leaves early, as `head` does, does not cost them.
    if overlay is not None:
        path.overlay(overlay, only_critical=not whole_trace, all_edges=all_edges)
    if save is not None:
        path.save(save)
    # The summary leads with the doubt itself.
    for warning in (each for each in recorded.warnings if is_table or each != recorded.doubt):
        warn(f"warning: {warning}")

    if any(file is not None and is_stdout(file) for file in (overlay, save)):
        return
    if query is not None:
        print_table(wh.sql(query, tables={"segments": path.segments()}), **layout)
    elif is_table:
        print_table(getattr(path, show or "summary")(), **layout)
    else:
        window = window_name(annotation, instance, step)
        print_lines(path_lines(recorded, path, window, prose_width()))
