"""Turn DuckDB's errors into one line that says what to do."""

import re
from collections.abc import Iterable

from tracewh.errors import suggestion


def no_such_view(name: str, known: Iterable[str]) -> str:
    public = [view for view in known if not view.startswith("_")]
    if name in public:
        return (
            f"{name} is a macro, and takes arguments. `tracewh views {name}` shows how to call it."
        )
    return f"There is no view {name}.{suggestion(name, public)} `tracewh views` lists them."


def explain(error: Exception, views: Iterable[str], columns: Iterable[str] = ()) -> str:
    message = str(error)
    if missing := re.search(r"Table with name (.+?) does not exist", message):
        return no_such_view(missing[1].strip('"'), views)
    if missing := re.search(r'(?:Referenced column|have a column named) "?([^"\s]+)', message):
        listed = re.search(r"Candidate bindings: (.*)", message)
        candidates = re.findall(r'(\w+)"', listed[1]) if listed else []
        hint = suggestion(missing[1], [*candidates, *columns])
        return (
            f"There is no column {missing[1]}.{hint} `tracewh views NAME` lists a view's columns."
        )
    return " ".join(re.split(r"\n+LINE \d+:", message)[0].split())
