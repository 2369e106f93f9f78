"""A warehouse's own views and macros, which may be someone else's."""

import os
import socket

import duckdb
import pytest

import tracewh
from tests.cli_support import cli, output
from tests.traces import call, in_shell, kernel, op, rows, step
from tracewh import TracewhError

JOB = [step(3, 10, 100), op("mm", 15, 10), call(20, 2, 1), kernel("gemm", 30, 40, 1)]
BUILT_IN = "SELECT name, class FROM gpu_events"


@pytest.fixture
def own(warehouse):
    """Opens a warehouse whose sql/ has these files."""
    path = warehouse(JOB).path
    (path / "sql").mkdir()

    def with_files(**files):
        for name, sql in files.items():
            file = path / "sql" / (name if "." in name else f"{name}.sql")
            file.write_bytes(sql if isinstance(sql, bytes) else sql.encode())
        return tracewh.open(path)

    return with_files


def test_own_views_add_and_replace(own):
    db = own(
        classes="create macro kernel_class(kind, name) as if(name = 'gemm', 'communication', '');",
        waiting="-- Time lost.\nSELECT run, rank, exposed_communication_ns FROM temporal_breakdown",
    )

    assert rows(db, "FROM waiting") == in_shell(db, "FROM waiting") == [("job", 0, 40_000)]
    assert db.view("waiting", rank=0).num_rows == 1
    last = [row for row in db.views().to_pylist() if row["name"] == "waiting"][-1]
    assert (last["description"], last["column"]) == ("Time lost.", "exposed_communication_ns")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("sql", "query", "expected"),
    [
        ('CREATE TEMP VIEW IF NOT EXISTS main."A b"(n) AS SELECT 1', 'SELECT n FROM "a b"', 1),
        ("CREATE MACRO f(a) AS a, (a, b) AS g(b); CREATE FUNCTION g(x) AS 7", "SELECT f(1, 2)", 7),
        ("CREATE MACRO f(a INT := g()) AS a; CREATE MACRO g() AS 4", "SELECT f()", 4),
        ("CREATE MACRO f(a) AS TABLE (SELECT a), (a, b) AS TABLE (SELECT b)", "FROM f(1, 2)", 2),
        ("CREATE MACRO f(a) AS TABLE SELECT (a) AS b FROM steps -- ;", "FROM f(5)", 5),
        ("CREATE MACRO n(t) AS TABLE SELECT count(*) FROM query_table(t)", "FROM n('steps')", 1),
        (
            "CREATE MACRO top(t, n) AS TABLE SELECT step + n FROM query_table(t); "
            "CREATE VIEW mine AS FROM top('steps', 1 + 2)",
            "FROM mine",
            6,
        ),
        (
            "WITH RECURSIVE steps AS (SELECT step FROM steps "
            "UNION ALL SELECT step + 1 FROM steps WHERE step < 5) SELECT max(step) FROM steps",
            "FROM mine",
            5,
        ),
        ("FROM query('SELECT step FROM steps');", "FROM mine", 3),
        ("SELECT count(*) FROM op_tree_of('j' || 'ob', 0), range(1 + 1)", "FROM mine", 6),
        ("CREATE\xa0VIEW v AS\xa0SELECT '\xa0'", "FROM v", "\xa0"),
        (b"\xef\xbb\xbf-- caf\xe9\r\nSELECT step\r\nFROM steps;\r\n", "FROM mine", 3),
    ],
)
def test_the_ways_to_write_a_definition(own, caplog, sql, query, expected):
    db = own(mine=sql)

    assert rows(db, query) == in_shell(db, query) == [(expected,)]
    assert not caplog.text


def test_a_view_may_read_a_local_file(own, tmp_path):
    (tmp_path / "owners.csv").write_text("name,team\ngemm,math\n")
    db = own(
        teams=f"SELECT team FROM gpu_events JOIN read_csv('{tmp_path}/owners.csv') USING (name)"
    )

    assert rows(db, "FROM teams") == [("math",)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "text", ["CREATE VIEW x AS y", "a -- b", "/* c */", "a;\n   b", " AS NOT MATERIALIZED ", "it's"]
)
@pytest.mark.parametrize(
    "quote", [lambda t: f"$${t}$$", lambda t: f"'{t.replace(chr(39), 2 * chr(39))}'"]
)
def test_literals_stay_as_written(own, text, quote):
    db = own(bare=f"SELECT {quote(text)}", named=f"CREATE MACRO named() AS {quote(text)}")
    query = "SELECT *, named() FROM bare"

    assert rows(db, query) == in_shell(db, query) == [(text, text)]


