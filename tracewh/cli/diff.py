"""`tracewh diff`."""

import math
import sys
from typing import Any

import click

from tracewh.cli.options import common_options, layout_options
from tracewh.cli.output import print_lines, print_table, screen_width, warn
from tracewh.errors import TracewhError


@click.command()
@click.argument("before")
@click.argument("after")
@click.option(
    "--by",
    type=click.Choice(["name", "op", "category", "module", "shape"]),
    default="name",
    help="Compare kernel and op names (the default); device time by launching op or by category; "
    "modules; or ops by input shape.",
)
@click.option(
    "--fail-over",
    type=click.FloatRange(min=0),
    metavar="PCT",
    help="Exit with status 1 if the step time grew by more than this percentage.",
)
@layout_options("10 per table; all in csv and json")
@common_options
def diff(
    before: str, after: str, by: str, fail_over: float | None, warehouse: str, **layout: Any
) -> None:
    """Say what changed between two runs, and what is only noise.

    BEFORE and AFTER are runs in the warehouse, as `tracewh runs` lists them.
    """
    from tracewh.analysis.diff.changes import diff as compare
    from tracewh.analysis.diff.context import context_of
    from tracewh.output.terminal.diff import diff_lines
    from tracewh.query.catalog import open_session
    from tracewh.query.requirements import NEEDS
    from tracewh.query.run import find_run

    if fail_over is not None and not math.isfinite(fail_over):
        raise click.BadParameter("it must be a finite number.", param_hint="'--fail-over'")
    session = open_session(warehouse)
    runs = find_run(session, before), find_run(session, after)
    changes = compare(*runs, by)
    step = next((row for row in changes.to_pylist() if row["kind"] == "step"), None)
    if fail_over is not None and not (step and step["before_ns"]):
        raise TracewhError(
            f"--fail-over needs a step time, and these runs have no steps. {NEEDS['steps'].remedy}"
        )
    if layout["format"] in ("csv", "json"):
        print_table(changes, **layout)
    else:
        markdown, width = layout.pop("format") == "markdown", screen_width()
        context = context_of(*runs)
        print_lines(
            diff_lines(changes, before, after, context, markdown=markdown, width=width, **layout)
        )
    if step and fail_over is not None:
        _gate(step, fail_over)


def _gate(step: dict[str, Any], limit_pct: float) -> None:
    # Significance has no say: a gate that noise or a short trace could open would guard nothing.
    pct = 100 * step["delta_ns"] / step["before_ns"]
    mean_pct = 100 * (step["after_mean_ns"] / step["before_mean_ns"] - 1)
    # The typical step hides what slows only some steps.
    if pct <= limit_pct < mean_pct and step["significant"]:
        warn(
            f"failed: the mean step time grew by {mean_pct:.2f}%, and the limit is {limit_pct:g}%."
        )
        sys.exit(1)
    if pct <= limit_pct:
        warn(f"passed: step time changed by {pct:+.2f}%, and the limit is +{limit_pct:g}%.")
        return
    doubt = "" if step["significant"] else " That may be noise: record more steps to tell."
    warn(f"failed: step time grew by {pct:.2f}%, and the limit is {limit_pct:g}%.{doubt}")
    sys.exit(1)
