"""The views and macros under sql/, and those that a warehouse adds or replaces."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

from tracewh.errors import TracewhError
from tracewh.query import texts
from tracewh.query.tables import identifier, lazy_view
from tracewh.storage.disk import sql_files
from tracewh.storage.layout import Root
from tracewh.storage.schema import PARTITION, TABLES, Column
from tracewh.storage.store import store_of

_COMMENT_OR_TEXT = re.compile(r"""--[^\n]*|/\*.*?\*/|('[^']*'|"[^"]*")""", re.DOTALL)
_CREATE = re.compile(
    r"\bCREATE\s+(?:OR\s+REPLACE\s+)?(?:TEMP(?:ORARY)?\s+)?(VIEW|MACRO|FUNCTION)\s+"
    r'(?:IF\s+NOT\s+EXISTS\s+)?(?:main\.)?(\w+|"[^"]+")(\s+AS\b)?',
    re.IGNORECASE,
)
_COLUMN = re.compile(r"(\w+)\s{2,}([A-Z]+(?:\[\])?)\s{2,}(.*)")
_TAG = re.compile(r"@(\w+):\s*(.*)")


class Entry(NamedTuple):
    """What the docs say of a table, view or macro."""

    name: str
    kind: str
    topic: str
    doc: str
    columns: tuple[Column, ...]


def words(sql: str) -> set[str]:
    """Return every word that could name a view. A few too many only cost a little time."""
    found = set(re.findall(r"\w+", sql.lower()))
    return found | {name.lower() for name in re.findall(r'"([^"\n]+)"', sql)}


@dataclass(frozen=True)
class SqlFile:
    path: Root
    text: str
    is_builtin: bool

    @cached_property
    def code(self) -> str:
        code = _COMMENT_OR_TEXT.sub(lambda match: match[1] or " ", self.text).strip()
        if code and not _CREATE.search(code):
            return f"CREATE VIEW {identifier(self.path.stem)} AS {code}"
        return code

    @cached_property
    def uses(self) -> list[str]:
        """The words that may name other views. Our own sentences only mention views."""
        code = _COMMENT_OR_TEXT.sub(lambda text: text[0] * (" " not in text[0]), self.code)
        return sorted(words(code if self.is_builtin else self.code))

    @cached_property
    def defines(self) -> dict[str, str]:
        """The kind of each thing that the file creates, by name."""
        if self.is_builtin:
            return {self.path.stem: "view" if " VIEW " + self.path.stem in self.text else "macro"}
        return {
            match[2].strip('"').lower(): "view" if match[1].upper() == "VIEW" else "macro"
            for match in _CREATE.finditer(self.code)
        }

    def statements(self, *, temporary: bool, one: str | None = None) -> str:
        """Return the SQL to run, for tables that hold only `one` run or rank, if that is given.

        A CTE is NOT MATERIALIZED so that a filter reaches the files through it. Where no file
        could be pruned, computing it once is faster.
        """

        def create(match: re.Match[str]) -> str:
            return f"CREATE OR REPLACE {'TEMP ' * temporary}{match[1]} {match[2]}{match[3] or ''}"

        can_share = self.is_builtin and one in ("rank", self.tags.get("scope", "rank"))
        code = self.code.replace(" AS NOT MATERIALIZED ", " AS ") if can_share else self.code
        head = _CREATE.match(code)
        if self.is_builtin and head and head[1] == "VIEW":
            select = code[head.end() :].rstrip(";")
            if one == "rank" and "empty_alone" in self.tags:
                select = f"FROM ({select}) WHERE false"
            return lazy_view(head[2], select, temporary=temporary)
        return _CREATE.sub(create, code)

    @cached_property
    def _header(self) -> list[str]:
        header = re.match(r"\s*(?:--.*\n)*", self.text)
        return (
            [line.strip()[2:].strip() for line in header[0].strip().splitlines()] if header else []
        )

    @cached_property
    def tags(self) -> dict[str, str]:
        """Header lines such as `@order: total_ns DESC`."""
        return {tag[1]: tag[2] for line in self._header if (tag := _TAG.fullmatch(line))}

    def describe(self, name: str) -> Entry:
        doc: list[str] = []
        columns: list[Column] = []
        for line in self._header:
            if column := _COLUMN.fullmatch(line):
                columns.append(Column(*column.groups()))
            elif line and not _TAG.fullmatch(line):
                if columns:
                    columns[-1] = columns[-1]._replace(doc=f"{columns[-1].doc} {line}")
                else:
                    doc.append(line)
        if self.is_builtin and columns and self.tags.get("scope") != "constant":
            columns[:0] = PARTITION
        topic = self.path.parent.name if self.is_builtin else "own"
        return Entry(name, self.defines[name], topic, " ".join(doc), tuple(columns))


def _read(found: Iterable[tuple[Root, bytes]], is_builtin: bool) -> dict[str, SqlFile]:
    files: dict[str, SqlFile] = {}
    for path, data in found:
        text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").replace("\r", "\n")
        file = SqlFile(path, text, is_builtin)
        files |= dict.fromkeys(file.defines, file)
    return files


@cache
def _builtin() -> dict[str, SqlFile]:
    found = sql_files(texts.FOLDER)
    return _read((each for each in found if texts.QUERIES not in each[0].parents), True)


class Library:
    def __init__(self, root: Root | None = None) -> None:
        own = _read(store_of(root).own_sql(), False) if root else {}
        for name in own.keys() & TABLES.keys():
            raise TracewhError(f"{own[name].path} defines {name}, which is a table. Rename it.")
        self.files = _builtin() | own

    def needed_by(self, names: Iterable[str]) -> tuple[list[str], list[SqlFile]]:
        """Return the tables and the files behind these names, each file after those it uses."""
        tables, ordered = [], []
        seen: set[str] = set()

        def visit(name: str) -> None:
            if name in seen:
                return
            seen.add(name)
            if name in TABLES:
                tables.append(name)
            elif file := self.files.get(name):
                seen.update(own for own in file.defines if self.files[own] is file)
                for word in file.uses:
                    visit(word)
                ordered.append(file)

        for name in sorted(names):
            visit(name)
        return tables, ordered

    def without(self, names: Collection[str]) -> "Library":
        """Return a library in which these names lead nowhere."""
        rest = Library()
        rest.files = {name: file for name, file in self.files.items() if name not in names}
        return rest

    def view_names(self) -> list[str]:
        return [name for name, file in self.files.items() if file.defines[name] == "view"]

    def scope_of(self, name: str) -> str:
        """Say what one row of the view depends on: its `rank`, its `run` or the `warehouse`."""
        files = self.needed_by([name])[1]
        if not all(file.is_builtin for file in files):
            return "warehouse"
        return "run" if any(file.tags.get("scope") == "run" for file in files) else "rank"

    def order_of(self, name: str) -> str | None:
        if name in TABLES:
            return f"run, rank, {TABLES[name].columns[0].name}"
        file = self.files[name]
        order = file.tags.get("order")
        # An order that names the run itself is across runs and ranks.
        is_whole = "run" in words(order or "")
        if file.is_builtin and file.tags.get("scope") != "constant" and not is_whole:
            return f"run, rank, {order}" if order else "run, rank"
        return order

    def describe(self) -> list[Entry]:
        """Describe the tables, then the views and macros but for the internal ones."""
        tables = [
            Entry(name, "table", "tables", table.doc, (*PARTITION, *table.columns))
            for name, table in TABLES.items()
        ]
        public = (name for name in self.files if not name.startswith("_"))
        return tables + [self.files[name].describe(name) for name in public]


def describe_builtin() -> list[Entry]:
    return Library().describe()
