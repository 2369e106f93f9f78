"""Options that several commands share."""

import os
import re
from collections.abc import Callable
from typing import Any

import click

from tracewh import memory
from tracewh.cli.watch import watch_memory
from tracewh.errors import TracewhError

Command = Callable[..., Any]


def default_warehouse() -> str:
    return os.environ.get("TRACEWH_WAREHOUSE") or "warehouse"


def _resolve_warehouse(ctx: click.Context, _: click.Parameter, given: str | None) -> str:
    if given == "":
        # Most likely an unset variable, and it would mean the current folder.
        raise click.BadParameter("it is empty.")
    before_command = ctx.parent.params["warehouse"] if ctx.parent else None
    return given or before_command or default_warehouse()


def _together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _set_memory(ctx: click.Context, _: click.Parameter, given: str | None) -> None:
    """The environment carries it to every layer, and to the processes that are started."""
    try:
        if given is not None:
            memory.parse(given)
            os.environ[memory.VARIABLE] = given
        if ctx.parent:
            memory.cap()
    except TracewhError as error:
        raise click.BadParameter(str(error)) from error
    if ctx.parent:
        watch_memory()


# What every command takes, before its name or after.
common_options = _together(
    click.option(
        "-w",
        "--warehouse",
        metavar="DIR",
        callback=_resolve_warehouse,
        help="A folder or s3:// address.  [default: $TRACEWH_WAREHOUSE, else ./warehouse]",
    ),
    click.option(
        "--memory",
        metavar="SIZE",
        expose_value=False,
        callback=_set_memory,
        help="The most to use, such as 2GB.  [default: $TRACEWH_MEMORY, else a container's limit]",
    ),
)

format_option = click.option(
    "-f",
    "--format",
    type=click.Choice(["table", "csv", "json", "markdown"]),
    default="table",
    help="`table`, the default, rounds for people; the others give exact values.",
)


def layout_options(default_rows: str) -> Callable[[Command], Command]:
    """Return the keyword arguments of `output.print_table`."""
    rows = f"Print at most this many rows; 0 for all.  [default: {default_rows}]"
    return _together(
        format_option,
        click.option("-n", "--limit", type=click.IntRange(0, 2**62), metavar="ROWS", help=rows),
        click.option("--wide", is_flag=True, help="Keep names whole, however wide the table gets."),
    )


table_options = layout_options("40 in a table, else all")


def tags_of(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not given:
        return {}
    from tracewh.storage import tags

    try:
        return tags.parse(given)
    except TracewhError as error:
        raise click.BadParameter(str(error)) from error


def tag_option(help: str) -> Callable[[Command], Command]:
    return click.option(
        "--tag", "tags", metavar="KEY=VALUE", multiple=True, callback=tags_of, help=help
    )


# The keyword arguments of `ingest.load`, less the run.
ingest_options = _together(
    click.option(
        "--steps",
        metavar="REGEX",
        help="Names of the host events that mark steps.  [default: found in the trace]",
    ),
    click.option(
        "--graph-capture",
        metavar="FILE",
        help="Trace, or folder of them, in which the CUDA or HIP graphs were captured.",
    ),
    tag_option("Label the run, as with branch=main; repeatable."),
    click.option("--skip-debug", is_flag=True, help="Leave out Python frames and call stacks."),
    click.option("--replace", is_flag=True, help="Overwrite ranks that hold other content."),
    click.option(
        "-j",
        "--jobs",
        type=click.IntRange(min=1),
        metavar="N",
        help="Cores to use.  [default: all, up to 16]",
    ),
)

# No command line can hold this, so it is no address that a user gave.
_ANY_CLUSTER = "\0"
_RAY_ADDRESS = re.compile(r"auto|local|(?!s3:)(\w+://)?[^/*?]+:\d+", re.IGNORECASE)

ray_option = click.option(
    "--ray",
    metavar="[ADDRESS]",
    callback=lambda _, __, given: given == _ANY_CLUSTER or (False if given is None else given),
    help="Use Ray, a task per rank.  [default: $RAY_ADDRESS, a running cluster, else a local one]",
)


class RayCommand(click.Command):
    """Takes the word after --ray for its address only if it looks like one, and is no file."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = list(args)
        for at, word in enumerate(args[: args.index("--") if "--" in args else None]):
            after = "".join(args[at + 1 : at + 2])
            if word == "--ray" and (not _RAY_ADDRESS.fullmatch(after) or os.path.exists(after)):
                words[at] = f"--ray={_ANY_CLUSTER}"
        return super().parse_args(ctx, words)
