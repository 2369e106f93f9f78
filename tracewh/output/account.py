"""The context of a diff in words, for the terminal and the report alike."""

from collections.abc import Sequence

from tracewh.analysis.diff.context import IDLE, OTHER_RANKS, Context, Difference, Part
from tracewh.output.labels import GAP_CAUSES
from tracewh.output.text import cut, printable

_MOST_PARTS = 8
_EXPOSED = {
    "communication": "exposed communication, with waits for ranks",
    "copy": "exposed copies",
}


def differences(found: Sequence[Difference]) -> str:
    texts = [f"{what}: {cut(old, 60)} -> {cut(new, 60)}" for what, old, new in found]
    return printable(f"Besides time, the runs differ in {'; '.join(texts)}.") if texts else ""


def title(context: Context) -> str:
    ranks = " -> ".join(dict.fromkeys(str(rank) for rank in context.ranks if rank is not None))
    return f"The typical step{f' on rank {ranks}' * bool(ranks)}, in parts that sum to it"


def rows(account: Sequence[Part]) -> list[tuple[str, int, int]]:
    """Return the parts that moved most, and the rest as one. Each side still sums to its step."""
    step_ns = sum(part.before_ns for part in account)
    large = [p for p in account if abs(p.after_ns - p.before_ns) > step_ns / 500][:_MOST_PARTS]
    rest = [part for part in account if part not in large]
    listed = [(_name(part), part.before_ns, part.after_ns) for part in large]
    if large and rest:
        listed.append(("all else", sum(p.before_ns for p in rest), sum(p.after_ns for p in rest)))
    return listed


def _name(part: Part) -> str:
    if part.group == IDLE:
        return f"idle: {GAP_CAUSES[part.name]}" if part.name in GAP_CAUSES else "idle"
    if part.group == "busy":
        return _EXPOSED.get(part.name, f"compute: {part.name}")
    return "differences between ranks" if part.group == OTHER_RANKS else f"host: {part.name}"
