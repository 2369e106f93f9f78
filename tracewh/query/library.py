"""The views and macros under sql/, and those that a warehouse adds or replaces."""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from functools import cache, lru_cache

from tracewh.errors import TracewhError, suggestion
from tracewh.query import index, texts
from tracewh.query.definition import Definition, Entry
from tracewh.query.own_sql import OwnSql, admit
from tracewh.query.parsing import Uses, tokens, word
from tracewh.query.tables import TAGS_TABLE
from tracewh.storage.layout import Root
from tracewh.storage.schema import PARTITION, TABLES
from tracewh.storage.store import store_of

# Built-in views read `_device_events`, yet a warehouse's own `gpu_events` must reach them all.
_OVER_OWN_EVENTS = (
    "SELECT own.*, symbol_id, hlo_category, collective_op_id, transfers "
    "FROM gpu_events AS own LEFT JOIN events USING (run, rank, event_id)"
)

# An own file may have had one of these names, for something else, before there was such a rule.
_YOUNG_RULES = {"kernel_category", "own_kernel_category"}


def _signatures(definition: Definition) -> tuple[str, set[int]]:
    return definition.kind, {len(form.names) for form in definition.forms}


@cache
def _builtin() -> dict[str, Definition]:
    paths = sorted(texts.FOLDER.glob("*/*.sql"))
    return {path.stem: Definition(path.stem, path, path.read_text("utf-8")) for path in paths}


@cache
def _stand_in(name: str, select: str) -> Definition:
    return Definition(name, _builtin()[name].path, f"CREATE OR REPLACE VIEW {name} AS {select}")


@lru_cache(maxsize=8)
def _own(*files: tuple[Root, bytes]) -> OwnSql:
    return admit(files, _builtin())


class Library:
    def __init__(self, root: Root | None = None) -> None:
        own, self.refused, self.warnings = _own(*(store_of(root).own_sql() if root else ()))
        self.definitions = _builtin() | own
        if "gpu_events" in own:
            self.definitions["_device_events"] = _stand_in("_device_events", _OVER_OWN_EVENTS)
        for _, name in self.refused:
            self.definitions.pop(name, None)
        for name in _YOUNG_RULES & own.keys():
            if _signatures(own[name]) != _signatures(_builtin()[name]):
                self._keep_aside(name)

    @property
    def digest(self) -> str:
        """It differs between any two libraries whose SQL does."""
        texts = "".join(name + each.digest for name, each in self.definitions.items())
        return hashlib.sha256(texts.encode()).hexdigest()

    def _keep_aside(self, name: str) -> None:
        """Let built-in SQL go on using a rule under another name, as an own file took its own."""
        aside, call = f"_builtin_{name}", re.compile(rf"\b{name}\(")
        for key, each in [*self.definitions.items(), (aside, _builtin()[name])]:
            if key == aside or (each.is_builtin and name in each.uses.functions):
                self.definitions[key] = Definition(key, each.path, call.sub(f"{aside}(", each.text))

    def with_builtin(self, *names: str) -> "Library":
        """Return a library in which no own file replaces these."""
        other = copy(self)
        other.definitions = self.definitions | {name: _builtin()[name] for name in names}
        other.refused = {key: why for key, why in self.refused.items() if key[1] not in names}
        return other

    def with_stand_ins(self, selects: Mapping[str, str]) -> "Library":
        """Return a library in which these queries take the place of built-in views."""
        other = copy(self)
        other.definitions = self.definitions | {n: _stand_in(n, s) for n, s in selects.items()}
        return other

    def needed_by(self, uses: Uses) -> tuple[list[str], list[Definition]]:
        """Return the tables and definitions behind these names, each after those that it uses."""
        tables: dict[str, None] = {}
        ordered: list[Definition] = []
        seen: set[str] = set()

        def visit(uses: Uses) -> None:
            tables.update(dict.fromkeys(sorted(uses.relations & {*TABLES, TAGS_TABLE})))
            for kind, names in (("view", uses.relations), ("macro", uses.functions)):
                for name in sorted(names):
                    if (kind, name) in self.refused:
                        raise TracewhError(self.refused[kind, name])
                    if name not in seen and self.kind_of(name) == kind:
                        seen.add(name)
                        visit(self.definitions[name].uses)
                        ordered.append(self.definitions[name])

        visit(uses)
        return list(tables), ordered

    def behind(self, name: str) -> tuple[list[str], list[Definition]]:
        return self.needed_by(Uses({name}, {name}))

    def without(self, names: Collection[str]) -> "Library":
        """Return a library in which these names lead nowhere."""
        rest = copy(self)
        rest.definitions = {k: each for k, each in self.definitions.items() if k not in names}
        return rest

    def kind_of(self, name: str) -> str | None:
        if name in TABLES:
            return "table"
        return self.definitions[name].kind if name in self.definitions else None

    def view_names(self) -> list[str]:
        return [name for name, each in self.definitions.items() if each.kind == "view"]

    def no_such_view(self, name: str) -> str:
        if why := self.refused.get(("view", name.lower())):
            return why
        if self.kind_of(name.lower()) == "macro":
            return f"{name} is a macro, and takes arguments. `tracewh views {name}` shows which."
        public = [view for view in (*TABLES, *self.definitions) if not view.startswith("_")]
        return f"There is no view {name}.{suggestion(name, public)} `tracewh views` lists them."

    def scope_of(self, name: str) -> str:
        """Say what one row depends on: its `rank`, its `run`, the `warehouse` or nothing stored.

        A user's view may compare runs, unless its header says not.
        """
        tables, definitions = self.behind(name)
        if not tables:
            return "constant"
        scopes = {
            each.tags.get("scope", "rank" if each.is_builtin else "warehouse")
            for each in definitions
            if self.behind(each.name)[0]
        }
        return "warehouse" if scopes - {"rank", "run"} else "run" if "run" in scopes else "rank"

    def order_of(self, name: str) -> str | None:
        if name in TABLES:
            return f"run, rank, {TABLES[name].columns[0].name}"
        view = self.definitions[name]
        order = view.tags.get("order")
        # An order that names the run itself is across runs and ranks.
        if view.is_builtin and view.has_ranks and "run" not in map(word, tokens(order or "")):
            return f"run, rank, {order}" if order else "run, rank"
        return order

    def describe(self, names: Iterable[str] | None = None) -> list[Entry]:
        """Describe these, or the tables and then the views and macros, but not internal ones."""
        return [
            Entry(name, "table", "tables", TABLES[name].doc, (*PARTITION, *TABLES[name].columns))
            if name in TABLES
            else self.definitions[name].describe()
            for name in ([*TABLES, *self.definitions] if names is None else names)
            if self.kind_of(name) and not name.startswith("_")
        ]


def index_text() -> str:
    return index.as_text({name: each.parse() for name, each in _builtin().items()})


if __name__ == "__main__":
    index.FILE.write_text(index_text())
