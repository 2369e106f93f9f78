"""Parse the library's views, with their macros written out."""

import re

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from tracewh.integrations.spark.refusal import Untranslatable, unsupported
from tracewh.query.library import Library

_STATEMENT = re.compile(r"""(?:'[^']*'|"[^"]*"|[^;])+""")
_DEFINITION = re.compile(
    r"\s*CREATE\s+(?:OR\s+REPLACE\s+)?(?:TEMP(?:ORARY)?\s+)?(?:VIEW|MACRO|FUNCTION)\s+"
    r'(?:IF\s+NOT\s+EXISTS\s+)?(?:main\.)?"?(\w+)"?\s*(?:\(([\w\s,]*)\)\s*)?AS\b(.*)',
    re.IGNORECASE | re.DOTALL,
)


def view(library: Library, name: str) -> exp.Expression:
    columns, query = _definition(library, name)
    if columns:
        raise unsupported("column names after the name of a view")
    return _without_macros(library, query, ())


def _definition(library: Library, name: str) -> tuple[list[str], exp.Expression]:
    """Return the names in parentheses and the body. sqlglot cannot parse every CREATE MACRO."""
    found = (_DEFINITION.match(each) for each in _STATEMENT.findall(library.files[name].code))
    matches = [match for match in found if match and match[1].lower() == name]
    if not matches:
        raise unsupported(f"the way that {name} is declared")
    _, names, body = matches[-1].groups("")
    try:
        tree = sqlglot.parse_one(body, read="duckdb")
    except SqlglotError as error:
        raise Untranslatable(f"sqlglot cannot parse {name}") from error
    # A macro may take the name of a function, which sqlglot would read as that function.
    called = {each.lower() for each in re.findall(r"(\w+)\s*\(", re.sub("'[^']*'", "", body))}
    unknown = {call.name.lower() for call in tree.find_all(exp.Anonymous)}
    for shadowing in sorted(called - unknown):
        if _is_macro(library, shadowing):
            raise unsupported(f"the macro {shadowing}, which has the name of a function")
    return re.findall(r"\w+", names.lower()), tree


def _is_macro(library: Library, name: str) -> bool:
    return name in library.files and library.files[name].defines[name] == "macro"


def _without_macros(
    library: Library, tree: exp.Expression, callers: tuple[str, ...]
) -> exp.Expression:
    # Innermost first, so that arguments are done before they are copied.
    for call in reversed(list(tree.find_all(exp.Anonymous))):
        name = call.name.lower()
        if not _is_macro(library, name):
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
