"""Read the names that JAX and TensorFlow gave to the work that XLA ran."""

import re
from pathlib import Path
from typing import Any, NamedTuple

from tracewh.formats.arrays import to_ints
from tracewh.formats.trace import Trace
from tracewh.loading import written
from tracewh.loading.written import OpInfo

_PROGRAM = re.compile(r"(?:p?jit|pmap|xla_pmap)\(.*")
_TRANSFORMED = re.compile(r"(?:transpose|jvp|vmap)\((.*)\)")
_TF_BACKWARD = re.compile(r"gradient_tape|gradients(?:_\d+)?")
# Scopes that JAX adds by itself, in one pass and not in the other.
_JAX_SCOPES = {"", "jit(main)", "checkpoint", "remat", "rematted_computation", "closed_call"}
_SLASH_OUTSIDE_BRACKETS = re.compile(r"/(?![^()\[\]]*[)\]])")


class Name(NamedTuple):
    op: str
    module: str | None = None
    phase: str | None = None


def xla_ops(trace: Trace, folder: Path) -> list[OpInfo]:
    """`folder` holds the trace's data files."""
    if not trace.is_from_xla:
        return []
    table = written.query(folder, "loading/xla_names", cores=1)
    rows = table.drop_columns("event_ids").to_pylist()
    names = [parse(row["tf_op"]) or parse(row["scope"]) for row in rows]
    # An op that XLA added, such as a copy, has no name, but its program's others tell the function.
    functions = {
        row["program"]: name.module.split("/")[0]
        for row, name in zip(rows, names, strict=True)
        if name and name.module and row["program"] and _PROGRAM.match(name.module)
    }
    differentiated = {name.module for name in names if name and name.phase == "backward"}
    is_inference = any(names) and not differentiated

    def fields(row: dict[str, Any], name: Name) -> dict[str, Any]:
        # In training, JAX marks the forward pass, and TensorFlow's has gradients of the same scope.
        is_forward = is_inference or (not row["program"] and name.module in differentiated)
        phase = name.phase or ("forward" if name.module and is_forward else "other")
        ops = [{"name": name.op, "is_first": True, "height": 0}]
        return name._asdict() | {"phase": phase, "source_line": row["source"], "ops": ops}

    infos = []
    for row, name, ids in zip(rows, names, table["event_ids"], strict=True):
        if not name and row["instruction"]:
            name = Name(row["instruction"], functions.get(row["program"], row["hlo_module"]))
        if name:
            infos.append(OpInfo(fields(row, name), to_ints(ids.values)))
    return infos


def parse(text: str | None) -> Name | None:
    """Split JAX's `scopes/primitive`, or TensorFlow's `scopes/node:Type`.

    >>> parse("jit(step)/jit(main)/transpose(jvp(MLP))/Dense_0/dot_general:")
    Name(op='dot_general', module='jit(step)/MLP/Dense_0', phase='backward')
    >>> parse("gradient_tape/model/dense/MatMul_1:MatMul")
    Name(op='MatMul', module='model/dense', phase='backward')
    >>> parse("XlaModule:"), parse("params['w']")
    (None, None)
    """
    typed = re.fullmatch(r"(.*):(\w*)", text or "", re.DOTALL)
    path, op_type = typed.groups() if typed else (text or "", "")
    *scopes, last = _SLASH_OUTSIDE_BRACKETS.split(path)
    if scopes and _PROGRAM.match(scopes[0]):
        # Old JAX puts the primitive's parameters in brackets.
        return _from_jax(last.partition("[")[0], scopes)
    if not op_type:
        return None
    own = [scope for scope in scopes if not _TF_BACKWARD.fullmatch(scope)]
    return Name(op_type, "/".join(own) or None, "backward" if own != scopes else None)


def _from_jax(primitive: str, scopes: list[str]) -> Name:
    marked = "/".join(scopes)
    phases = {"rematted_computation": "recompute", "transpose(": "backward", "jvp(": "forward"}
    phase = next((phase for mark, phase in phases.items() if mark in marked), None)
    path: list[str] = []
    transposed: int | None = None
    for scope in scopes:
        # Below a checkpoint, the backward pass spells the forward pass's scopes out again.
        if scope.startswith("transpose("):
            transposed = len(path)
        elif scope.startswith("jvp(") and transposed is not None:
            del path[transposed:]
        while inner := _TRANSFORMED.fullmatch(scope):
            scope = inner[1]
        if scope not in _JAX_SCOPES:
            path.append(scope)
    return Name(primitive, "/".join(path) or None, phase)
