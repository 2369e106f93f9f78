"""`tracewh export` and `tracewh materialize`."""

import re
from typing import Any

import click

import tracewh
from tracewh.cli.options import RayCommand, common_options, format_option, ray_option
from tracewh.cli.output import print_table, say_written, warn

_MOST_STEPS = 10**6


def _steps(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> set[int] | None:
    steps: set[int] = set()
    for text in given:
        if not (match := re.fullmatch(r"(\d{1,18})(?::(\d{1,18}))?", text)):
            raise click.BadParameter(f"{text!r} is neither a step, as in 5, nor a range: 5:7.")
        first, last = int(match[1]), int(match[2] or match[1])
        if not 0 <= last - first < _MOST_STEPS:
            raise click.BadParameter(f"{text} runs backwards, or over more than a million steps.")
        steps.update(range(first, last + 1))
    return steps or None


@click.command()
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    required=True,
    help="The trace, gzipped if it ends in .gz; or -.",
)
@click.option("--run", metavar="RUN", help="The run, if there are several.")
@click.option(
    "--rank", type=int, metavar="N", multiple=True, help="A rank; repeatable.  [default: all]"
)
@click.option(
    "--step",
    metavar="N|A:B",
    multiple=True,
    callback=_steps,
    help="A step, or steps A to B inclusive; repeatable.  [default: the whole trace]",
)
@click.option("--counters", is_flag=True, help="Add tracks for queue length and copy bandwidth.")
@common_options
def export(output: str, run: str | None, counters: bool, warehouse: str, **cut: Any) -> None:
    """Write a trace for Perfetto, cut to some steps and ranks.

    Several ranks are merged on aligned clocks.
    """
    tracewh.open(warehouse).export(output, run, cut["rank"] or None, cut["step"], counters)
    say_written(output, " Open it at https://ui.perfetto.dev.")


@click.command(cls=RayCommand)
@click.argument("views", metavar="[VIEW]...", nargs=-1)
@click.option("--run", metavar="RUN", help="Only this run.  [default: all]")
@ray_option
@format_option
@common_options
def materialize(
    views: tuple[str, ...], run: str | None, ray: bool | str, format: str, warehouse: str
) -> None:
    """Write views as Parquet under analyses/, for BI tools.

    Only what changed is redone. With no VIEW, it writes all views, your own included, but for
    those with a row per host event.
    """
    opened = tracewh.open(warehouse)
    print_table(opened.materialize(views or None, run, ray), format, limit=0)
    if format == "table":
        warn(f"These count files in {opened.path / 'analyses'}.")
