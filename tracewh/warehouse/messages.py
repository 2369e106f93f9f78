"""Turn DuckDB's errors into one line that says what to do."""

import difflib
import re
from collections.abc import Iterable


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return a question to append to an error, if something known is close to the word.

    >>> suggestion("stpes", ["steps", "events"])
    ' Did you mean steps?'
    """
    known = list(dict.fromkeys(known))
    close = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.75)
    close = close or [name for name in known if len(word) > 2 and word.lower() in name][:3]
    close = close or difflib.get_close_matches(word.lower(), known, n=1)
    return f" Did you mean {' or '.join(close)}?" if close else ""


def listing(items: Iterable[object], most: int = 8) -> str:
    """
    >>> listing(range(5), most=3)
    '0, 1, 2 and 2 more'
    """
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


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
