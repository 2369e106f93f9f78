"""Admit a warehouse's own SQL. Someone else may have written it, so it may only read, locally."""

import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tracewh.query import parsing
from tracewh.query.definition import Definition, Statement, statements
from tracewh.query.parsing import Node, Unparsable, arguments, outermost, text_of, tokens, word
from tracewh.storage.layout import Root
from tracewh.storage.schema import TABLES

# With ROW_MAKERS, the table functions that own SQL may call. Others change settings or write logs.
READ_BY_NAME = {
    *("query", "query_table", "glob", "parquet_metadata", "parquet_scan", "parquet_schema"),
    *("read_blob", "read_csv", "read_csv_auto", "read_json", "read_json_auto"),
    *("read_json_objects", "read_ndjson", "read_ndjson_auto", "read_parquet", "read_text"),
}
# The first binds a query that it is given as text.
BARRED_FUNCTIONS = {"json_serialize_plan", "write_log"}
# These spell the names of files and tables, so a macro in their place could redirect any view.
_RESERVED = {"if", "list_value", "string_split", *READ_BY_NAME}
_ADDRESS = re.compile(r':"*/"*/')


class OwnSql(NamedTuple):
    definitions: dict[str, Definition]
    # By kind and name, why it cannot be used. No built-in one stands in, as figures would differ.
    refused: dict[tuple[str, str], str]
    warnings: list[str]


def admit(files: Iterable[tuple[Root, bytes]], builtin: Mapping[str, Definition]) -> OwnSql:
    found: dict[str, list[Definition]] = defaultdict(list)
    problems: dict[Root, str] = {}
    for path, data in files:
        text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", errors="replace").read()
        parsed, code = statements(text), tokens(text)
        if parsed == [None]:
            query = [token for token in code if token.strip() != ";"]
            parsed = [Statement("view", path.stem.lower(), ["AS ", *query])]
        if any("\ufffd" in token or "\0" in token for token in code):
            problems[path] = "it is not saved as UTF-8"
        elif None in parsed:
            problems[path] = parsing.ONLY_DEFINITIONS
        for each in filter(None, parsed):
            clash = builtin.get(each.name)
            if each.name in TABLES or (clash and clash.kind != each.kind):
                taken = f"tracewh has a {clash.kind if clash else 'table'} {each.name}"
                problems.setdefault(path, f"{taken}, so its {each.kind} needs another name")
            elif each.kind == "macro" and each.name in _RESERVED:
                problems.setdefault(path, f"a macro may not replace DuckDB's {each.name}()")
            else:
                found[each.name].append(Definition(each.name, path, text, each))

    own = {name: definitions[0] for name, definitions in found.items()}
    for definition in (each for definitions in found.values() for each in definitions):
        try:
            problem = next(_trespasses(definition, {**builtin, **own}, builtin), None)
        except Unparsable as error:
            problem = str(error)
        if problem:
            problems.setdefault(definition.path, problem)
    messages = {path: f"{path} is refused: {problem}." for path, problem in problems.items()}
    refused = {(d.kind, d.name): messages[d.path] for d in own.values() if d.path in messages}
    for name, (first, *others) in found.items():
        for other in others:
            twice = f"{name} is defined twice, in {first.path} and {other.path}. Remove one."
            refused[first.kind, name] = refused[other.kind, name] = twice
    return OwnSql(own, refused, list(dict.fromkeys([*messages.values(), *refused.values()])))


def _trespasses(
    definition: Definition, known: Mapping[str, Definition], builtin: Mapping[str, Definition]
) -> Iterator[str]:
    uses, names = definition.uses, list(definition.uses.relations)
    if uses.writes:
        yield f"{definition.name} writes, and may only read"
    for name in uses.functions & BARRED_FUNCTIONS:
        yield f"{definition.name} calls {name}(), which own SQL may not"
    for call in uses.table_calls:
        name, given = ".".join(call["qualified_name"]["path"]).lower(), arguments(call)
        macro = known.get(name.removeprefix("main."))
        if macro and macro.kind == "macro" and macro.forms[0].is_table:
            given = _table_names(call, macro)
        elif name in READ_BY_NAME:
            # Options come after the names.
            given = given[:1]
        elif name in parsing.ROW_MAKERS:
            given = []
        else:
            yield f"{definition.name} calls {name}(), which own SQL may not"
        # Whoever calls a new macro names the table. Built-in callers were not checked for that.
        if name == "query_table" and definition.name not in builtin:
            given = [each for each in given if not _is_parameter(each, definition)]
        for each in (item for argument in given for item in _items(argument)):
            if (text := text_of(each)) is None:
                yield f"{definition.name} must give {name}() its arguments as constants"
            names.append(text or "")
    if any(map(_ADDRESS.search, names)):
        yield f"{definition.name} reads from an address, and may read only this machine's files"


def _table_names(call: Node, macro: Definition) -> list[Node]:
    """Return the arguments of a call that the macro may take for the names of tables."""
    lookups = (c for c in macro.uses.table_calls if c["function_name"].lower() == "query_table")
    items = (item for lookup in lookups for each in arguments(lookup) for item in _items(each))
    taken = {name.lower() for item in items for name in item.get("column_names", ())}
    places = {n for f in macro.forms for n, name in enumerate(f.names) if word(name[0]) in taken}
    is_internal = macro.is_builtin and macro.name.startswith("_")
    return [
        argument["expression"]
        for place, argument in enumerate(call.get("arguments", ()))
        if is_internal or place in places or argument.get("name", "").lower() in taken
    ]


def _is_parameter(node: Node, macro: Definition) -> bool:
    """Whether it is one that every caller of the table macro must give."""
    return macro.kind == "macro" and all(
        form.is_table
        and [name.lower() for name in node.get("column_names", ())]
        in ([word(name[0])] for name in form.names if not outermost(name, ":=", "=>"))
        for form in macro.forms
    )


def _items(node: Node) -> list[Node]:
    return arguments(node) if node.get("qualified_name") == {"path": ["list_value"]} else [node]
