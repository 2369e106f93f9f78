"""Make one query of a view and those behind it, so that DuckDB plans each kept view only once.

DuckDB copies a view into each place that reads it. Where a session cannot keep rows, as in the
stock shell, the plan of `findings` would have thousands of scans.
"""

from tracewh.query import tables
from tracewh.query.definition import Definition
from tracewh.query.library import Library
from tracewh.storage.layout import Root


def create(view: Definition, library: Library, root: Root, *, temporary: bool) -> str | None:
    """Return the statement for a view with the tag `@flatten`."""
    # Only a filter on a hive column reaches the files through a materialized CTE.
    if not (view.is_builtin and "flatten" in view.tags and tables.is_hive(root)):
        return None
    parts = []
    for each in library.behind(view.name)[1]:
        if not each.is_builtin or each.kind != "view":
            continue
        select = each.select()
        if "keep" in each.tags:
            parts.append(f"_kept_{each.name} AS MATERIALIZED ({select})")
            # DuckDB pushes a filter into a CTE only if each of its readers had one from the start.
            select = f"FROM _kept_{each.name} WHERE run <> ''"
        parts.append(f"{each.name} AS NOT MATERIALIZED ({select})")
    query = f"WITH {', '.join(parts)} FROM {view.name}"
    return tables.lazy_view(view.name, query, temporary=temporary)
