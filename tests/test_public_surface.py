"""What programs may rely on. It grows only on purpose, and nothing is ever taken from it."""

import inspect
from enum import Enum
from functools import partial
from importlib import import_module

import click
import pytest

import tracewh
from tests import snapshots
from tests.traces import call, kernel, op, step
from tracewh.cli import cli

JOB = [step(1, 5, 50), op("mm", 6, 9), call(7, 1, 1), kernel("gemm", 10, 5, 1)]
HTA = {
    "tracewh.hta": ["TraceAnalysis"],
    "tracewh.hta.trace": ["Trace"],
    "tracewh.hta.trace_analysis": ["TimeSeriesTypes", "TraceAnalysis"],
    "tracewh.hta.trace_diff": ["DeviceType", "LabeledTrace", "TraceDiff"],
    "tracewh.hta.analyzers.critical_path_analysis": [
        *("CPEdge", "CPEdgeType", "CPGraph", "CPNode", "restore_cpgraph")
    ],
}


def signature(name, function):
    """A line for each parameter, so that one added at the end loses no line."""
    yield name
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, parameter in enumerate(parameters):
        where = "keyword" if parameter.kind >= parameter.KEYWORD_ONLY else place
        default = "a function" if inspect.isfunction(parameter.default) else parameter.default
        yield f"{name} {where}: {parameter.replace(annotation=parameter.empty, default=default)}"


def members(name, kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("tracewh")]
    for member in {key for base in ours for key in vars(base) if not key.startswith("_")}:
        value = getattr(kind, member)
        if isinstance(value, Enum):
            yield f"{name}.{member} = {value.value!r}"
        elif inspect.isroutine(value) and callable(value):
            yield from signature(f"{name}.{member}", value)
        else:
            yield f"{name}.{member}"


def exported(module, names):
    for name in names:
        value, label = getattr(import_module(module), name), f"{module}.{name}"
        yield label
        if inspect.isclass(value):
            yield from members(label, value)
        # A graph comes from the analysis, and nobody makes one.
        if name != "CPGraph" and not (
            inspect.isclass(value) and issubclass(value, Enum | Exception)
        ):
            yield from signature(label, value)


def python(db):
    yield from exported("tracewh", tracewh.__all__)
    yield from members("Profile", inspect.signature(tracewh.profile).return_annotation)
    path = db.critical_path()
    yield from members("CriticalPath", type(path))
    for name, instance in (("tracewh.Warehouse", db), ("CriticalPath", path)):
        yield from (f"{name}.{key}" for key in vars(instance) if not key.startswith("_"))
    results = {"runs": db.runs, "views": db.views, "diff": partial(db.diff, "job", "job")}
    results["materialize"] = partial(db.materialize, "steps")
    for name in ("segments", "summary", "breakdown", "slack", "ranking"):
        results[f"CriticalPath.{name}"] = getattr(path, name)
    for name, result in results.items():
        for place, field in enumerate(result().schema):
            yield f"{name}() column {place}: {field.name} {field.type}"


def hta(_):
    pytest.importorskip("pandas", reason="tracewh.hta needs pandas")
    for module, names in HTA.items():
        yield from exported(module, names)


def commands(_):
    for name, command in {"tracewh": cli, **cli.commands}.items():
        yield name
        for parameter in command.params:
            values = "no value" if getattr(parameter, "is_flag", False) else parameter.nargs
            is_argument = isinstance(parameter, click.Argument)
            for word in ["argument " + parameter.name] if is_argument else parameter.opts:
                yield f"{name} {word}: takes {values}{', required' * parameter.required}"
                choices = getattr(parameter.type, "choices", ())
                yield from (f"{name} {word} {choice}" for choice in choices)


def views(db):
    for row in db.views().to_pylist():
        yield f"{row['name']} {row['kind']}"
        if row["column"]:
            yield f"{row['name']}.{row['column']} {row['type']}"


@pytest.mark.parametrize("part", [python, hta, commands, views])
def test_nothing_public_is_lost_or_added_unawares(warehouse, part):
    name, lines = f"surface-{part.__name__}.txt", set(part(warehouse(JOB)))

    lost = set(snapshots.recorded(name).splitlines()) - lines

    assert not lost
    snapshots.assert_as_recorded(name, "".join(f"{line}\n" for line in sorted(lines)))
