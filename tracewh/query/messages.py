"""Turn DuckDB's errors into one line that says what to do."""

import re
from collections.abc import Iterable

from tracewh.errors import suggestion
from tracewh.query.library import Library


def explain(error: Exception, library: Library, relations: Iterable[str] = ()) -> str:
    """A misspelt column is looked for in the `relations` that the query reads."""
    message = str(error)
    if missing := re.search(r"Table with name (.+?) does not exist", message):
        return library.no_such_view(missing[1].strip('"'))
    if missing := re.search(r'(?:Referenced column|have a column named) "?([^"\s]+)', message):
        listed = re.search(r"Candidate bindings: (.*)", message)
        candidates = re.findall(r'(\w+)"', listed[1]) if listed else []
        columns = (c.name for entry in library.describe(relations) for c in entry.columns)
        hint = suggestion(missing[1], [*candidates, *columns])
        return (
            f"There is no column {missing[1]}.{hint} `tracewh views NAME` lists a view's columns."
        )
    return " ".join(re.split(r"\n+LINE \d+:", message)[0].split())
