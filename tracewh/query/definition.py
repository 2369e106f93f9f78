"""One view or macro of a `.sql` file: its parts, its header and the statement that creates it."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from tracewh.query import index
from tracewh.query.parsing import Unparsable, Uses, outermost, split, tokens, uses_of, word
from tracewh.query.tables import identifier, lazy_view
from tracewh.storage.layout import Root
from tracewh.storage.schema import PARTITION, Column

_COLUMN = re.compile(r"(\w+)\s{2,}([A-Z]+(?:\[\])?)\s{2,}(.*)")
_TAG = re.compile(r"@(\w+):\s*(.*)")
_MODIFIERS = ("or", "replace", "temp", "temporary")


class Entry(NamedTuple):
    """What the docs say of a table, view or macro."""

    name: str
    kind: str
    topic: str
    doc: str
    columns: tuple[Column, ...]


class Statement(NamedTuple):
    """`CREATE <kind> <name> <rest>`."""

    kind: str
    name: str
    rest: Sequence[str]


def statements(text: str) -> list[Statement | None]:
    """Return a file's statements, with None for each that creates no view or macro."""
    code = tokens(text)
    ends = [place for place, token in enumerate(code) if token.strip() == ";"]
    return [_statement(each) for each in split(code, ends)]


def _statement(code: Sequence[str]) -> Statement | None:
    places = [place for place, token in enumerate(code) if token.strip()]
    words = [*(word(code[place]) for place in places[:16]), *[""] * 16]
    at = 1 + len(list(takewhile(_MODIFIERS.__contains__, words[1:])))
    if words[0] != "create" or words[at] not in ("view", "macro", "function"):
        return None
    kind = "view" if words[at] == "view" else "macro"
    at += 4 if words[at + 1 : at + 4] == ["if", "not", "exists"] else 1
    at += 2 if words[at : at + 2] == ["main", "."] else 0
    return Statement(kind, words[at], code[places[at] + 1 :]) if words[at] else None


class Form(NamedTuple):
    """A view's query, or one of a macro's overloads."""

    # A view's column names or a macro's parameters, each as its tokens.
    names: list[Sequence[str]]
    is_table: bool
    body: str


