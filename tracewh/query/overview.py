"""What a warehouse offers: its views and its runs."""

from typing import TYPE_CHECKING

from tracewh.errors import TracewhError
from tracewh.query.library import Entry, Library
from tracewh.query.session import Session
from tracewh.query.tables import identifier
from tracewh.storage.schema import Column

if TYPE_CHECKING:
    import pyarrow as pa

_VIEW_COLUMNS = ("name", "kind", "description", "column", "type", "meaning")


def views(session: Session) -> "pa.Table":
    import pyarrow as pa

    rows = []
    for entry in Library(session.root).describe():
        if entry.topic == "own" and entry.kind == "view":
            entry = _with_real_columns(entry, session)
        for column in entry.columns or [(None, None, None)]:
            rows.append(dict(zip(_VIEW_COLUMNS, (*entry[:2], entry.doc, *column), strict=True)))
    return pa.Table.from_pylist(rows, pa.schema(dict.fromkeys(_VIEW_COLUMNS, pa.string())))


def _with_real_columns(entry: Entry, session: Session) -> Entry:
    """A user's view need not document its columns."""
    try:
        described = session.query(f"DESCRIBE {identifier(entry.name)}").to_pylist()
    except TracewhError as error:
        return entry._replace(doc=f"Broken: {error}")
    docs = {column.name: column.doc for column in entry.columns}
    columns = ((row["column_name"], row["column_type"]) for row in described)
    return entry._replace(columns=tuple(Column(n, t, docs.get(n, "")) for n, t in columns))


def runs(session: Session) -> "pa.Table":
    return session.query(
        """
        SELECT
            run,
            count(*) AS ranks,
            max(world_size) AS world_size,
            coalesce(any_value(counted.marks), 0) AS steps,
            sum(entries)::BIGINT AS entries,
            max(end_ns - start_ns) AS dur_ns,
            sum(len(warnings))::BIGINT AS warnings,
            CASE WHEN count(*) = 1 THEN min(source) ELSE min(parse_dirpath(source)) END AS source
        FROM ranks
        LEFT JOIN (
            SELECT run, count(DISTINCT marks_step) AS marks
            FROM events WHERE marks_step IS NOT NULL GROUP BY run
        ) AS counted USING (run)
        GROUP BY run
        ORDER BY run
        """
    )
