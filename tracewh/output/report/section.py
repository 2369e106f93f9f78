"""What sections are built from: their subject, and the blocks that the page can draw."""

from collections.abc import Callable, Iterable, Mapping
from string import Template
from typing import Any

import pyarrow as pa

from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.output.labels import short_labels
from tracewh.query.requirements import NEEDS, remedy_for
from tracewh.query.run import Row, Run
from tracewh.query.tables import literal
from tracewh.query.texts import query_text

MAX_ROWS = 500


class Subject:
    """A run, and the one rank of it that is shown in detail."""

    def __init__(self, found: Diagnosis, rank: Run | None = None) -> None:
        self.found, self.run = found, found.run
        self.rank, self.why = (rank, "as asked") if rank else found.detail
        [self.recorded] = self.rank.rows("SELECT *, devices ->> '$[0].name' AS gpu FROM ranks")
        needs = ("device", "steps", "stacks", "shapes", "memory")
        tests = (f"EXISTS (FROM {NEEDS[need].evidence}) AS {need}" for need in needs)
        [self.has] = self.rank.rows(f"SELECT {', '.join(tests)}")
        self.steps = Section(self, "", "", of_rank=False).ask("steps")


class Section:
    def __init__(self, subject: Subject, key: str, title: str, *, of_rank: bool = True) -> None:
        self.subject, self.key, self.title, self.of_rank = subject, key, title, of_rank
        self.run = subject.rank if of_rank else subject.run
        self.blocks: list[Row] = []
        self.sql: list[str] = []

    def filled(self, sql: str, **terms: object) -> str:
        """Return SQL that runs as it stands. `$here` is the filter for the run or rank."""
        run = literal(self.run.name)
        here = f"run = {run}" + f" AND rank = {self.run.only_rank}" * self.of_rank
        return Template(sql).safe_substitute(terms, run=run, here=here).strip()

    def cite(self, sql: str, **terms: object) -> str:
        """Put a statement on the page. Its result must be figures that the section shows."""
        self.sql.append(self.filled(sql, **terms))
        return self.sql[-1]

    def fetch(self, sql: str, **terms: object) -> pa.Table:
        return self.run.query(self.cite(sql, **terms))

    def ask(self, name: str, **terms: object) -> pa.Table:
        return self.fetch(query_text(f"report/{name}"), **terms)

    def view(self, name: str, columns: Iterable[str], order: str) -> pa.Table:
        return self.fetch(f"SELECT {', '.join(columns)}\nFROM {name} WHERE $here\nORDER BY {order}")

    def add(self, block: str, **content: Any) -> "Section":
        self.blocks.append({"block": block} | content)
        return self

    def note(self, text: str) -> "Section":
        return self.add("note", text=text)

    def empty(self, text: str) -> "Section":
        return self.add("empty", text=text)

    def lacks(self, *needs: str) -> bool:
        """Say what to record, for each of the needs that the rank does not meet."""
        unmet = [need for need in needs if not self.subject.has[need]]
        for need in unmet:
            remedy = remedy_for(self.run, need)
            if need == "stacks" and self.subject.recorded["skip_debug"]:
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
        """Give the last table's first column shorter labels. The names still show on focus."""
        table = self.blocks[-1]
        table["labels"] = shorter([(row[0] or "")[:2000] for row in table["rows"]])
        return self

    def content(self) -> Row:
        is_one_of_many = self.of_rank and self.subject.run.has_many_ranks
        return {
            "key": self.key,
            "title": self.title,
            "scope": f"rank {self.run.only_rank}" if is_one_of_many else None,
            "blocks": self.blocks,
            "sql": self.sql,
        }