@dataclass(frozen=True, eq=False)
class Definition:
    name: str
    path: Root
    # Of the whole file, whose header serves all that it defines.
    text: str
    # None for a built-in one, which is alone in its file and is read only when needed.
    own: Statement | None = None

    @property
    def is_builtin(self) -> bool:
        return self.own is None

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def topic(self) -> str:
        return self.path.parent.name if self.is_builtin else "own"

    @cached_property
    def _statement(self) -> Statement:
        return self.own or next(filter(None, statements(self.text)))

    @cached_property
    def _parsed(self) -> index.Parsed:
        """Of a built-in one."""
        return index.look_up(self.name, self.text) or self.parse()

    def parse(self) -> index.Parsed:
        """Return a built-in one's entry in the index."""
        kind, uses = self._statement.kind, self._find_uses()
        head = f"\nCREATE OR REPLACE {kind.upper()} {self.name}"
        rest = f"\n{self.text}".index(head) + len(head) - 1
        names = sorted(uses.relations), sorted(uses.functions)
        return index.Parsed(index.checksum(self.text), kind, rest, *names)

    @property
    def kind(self) -> str:
        return self.own.kind if self.own else self._parsed.kind

    @cached_property
    def forms(self) -> list[Form]:
        code = self._statement.rest
        # Overloads follow each other as `(parameters) AS body, (parameters) AS body`.
        is_macro = self._statement.kind == "macro"
        signs = outermost(code, ",", "(", ")", "as", "table") if is_macro else []
        shape = [word(code[place]) for place in signs]
        head = shape[:4] if shape[3:4] == ["table"] else shape[:3]
        commas = [at for n, at in enumerate(signs) if shape[n : n + len(head) + 1] == [",", *head]]
        return [self._form(each) for each in split(code, commas) or [[]]]

    def _form(self, code: Sequence[str]) -> Form:
        at = next(iter(outermost(code, "as")), 0)
        head, body = [token for token in code[:at] if token.strip()], "".join(code[at + 1 :])
        brackets = outermost(head, "(", ")")
        if word("".join(code[at : at + 1])) != "as" or brackets not in ([], [0, len(head) - 1]):
            raise Unparsable(f"{self.name} is not followed by AS, or by names in brackets and AS")
        names = split(head[1:-1], outermost(head[1:-1], ",")) if brackets else []
        first = next((token for token in code[at + 1 :] if token.strip()), "")
        if self._statement.kind == "macro" and first.strip().lower() == "table":
            return Form(names, True, body.strip()[len("table") :].strip())
        return Form(names, self._statement.kind == "view", body.strip())

    @cached_property
    def uses(self) -> Uses:
        if self.own:
            return self._find_uses()
        return Uses(set(self._parsed.relations), set(self._parsed.functions))

    def _find_uses(self) -> Uses:
        is_macro = self._statement.kind == "macro"
        queries = [form.body if form.is_table else f"SELECT {form.body}" for form in self.forms]
        names = [name for form in self.forms for name in form.names if is_macro]
        for name in names:
            queries += ["SELECT " + "".join(name[at + 1 :]) for at in outermost(name, ":=", "=>")]
        if self.own and self.kind == "view" and "order" in self.tags:
            queries.append(f"SELECT 1 ORDER BY {self.tags['order']}")
        return uses_of(*queries, parameters=frozenset(word(name[0]) for name in names))

    def _rest(self, one: str | None) -> str:
        """A built-in one's text after its name."""
        rest = self.text[self._parsed.rest :].strip().removesuffix(";")
        # NOT MATERIALIZED lets a filter reach the files through a CTE. Where no file could be
        # pruned, computing it once is faster.
        return (
            rest.replace(" AS NOT MATERIALIZED ", " AS ") if one in ("rank", self.scope) else rest
        )

    def select(self, one: str | None = None) -> str:
        """Return a built-in view's query."""
        if one == "rank" and "peers" in self.needs and (columns := self.describe().columns):
            # It has no rows then, and binding it would take longer than all the rest.
            nulls = (f"NULL::{each.type} AS {each.name}" for each in columns)
            return f"SELECT {', '.join(nulls)} WHERE false"
        return self._rest(one).removeprefix("AS")

    def create(self, *, temporary: bool, one: str | None = None) -> str:
        """Return the statement, for tables that hold only `one` run or rank, if that is given."""
        name, create = identifier(self.name), f"CREATE OR REPLACE {'TEMP ' * temporary}"
        if self.is_builtin and self.kind == "macro":
            return f"{create}MACRO {name}{self._rest(one)}"
        if self.is_builtin:
            return lazy_view(name, self.select(one), temporary=temporary)
        forms = []
        for names, is_table, body in self.forms:
            listed = f"({', '.join(map(''.join, names))})"
            if self.kind == "view":
                return lazy_view(name + listed * bool(names), body, temporary=temporary)
            forms.append(f"{listed} AS {'TABLE ' * is_table}{body}")
        return f"{create}MACRO {name}{', '.join(forms)}"

    @cached_property
    def _header(self) -> list[str]:
        lines = (line.strip() for line in self.text.strip().splitlines())
        return [line[2:].strip() for line in takewhile(lambda line: line[:2] == "--", lines)]

    @cached_property
    def tags(self) -> dict[str, str]:
        """Header lines such as `@order: total_ns DESC`. docs/internals/architecture.md has all."""
        return {tag[1]: tag[2] for line in self._header if (tag := _TAG.fullmatch(line))}

    @property
    def scope(self) -> str:
        return self.tags.get("scope", "rank")

    @property
    def needs(self) -> list[str]:
        return self.tags.get("needs", "").replace(",", " ").split()

    @property
    def has_ranks(self) -> bool:
        return self.scope not in ("constant", "runs")

    def describe(self) -> Entry:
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
        if self.is_builtin and columns and self.has_ranks:
            columns[:0] = PARTITION
        return Entry(self.name, self.kind, self.topic, " ".join(doc), tuple(columns))