def test_the_suffix_may_be_in_capitals(own):
    assert rows(own(**{"Mine.SQL": "SELECT step FROM steps"}), "FROM mine") == [(3,)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "sql",
    [
        "COPY (SELECT 1) TO '{file}'",
        "CREATE VIEW mine AS SELECT 1; COPY (SELECT 1) TO '{file}'",
        "WITH c AS (COPY (SELECT 1) TO '{file}') FROM c",
        "CREATE VIEW mine AS FROM query('WITH c AS (COPY (SELECT 1) TO ''{file}'') FROM c')",
        "ATTACH '{file}'",
        "EXPORT DATABASE '{file}'",
        "CREATE TABLE mine AS SELECT 1",
        "SET threads = 1",
        "PRAGMA version",
        "SELECT 1; CREATE VIEW mine AS SELECT 2",
        "FROM enable_logging(storage_path = '{file}')",
        "FROM query('FROM ' || 'steps')",
        "FROM read_csv('{url}')",
        "FROM '{url}'",
        "FROM read_parquet(['a.parquet', '{url}'])",
        "FROM read_csv(reverse('{reversed}'))",
        "FROM query_table('{url}')",
        "FROM _regions(reverse('{reversed}'))",
        "FROM query('FROM ''{url}''')",
        "CREATE VIEW mine AS FROM m(reverse('{reversed}')); "
        "CREATE MACRO m(t) AS TABLE FROM query_table(t)",
        "CREATE VIEW mine AS FROM m(); CREATE MACRO m(t := '{url}') AS TABLE FROM query_table(t)",
        "CREATE VIEW mine AS SELECT m(1); CREATE MACRO m(a) AS a, (a, b) AS (FROM '{url}')",
        "CREATE VIEW mine AS FROM read_csv(['a']); CREATE MACRO list_value(a) AS '{url}'",
        "CREATE VIEW mine AS FROM m(n := 1, t := reverse('{reversed}')); "
        "CREATE MACRO m(t, n) AS TABLE FROM query_table(t)",
        "-- @order: 1; COPY (SELECT 1) TO '{file}'\nSELECT 1",
        "-- @order: (SELECT 1 FROM read_csv('{url}'))\nSELECT 1",
        "SELECT json_serialize_plan('FROM ''{url}''')",
        'WITH RECURSIVE "{url}" AS (FROM "{url}" UNION ALL FROM "{url}") FROM "{url}"',
        "SELECT (",
        "SELECT 'caf\udce9'",
    ],
)
def test_what_does_more_than_read_is_refused_by_file_name(own, tmp_path, caplog, sql):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.csv"
        text = sql.format(file=tmp_path / "out", url=url, reversed=url[::-1])
        db = own(mine=text.encode(errors="surrogateescape"))

        assert "mine.sql is refused" in caplog.text
        with pytest.raises(TracewhError, match=r"mine\.sql is refused"):
            db.sql("FROM mine")
        with pytest.raises(duckdb.CatalogException):
            in_shell(db, "FROM mine")
        with pytest.raises(BlockingIOError):
            server.accept()
    assert not (tmp_path / "out").exists()
    assert rows(db, BUILT_IN) == in_shell(db, BUILT_IN) == [("gemm", "compute")]


