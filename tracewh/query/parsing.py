"""Read SQL with DuckDB's own tokenizer and parser. Nothing here binds or runs it."""

import json
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any
from weakref import WeakSet

import duckdb

from tracewh.errors import TracewhError

# A node of DuckDB's syntax tree.
Node = dict[str, Any]

# Table functions whose arguments are values, and never the names of tables or files.
ROW_MAKERS = {"generate_series", "json_each", "json_tree", "range", "repeat", "unnest"}
_QUERIES = ("SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE")
ONLY_DEFINITIONS = "it may hold only CREATE VIEW and CREATE MACRO, or one bare SELECT"
_SERIALIZE = "SELECT system.json_serialize_sql(?, skip_null := true, skip_empty := true)"
# Pasted text has these. The parser takes them for spaces, and the tokenizer for letters.
_ODD_SPACE = re.compile("[\xa0\u2000-\u200f\u202f\u205f\u2060\u3000\ufeff]")
# Any of them can parse, and opening one more would take longer than the parsing does.
open_databases = WeakSet[duckdb.DuckDBPyConnection]()


class Unparsable(TracewhError):
    """The text is not one query."""


@dataclass
class Uses:
    """What some SQL names, in lower case, less its own CTEs."""

    relations: set[str] = field(default_factory=set)
    functions: set[str] = field(default_factory=set)
    table_calls: list[Node] = field(default_factory=list)
    # A CTE can be an INSERT or a COPY.
    writes: bool = False
    # Whether it only asks for names, columns or a plan.
    describes: bool = False


def tokens(sql: str) -> list[str]:
    r"""Return the tokens without comments, each with one space or line break if it had any.

    >>> tokens("a  -- b\n'-- c';")
    ['a ', '\n', "'-- c'", ';']
    """
    data, found = sql.encode(), []
    for (start, kind), (end, _) in pairwise([*duckdb.tokenize(sql), (len(data), None)]):
        raw = b"\n" if kind == duckdb.token_type.comment else data[start:end]
        text = raw.rstrip()
        gap = raw[len(text) :]
        found.append(text.decode() + ("\n" if b"\n" in gap else " " * bool(gap)))
    if sql.isascii():
        return found
    spaced = [each if each[0] in "'\"$" else _ODD_SPACE.sub(" ", each) for each in found]
    return found if spaced == found else tokens("".join(spaced))


def word(token: str) -> str:
    """Return a keyword or a name as DuckDB compares it."""
    text = token.strip().lower()
    return text[1:-1].replace(text[0] * 2, text[0]) if text.startswith(("'", '"')) else text


def outermost(code: Sequence[str], *wanted: str) -> list[int]:
    """Return the places of these keywords or signs, outside all brackets."""
    places, depth = [], 0
    for place, text in enumerate(token.strip().lower() for token in code):
        depth -= text in (")", "]", "}")
        if depth == 0 and text in wanted:
            places.append(place)
        depth += text in ("(", "[", "{")
    return places


def split(code: Sequence[str], places: Sequence[int]) -> list[Sequence[str]]:
    """Return what lies between the tokens at these places, if anything does."""
    pieces = (code[before + 1 : after] for before, after in pairwise([-1, *places, len(code)]))
    return [piece for piece in pieces if "".join(piece).strip()]


@lru_cache(maxsize=1024)
def uses_of(*queries: str, parameters: frozenset[str] = frozenset()) -> Uses:
    """Parse queries, which may be a macro's, and return what they name together."""
    uses = Uses()
    pending: list[tuple[Any, frozenset[str]]] = [(_tree(query), frozenset()) for query in queries]
    while pending:
        node, ctes = pending.pop()
        if isinstance(node, dict):
            if "cte_map" in node:
                uses.writes |= node["type"] not in _QUERIES
                # A CTE sees those before it, and the query sees them all.
                for cte in node.pop("cte_map").get("map", ()):
                    pending.append((cte["value"], ctes))
                    ctes |= {cte["key"].lower()}
                if "cte_name" in node:
                    pending.append((node.pop("right"), ctes | {node["cte_name"].lower()}))
            pending += [(inner, ctes) for inner in _note(node, ctes, parameters, uses)]
        children = node.values() if isinstance(node, dict) else node
        pending += [(child, ctes) for child in children if isinstance(child, dict | list)]
    return uses


def _note(node: Node, ctes: Set[str], parameters: Set[str], uses: Uses) -> Iterator[Node]:
    """Add what the node itself names, and yield the trees of queries that it holds as text."""
    kind = node.get("type")
    if "function_name" in node:
        uses.functions.add(node["function_name"].lower())
    elif kind in ("BASE_TABLE", "SHOW_REF"):
        path = [name.lower() for name in node["qualified_name"].get("path", ())]
        path = ["information_schema"] if node.get("show_type") == "SHOW_SPECIAL" else path
        if len(path) > 1 or not ctes >= set(path):
            uses.relations.update((path[-1], ".".join(path)))
        uses.describes |= kind == "SHOW_REF" and node["show_type"] != "SUMMARY"
    elif kind == "TABLE_FUNCTION":
        call = node["function"]
        uses.table_calls.append(call)
        if (name := call["function_name"].lower()) == "query":
            yield from (_tree(text_of(argument) or "") for argument in arguments(call))
        elif name not in ROW_MAKERS:
            # `query_table`, and the macros around it, take a relation by its name.
            texts = _texts(call, parameters)
            uses.relations |= {word(text.rpartition(".")[2]) for text in texts} - ctes


def guess_uses(sql: str) -> Uses:
    """DuckDB gives the tree only of a query. In other statements, any word may be a name."""
    code = tokens(sql)
    quoted = (token for text in code if text[0] == "'" for token in tokens(word(text)))
    names = {word(token) for token in (*code, *quoted)}
    names |= {"information_schema"} if "show" in names else set()
    return Uses(names, names, describes=not names.isdisjoint(("describe", "explain")))


def arguments(call: Node) -> list[Node]:
    return [argument["expression"] for argument in call.get("arguments", ())]


def text_of(node: Node) -> str | None:
    """Return the value of a constant, or None for any other expression."""
    return str(node["literal"].get("text", "")) if node.get("class") == "CONSTANT" else None


def _texts(node: Node, parameters: Set[str]) -> Iterator[str]:
    # A bare word is a name too, as in `query_table(steps)`.
    words = {name.lower() for name in node.get("column_names", ())[-1:]} - parameters
    yield from filter(None, [text_of(node), *words])
    for argument in arguments(node):
        yield from _texts(argument, parameters)


def _tree(query: str) -> Node:
    try:
        with (next(iter(open_databases), None) or _own_database()).cursor() as cursor:
            parsed = json.loads(cursor.execute(_SERIALIZE, [query]).fetchall()[0][0])
    except (duckdb.Error, RecursionError) as error:
        raise Unparsable(str(error)) from error
    if parsed.get("error_type") == "parser":
        raise Unparsable(parsed["error_message"])
    if len(parsed.get("statements", ())) != 1:
        raise Unparsable(ONLY_DEFINITIONS)
    return dict(parsed["statements"][0])


@cache
def _own_database() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1, "enable_external_access": False})
