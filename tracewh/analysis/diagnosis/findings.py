"""What the rules under sql/findings/ say of a run."""

from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from tracewh.query.library import Library
from tracewh.query.requirements import NEEDS
from tracewh.query.run import Row, Run

_NO_ROWS = "FROM _finding"
# The columns of a what-if that have an item for each event.
_LISTS = ("work", "host", "unblocked")


@dataclass(frozen=True)
class Finding:
    name: str
    # The rank on which it costs most, and how many have it.
    rank: int
    ranks: int
    cost_ns: int
    evidence: str
    advice: str
    what_if: str
    # The view that has the evidence.
    shown_by: str
    explains: list[str]
    # Unless it is None, the finding counts by its mean.
    beyond_ns: float | None
    # Its what-if on each rank, less its lists if the step is too long to replay.
    rows: pa.Table = field(repr=False)


def listed(rows: pa.Table, column: str) -> pa.Array:
    """Return the items of one of a what-if's lists, in all these rows."""
    return rows[column].combine_chunks().flatten() if column in rows.column_names else pa.array([])


def library_for(run: Run) -> Library:
    """Return one that looks at the same step on all ranks, and plans no rule that cannot fire."""
    library = Library(run.session.root)
    rules = [each for each in library.definitions.values() if each.topic == "findings"]
    needs = sorted({need for rule in rules for need in rule.needs})
    tests = (f"EXISTS (FROM {NEEDS[need].evidence}) AS {need}" for need in needs)
    [has] = run.rows(f"SELECT {', '.join(tests)}")
    stand_ins = {rule.name: _NO_ROWS for rule in rules if not all(map(has.get, rule.needs))}
    if run.has_many_ranks:
        stand_ins["_chosen_steps"] = "FROM _run_chosen_steps"
    else:
        stand_ins["_matched_collectives"] = "FROM _lone_collectives"
    return library.with_stand_ins(stand_ins)


def find(run: Run, library: Library, *, with_lists: bool) -> list[Finding]:
    """Return them by cost, largest first."""
    columns = "*" if with_lists else f"* EXCLUDE ({', '.join(_LISTS)})"
    text = f"SELECT {columns} FROM _all_findings ORDER BY cost_ns DESC, finding, rank"
    table = run.query(text, library=library)
    described = [name for name in table.column_names if name not in _LISTS]
    notable = table.select(described).filter(table["is_notable"])
    by_name: dict[str, list[Row]] = {}
    for row in notable.to_pylist():
        by_name.setdefault(row["finding"], []).append(row)
    return [
        _finding(rows, table.filter(pc.field("finding") == name)) for name, rows in by_name.items()
    ]


def _finding(notable: list[Row], rows: pa.Table) -> Finding:
    worst = notable[0]
    same = ("rank", "cost_ns", "evidence", "advice", "what_if", "shown_by", "beyond_ns")
    return Finding(
        name=worst["finding"],
        ranks=len(notable),
        explains=worst["explains"] or [],
        rows=rows,
        **{column: worst[column] for column in same},
    )
