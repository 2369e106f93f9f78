import pytest

from tests.traces import call, kernel, rows, step
from tracewh.query import texts
from tracewh.query.definition import statements
from tracewh.query.library import Library
from tracewh.query.parsing import uses_of
from tracewh.query.tables import TAGS_TABLE

LIBRARY = Library()


@pytest.mark.parametrize(
    ("sql", "relations"),
    [
        ("SELECT steps, 'findings' FROM events -- ranks", {"events"}),
        ("WITH steps AS (FROM steps), b AS (FROM steps) FROM b", {"steps"}),
        ("WITH a AS (FROM b), b AS (SELECT 1) FROM a", {"b"}),
        ("WITH RECURSIVE a AS (FROM b UNION ALL FROM a) FROM a", {"b"}),
        ("FROM (WITH a AS (FROM b) FROM a), a", {"a", "b"}),
        ("WITH a AS (SELECT 1) FROM _regions('a'), query_table('B'), unnest(c)", {"b"}),
        ("SELECT 1 WHERE EXISTS (FROM query('FROM a'))", {"a"}),
    ],
)
def test_what_a_query_reads_comes_from_its_syntax(sql, relations):
    assert uses_of(sql).relations == relations


def test_each_built_in_file_defines_its_own_name_from_known_ones():
    files = list(texts.FOLDER.glob("*/*.sql"))

    assert len(files) == len(LIBRARY.definitions) > 100
    for name, each in LIBRARY.definitions.items():
        assert [statement.name for statement in statements(each.text)] == [name]
        read = each.uses.relations - {TAGS_TABLE}
        assert {LIBRARY.kind_of(used) for used in read} <= {"table", "view"}


def test_the_tags_in_use_are_those_that_the_docs_explain():
    page = (texts.FOLDER.parent / "docs/internals/architecture.md").read_text()

    tags = {tag for each in LIBRARY.definitions.values() for tag in each.tags}

    assert tags == {"flatten", "keep", "large", "needs", "order", "scope"}
    assert all(f"`@{tag}" in page for tag in tags)


@pytest.mark.slow
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT count(*) FROM main.steps",
        "SELECT count(*) FROM query_table(steps)",
        "SELECT count(*) FROM query('FROM ' || 'steps')",
        "CREATE TEMP TABLE t AS FROM steps; SELECT count(*) FROM t",
        "SELECT count(*) FROM (PIVOT steps ON step USING count(*))",
        "SELECT count(*) FROM (SHOW TABLES) WHERE name = 'steps'",
        "SELECT count(*) FROM information_schema.tables WHERE table_name = 'steps'",
        "SELECT count(*) FROM duckdb_views() WHERE view_name = 'steps'",
        "SELECT count(*) FROM (DESCRIBE steps) WHERE column_name = 'step'",
    ],
)
def test_any_statement_finds_its_views(warehouse, sql):
    db = warehouse([step(3, 10, 100), call(20, 2, 1), kernel("gemm", 30, 40, 1)])

    assert rows(db, sql) == [(1,)]
