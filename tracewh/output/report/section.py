"""What sections are built from: the run, and the blocks that report.js knows how to draw."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tracewh.analysis.diagnosis.findings import Finding
from tracewh.output.labels import short_labels
from tracewh.query.requirements import NEEDS
from tracewh.query.tables import literal

if TYPE_CHECKING:
    from tracewh.analysis.graph.path import CriticalPath

Row = dict[str, Any]
MAX_ROWS = 500


class Run:
    """A run, and the one rank of it that is shown in detail."""

    def __init__(
        self,
        name: str,
        query: Callable[..., pa.Table],
        critical_path: Callable[[int | str, str | None], "CriticalPath"],
        findings: list[Finding],
    ) -> None:
        self.name, self.query, self.critical_path = name, query, critical_path
        self.findings = findings
        listed = query(
            """SELECT rank, entries, end_ns - start_ns AS span_ns, skip_debug,
                json_extract_string(devices, '$[0].name') AS gpu
            FROM ranks ORDER BY rank"""
        ).to_pylist()
        self.ranks: dict[int, Row] = {row["rank"]: row for row in listed}
        if stragglers := [each for each in findings if each.name == "straggler"]:
            self.rank, self.why = stragglers[0].rank, "the straggler"
        elif findings:
            self.rank, self.why = findings[0].rank, "where the top finding costs most"
        else:
            self.rank, self.why = min(self.ranks), "the lowest"
        needs = ("device", "steps", "stacks", "shapes", "memory")
        tests = (f"EXISTS (FROM {NEEDS[need].evidence}) AS {need}" for need in needs)
        [self.has] = self.of_rank(f"SELECT {', '.join(tests)}").to_pylist()

    def of_rank(self, sql: str, **more: Any) -> pa.Table:
        return self.query(sql, rank=self.rank, **more)


class Section:
    def __init__(self, run: Run, key: str, title: str, *, of_rank: bool = True) -> None:
        self.run, self.key, self.title, self.of_rank = run, key, title, of_rank
        self.blocks: list[Row] = []
        self.sql: list[str] = []

    def source(self, view: str) -> str:
        """Name a view with its filter, so that the SQL on the page runs as it stands."""
        rank = f" AND rank = {self.run.rank}" if self.of_rank else ""
        return f"{view} WHERE run = {literal(self.run.name)}{rank}"

    def fetch(self, sql: str) -> pa.Table:
        self.sql.append(sql + ";")
        return self.run.of_rank(sql) if self.of_rank else self.run.query(sql)

    def view(self, name: str, order: str) -> pa.Table:
        return self.fetch(f"FROM {self.source(name)}\nORDER BY {order}")

    def add(self, block: str, **content: Any) -> "Section":
        self.blocks.append({"block": block} | content)
        return self

    def note(self, text: str) -> "Section":
        return self.add("note", text=text)

    def empty(self, text: str) -> "Section":
        return self.add("empty", text=text)

    def lacks(self, *needs: str) -> bool:
        """Say what to record, for each of the needs that the rank does not meet."""
        unmet = [need for need in needs if not self.run.has[need]]
        for need in unmet:
            remedy = NEEDS[need].remedy
            if need == "stacks" and self.run.ranks[self.run.rank]["skip_debug"]:
                remedy += " Ingest without --skip-debug."
            self.empty(f"The trace has no {NEEDS[need].lack}. {remedy}")
        return bool(unmet)

    def table(self, table: pa.Table, columns: Mapping[str, str]) -> "Section":
        """Show the first rows. `columns` maps names, whose endings give the units, to headings."""
        rows = table.slice(0, MAX_ROWS).to_pylist()
        return self.add(
            "table",
            columns=list(columns.items()),
            rows=[[row[column] for column in columns] for row in rows],
            total=table.num_rows,
        )

    def shorten(self, shorter: Callable[[list[str]], list[str]] = short_labels) -> "Section":
        """Give the last table's first column shorter labels. Hovering still shows the names."""
        table = self.blocks[-1]
        table["labels"] = shorter([(row[0] or "")[:2000] for row in table["rows"]])
        return self

    def content(self) -> Row:
        is_one_of_many = self.of_rank and len(self.run.ranks) > 1
        return {
            "key": self.key,
            "title": self.title,
            "scope": f"rank {self.run.rank}" if is_one_of_many else None,
            "blocks": self.blocks,
            "sql": "\n\n".join(self.sql),
        }
