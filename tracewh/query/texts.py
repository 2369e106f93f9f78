"""Find the SQL that comes with tracewh."""

from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# A wheel has the folder inside the package, and a checkout has it beside.
FOLDER = _PACKAGE / "sql" if (_PACKAGE / "sql").is_dir() else _PACKAGE.parent / "sql"
# These take parameters and serve one command each, so they are no views and not in the catalog.
QUERIES = FOLDER / "queries"


@cache
def query_text(name: str) -> str:
    """Return the query in `sql/queries/<name>.sql`."""
    return (QUERIES / f"{name}.sql").read_text(encoding="utf-8")
