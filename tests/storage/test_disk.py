"""A warehouse in a folder."""

import tracewh
from tests.traces import op, value, write_trace
from tracewh.storage.store import store_of


def test_own_sql_files_end_in_sql_in_any_case(tmp_path):
    for name in ("a.sql", "b.SQL", "my/c.Sql", ".hidden.SQL", "d.sql.bak"):
        (tmp_path / "sql" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "sql" / name).write_text(name)

    listed = store_of(tmp_path).own_sql()

    assert [text for _, text in listed] == [b"a.sql", b"b.SQL", b"my/c.Sql"]


def test_a_file_with_an_upper_case_suffix_is_a_view(tmp_path):
    root = tracewh.ingest(write_trace(tmp_path / "t.json", [op("a", 1, 2)]), tmp_path / "wh").path
    (root / "sql").mkdir()
    (root / "sql/total.SQL").write_text("SELECT count(*) AS n FROM events")

    assert value(tracewh.open(root), "FROM total") == 1
