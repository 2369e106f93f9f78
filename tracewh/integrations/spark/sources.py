"""Parse the library's views, with their macros written out."""

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from tracewh.integrations.spark.refusal import Untranslatable, unsupported
from tracewh.query.library import Library
from tracewh.query.parsing import word


def view(library: Library, name: str) -> exp.Expression:
    columns, query = _definition(library, name)
    if columns:
        raise unsupported("column names after the name of a view")
    return _without_macros(library, query, ())


def _definition(library: Library, name: str) -> tuple[list[str], exp.Expression]:
    """Return the names in parentheses and the body. sqlglot cannot parse every CREATE MACRO."""
    (names, _, body), *overloads = library.definitions[name].forms
    if overloads or any(len(each) > 1 for each in names):
        raise unsupported(f"the way that {name} is declared")
    try:
        tree = sqlglot.parse_one(body, read="duckdb")
    except SqlglotError as error:
        raise Untranslatable(f"sqlglot cannot parse {name}") from error
    # A macro may take the name of a function, which sqlglot would read as that function.
    unknown = {call.name.lower() for call in tree.find_all(exp.Anonymous)}
    for shadowing in sorted(library.definitions[name].uses.functions - unknown):
        if library.kind_of(shadowing) == "macro":
            raise unsupported(f"the macro {shadowing}, which has the name of a function")
    return [word(each[0]) for each in names], tree


def _without_macros(
    library: Library, tree: exp.Expression, callers: tuple[str, ...]
) -> exp.Expression:
    # Innermost first, so that arguments are done before they are copied.
    for call in reversed(list(tree.find_all(exp.Anonymous))):
        name = call.name.lower()
        if library.kind_of(name) != "macro":
            continue
        if isinstance(call.parent, exp.Table):
            raise unsupported(f"the table macro {name}")
        parameters, body = _definition(library, name)
        if name in callers or len(parameters) != len(call.expressions) or body.find(exp.Query):
            raise unsupported(f"the macro {name}")
        arguments = dict(zip(parameters, call.expressions, strict=True))
        body = _without_macros(library, exp.Paren(this=body), (*callers, name))
        for column in list(body.find_all(exp.Column)):
            if column.table or column.name.lower() not in arguments:
                raise unsupported(f"{column.sql()} in the macro {name}")
            argument = arguments[column.name.lower()].copy()
            is_one_term = isinstance(argument, (exp.Column, exp.Literal, exp.Window, exp.Paren))
            column.replace(argument if is_one_term else exp.Paren(this=argument))
        call.replace(body)
    return tree
