"""Read a view by its name, and describe them all."""

import pyarrow as pa

from tracewh.errors import TracewhError
from tracewh.query.definition import Entry
from tracewh.query.library import Library
from tracewh.query.run import find_ranks
from tracewh.query.session import Session
from tracewh.query.tables import identifier
from tracewh.storage.schema import Column

_COLUMNS = ("name", "kind", "description", "column", "type", "meaning")


def read_view(session: Session, name: str, run: str | None, rank: int | None) -> pa.Table:
    library, name = Library(session.root), name.lower()
    if library.kind_of(name) not in ("table", "view"):
        raise TracewhError(library.no_such_view(name))
    keys = find_ranks(session, run, rank)
    run, rank = None if run is None else keys[0].run, None if rank is None else keys[0].rank
    wanted = {key: value for key, value in (("run", run), ("rank", rank)) if value is not None}
    view = library.definitions.get(name)
    is_of_runs = view is not None and view.scope == "runs"
    if view and not view.has_ranks:
        wanted = {"run": run} if is_of_runs and run is not None else {}
    query = f"FROM {identifier(name)}"
    if wanted:
        query += " WHERE " + " AND ".join(f"{key} = ${key}" for key in wanted)
    if order := library.order_of(name):
        query += f" ORDER BY {order}"
    scope = library.scope_of(name)
    return session.query(
        query,
        wanted or None,
        run=run if scope in ("rank", "run") or is_of_runs else None,
        rank=rank if scope == "rank" else None,
        library=library,
        is_select=True,
    )


def describe_views(session: Session | None) -> pa.Table:
    """With no session, describe those that are built in."""
    rows = []
    for entry in Library(session.root if session else None).describe():
        if session and entry.topic == "own" and entry.kind == "view":
            entry = with_real_columns(entry, session)
        for column in entry.columns or [(None, None, None)]:
            rows.append(dict(zip(_COLUMNS, (*entry[:2], entry.doc, *column), strict=True)))
    return pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(_COLUMNS, pa.string())))


def with_real_columns(entry: Entry, session: Session) -> Entry:
    """A user's view need not document its columns."""
    try:
        described = session.query(f"DESCRIBE {identifier(entry.name)}").to_pylist()
    except TracewhError as error:
        return entry._replace(doc=f"Broken: {error}")
    docs = {column.name: column.doc for column in entry.columns}
    columns = ((row["column_name"], row["column_type"]) for row in described)
    return entry._replace(columns=tuple(Column(n, t, docs.get(n, "")) for n, t in columns))