@pytest.mark.slow
def test_listing_runs_none_of_the_warehouses_queries(own, tmp_path):
    # Whoever opened the pipe would wait for ever.
    os.mkfifo(tmp_path / "pipe.csv")
    (tmp_path / "mine.txt").write_text("kept")
    path = own().path
    for name, sql in {
        "copy": f"COPY (SELECT 1) TO '{tmp_path}/mine.txt'",
        "view": f"FROM read_csv('{tmp_path}/pipe.csv')",
        "macro": f"CREATE MACRO m() AS TABLE FROM read_csv('{tmp_path}/pipe.csv')",
        "shadow": "CREATE MACRO parse_dirpath(x) AS error('ran'); "
        "CREATE MACRO len(x) AS error('ran')",
    }.items():
        (path / "sql" / f"{name}.sql").write_text(sql)

    result = cli("runs", "-w", path)

    assert (result.returncode, result.stdout.splitlines()[2].split()[0]) == (0, "job")
    assert f"warning: {path}/sql/copy.sql is refused" in result.stderr
    assert (tmp_path / "mine.txt").read_text() == "kept"


def test_no_view_can_make_tracewh_install_an_extension(own):
    db, query = own(), "SELECT current_setting('autoinstall_known_extensions') AS installs"

    assert rows(db, query) == [(False,)]
    assert output("shell", "-w", db.path, "--", "-csv", "-c", query).split() == [
        "installs",
        "false",
    ]


@pytest.mark.slow
@pytest.mark.parametrize("sql", ["FROM kernel_breakdown", "FROM nowhere", "INSTALL x"])
def test_a_view_named_like_a_column_or_a_cte_touches_no_other(own, sql):
    db = own(**dict.fromkeys(["calls", "marks", "roots", "matched", "links", "name", "count"], sql))

    for view in ("kernel_breakdown", "key_averages", "steps", "kernel_context"):
        assert db.view(view).num_rows
    query = "SELECT calls, name FROM kernel_breakdown"
    assert rows(db, query) == in_shell(db, query) == [(1, "gemm")]
    assert db.sql(f"EXPLAIN {query}").num_rows


def test_a_name_in_a_comment_or_a_text_pulls_nothing_in(own):
    db = own(bad="SET threads = 1", mine="-- Unlike bad.\nSELECT 'bad' AS bad /* FROM bad */")

    assert rows(db, "FROM mine -- or FROM bad") == [("bad",)]


@pytest.mark.parametrize(
    "files",
    [{"a": "CREATE VIEW x AS SELECT 1", "x": "SELECT 2"}, {"a": "CREATE VIEW x AS SELECT 1;" * 2}],
)
def test_a_name_defined_twice_is_refused(own, caplog, files):
    db = own(**files)

    assert "x is defined twice" in caplog.text
    with pytest.raises(TracewhError, match=rf"a\.sql and .*{[*files][-1]}\.sql"):
        db.view("x")


def test_no_built_in_rule_stands_in_for_a_refused_one(own):
    db = own(classes="CREATE MACRO kernel_class(kind, name) AS 'memory'; SET threads = 1")

    with pytest.raises(TracewhError, match=r"classes\.sql is refused"):
        db.view("temporal_breakdown")
    assert db.runs().num_rows == 1


@pytest.mark.parametrize("name", ["events", "kernel_class"])
def test_a_view_cannot_take_the_name_of_a_table_or_a_macro(own, caplog, name):
    db = own(**{name: "SELECT 1"})

    assert f"{name}.sql is refused: tracewh has a" in caplog.text
    assert rows(db, BUILT_IN) == [("gemm", "compute")]


def test_a_broken_view_spoils_only_itself_and_those_above_it(own):
    db = own(oops="CREATE VIEW oops AS SELECT nmae FROM events", above="FROM oops")

    assert rows(db, BUILT_IN) == in_shell(db, BUILT_IN) == [("gemm", "compute")]
    with pytest.raises(TracewhError, match=r"oops\.sql.*Did you mean name"):
        db.view("above")


@pytest.mark.slow
def test_own_sql_that_had_a_name_before_tracewh_did_breaks_nothing(examples, tmp_path):
    db = tracewh.ingest(examples / "balanced", tmp_path / "warehouse")
    before = cli("analyze", "-w", db.path).stdout
    (db.path / "sql").mkdir()
    (db.path / "sql/efficiency.sql").write_text("SELECT 7 AS score")
    (db.path / "sql/mine.sql").write_text("CREATE MACRO kernel_category(name) AS name[1]")

    assert "gemm" in before
    assert cli("analyze", "-w", db.path).stdout == before
    assert rows(db, "SELECT score, kernel_category('xy') FROM efficiency") == [(7, "x")]
