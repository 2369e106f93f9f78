"""The MCP server, as the package's own client sees the real command."""

import json
import shutil
import sys
from contextlib import contextmanager

import pytest

import tracewh
from tests import cli_support
from tests.cli_support import cli, error
from tests.traces import call, kernel, op, step, write_trace
from tracewh.integrations.mcp.limits import MOST_CHARACTERS, as_text

BEFORE, AFTER = "balanced", "slow_kernel_skewed"
SECRET = "kept outside"
ENDLESS = "SELECT sum(hash(range)) FROM range(1_000_000_000_000_000)"


class Agent:
    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def call(self, tool, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        [content] = result.content
        assert len(content.text) <= MOST_CHARACTERS
        assert result.structured_content is None
        return result.is_error, content.text

    def ask(self, tool, **arguments):
        is_error, text = self.call(tool, **arguments)
        assert not is_error, text
        return json.loads(text)

    def refusal(self, tool, **arguments):
        is_error, text = self.call(tool, **arguments)
        assert is_error, text
        return text


@contextmanager
def serving(root, *options):
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters, stdio_client

    command = StdioServerParameters(
        command=str(cli_support.BIN / "tracewh"),
        args=["mcp", "-w", str(root), *options],
        env=cli_support.environment(),
        cwd=root.parent,
    )
    # The client hands over any line of stdout that is not protocol.
    strays = []

    async def note(message):
        strays.append(message)

    with (root.parent / "stderr").open("w+") as log, start_blocking_portal() as portal:
        client = Client(stdio_client(command, log), message_handler=note, read_timeout_seconds=100)
        with portal.wrap_async_context_manager(client):
            yield Agent(portal, client)
        log.seek(0)
        assert (strays, log.read()) == ([], "")


def records(table):
    return [dict(zip(table["columns"], row, strict=True)) for row in table["rows"]]


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@pytest.fixture(scope="module")
def wh(needs, examples, tmp_path_factory):
    needs("mcp")
    folder = tmp_path_factory.mktemp("mcp")
    wh = tracewh.ingest([examples / BEFORE, examples / AFTER], folder / "wh")
    for outside in (folder / "secret.csv", folder / "wh2/secret.csv"):
        outside.parent.mkdir(exist_ok=True)
        outside.write_text(SECRET)
    (wh.path / "sql").mkdir(exist_ok=True)
    (wh.path / "sql/mine.sql").write_text("SELECT run, count(*) AS n FROM ranks GROUP BY run")
    (wh.path / "sql/leak.sql").write_text(f"FROM read_text('{folder}/secret.csv')")
    (folder / "json.py").write_text("raise SystemExit('imported from the working folder')")
    return wh


@pytest.fixture(scope="module")
def agent(wh):
    with serving(wh.path) as agent:
        yield agent


@pytest.fixture(scope="module")
def small(needs, tmp_path_factory):
    """A warehouse that tests may change, with characters of a glob in its path."""
    needs("mcp")
    folder = tmp_path_factory.mktemp("mcp")
    write_trace(
        folder / "job/rank0.json", [op("mm", 6, 9), call(7, 1, 1), kernel("gemm", 10, 5, 1)]
    )
    return tracewh.ingest(folder / "job", folder / "w[h]*").path


@pytest.fixture(scope="module")
def hasty(small):
    with serving(small, "--timeout", "2") as agent:
        yield agent


def test_the_tools_are_described_and_marked_read_only(agent):
    tools = agent.portal.call(agent.client.list_tools).tools

    assert [tool.name for tool in tools] == ["runs", "views", "analyze", "query", "what_if", "diff"]
    assert all(tool.description and tool.annotations.read_only_hint for tool in tools)


def test_runs_are_listed(agent):
    listed = [(row["run"], row["ranks"], row["steps"]) for row in records(agent.ask("runs"))]

    assert listed == [(BEFORE, 4, 8), (AFTER, 4, 8)]
    assert [row[0] for row in agent.ask("runs", containing="slow")["rows"]] == [AFTER]


def test_views_are_all_listed_and_each_is_described(agent, wh):
    listed = {row["name"] for row in records(agent.ask("views"))}

    assert listed == set(wh.views()["name"].to_pylist())
    assert ["period_ns", "BIGINT"] in [row[:2] for row in agent.ask("views", name="Steps")["rows"]]
    assert [row[0] for row in agent.ask("views", name="mine")["rows"]] == ["run", "n"]


def test_the_analysis_is_the_whole_diagnosis(agent):
    answer = agent.ask("analyze", run=AFTER)

    assert {"workload", "step_ns", "bound_by", "plan", "health"} <= answer.keys()
    assert "notes" not in answer
    assert (answer["fixes"][0]["finding"], answer["fixes"][0]["rank"]) == ("straggler", 1)


def test_a_query_keeps_its_order_and_its_integers(agent, wh):
    sql = "SELECT ts_ns, sum(ts_ns) OVER () AS total FROM events ORDER BY 1 DESC LIMIT 5; -- last"

    rows = records(agent.ask("query", sql=sql))

    assert rows == wh.sql(sql).to_pylist()
    assert rows[0]["ts_ns"] > 2**53


@pytest.mark.parametrize(
    ("sql", "rows"),
    [
        ("SELECT 1.5, 0.1::DOUBLE, 'nan'::DOUBLE, true, NULL", [[1.5, 0.1, "nan", True, None]]),
        ("SELECT [1, 2], '\\xFF'::BLOB, 'a;前' AS x, 2 AS x", [["[1, 2]", "\\xFF", "a;前", 2]]),
        (f"SELECT {2**127 - 1}", [[2**127 - 1]]),
        ("FROM mine", [[BEFORE, 4]]),
        ("FROM mine WHERE false", []),
        ("DESCRIBE SELECT 1 AS a", [["a", "INTEGER", "YES", None, None, None]]),
        ("SELECT size > 0 FROM read_text('wh/tracewh.json')", [[True]]),
    ],
)
def test_a_query_answers(agent, sql, rows):
    assert agent.ask("query", sql=sql, run=BEFORE)["rows"] == rows


def test_a_huge_result_is_cut_and_never_computed(agent):
    answer = agent.ask("query", sql="FROM range(1_000_000_000_000_000)", limit=3)

    assert answer["rows"] == [[0], [1], [2]]
    assert "over 3 rows" in answer["notes"][0]
    assert "notes" not in agent.ask("query", sql="FROM range(3)", limit=3)


def test_long_cells_and_long_answers_are_cut(agent):
    answer = agent.ask("query", sql="SELECT repeat('x', 9999) AS x FROM range(400)", limit=500)

    assert answer["rows"][0] == ["x" * 200 + "..."]
    assert "cut at 200 characters" in answer["notes"][0]
    assert f"`rows` is cut to its first {len(answer['rows'])}. Select" in answer["notes"][1]


def test_a_cut_takes_from_the_largest_lists():
    answer = {"plan": [1, 2], "a": {"fixes": ["x" * 50] * 900}, "health": ["y" * 50] * 900}

    text = as_text(answer, 100, "Ask for less.")

    cut = json.loads(text)
    assert len(text) <= MOST_CHARACTERS
    assert cut["plan"] == [1, 2]
    assert min(len(cut["a"]["fixes"]), len(cut["health"])) > 50


def test_a_what_if_is_on_the_typical_step_across_ranks(agent):
    answer = agent.ask("what_if", run=AFTER, scale={"gemm": 0.5}, only_ranks=[1])

    assert (answer["ranks"], answer["step"]) == (4, 11)
    assert answer["predicted_ns"] == answer["window_ns"] - answer["gain_ns"]
    # Rank 1 is 2 ms late, and then the others bound the step.
    assert 1_500_000 < answer["gain_ns"] < 2_500_000


def test_with_no_scale_a_what_if_gives_the_path(agent, wh):
    path = wh.critical_path(AFTER, 2, step=12)

    answer = agent.ask("what_if", run=AFTER, rank=2, step=12)

    assert "gain_ns" not in answer
    assert sum(row["dur_ns"] for row in records(answer["summary"])) == path.window_ns
    assert [row[0] for row in answer["ranking"]["rows"]] == path.ranking()["name"].to_pylist()


def test_a_diff_leads_with_the_step_and_the_cause(agent):
    answer = agent.ask("diff", before=BEFORE, after=AFTER, limit=1)

    whole, cause = records(answer)
    assert (whole["kind"], whole["significant"]) == ("step", True)
    assert ("gemm" in cause["name"], cause["worst_rank"]) == (True, 1)
    assert "more names are left out" in answer["notes"][0]


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("query", {"sql": "SELEC 1"}, 'syntax error at or near "SELEC"'),
        ("query", {"sql": ""}, "give one SELECT"),
        ("query", {"sql": "FROM stpes"}, "Did you mean steps? The `views` tool"),
        ("query", {"sql": "SELECT nmae FROM events"}, "Did you mean name?"),
        ("query", {"sql": "SELECT error(repeat('x', 99999))"}, "xxx..."),
        ("query", {"sql": "FROM events a, events b, events c"}, "Select 100 or fewer"),
        ("query", {"sql": "FROM steps", "run": "balance"}, "Did you mean balanced?"),
        ("query", {"sql": "FROM steps", "limit": 501}, "500"),
        ("views", {"name": "stpes"}, "Did you mean steps?"),
        ("analyze", {}, "Choose a run with `run`. The runs are: balanced"),
        ("what_if", {"run": AFTER, "rank": 9}, "The ranks are: 0, 1, 2, 3"),
        ("what_if", {"run": AFTER, "only_ranks": [1]}, "limits `scale`"),
        ("what_if", {"run": AFTER, "ranks": [1]}, "no 'ranks'. It takes: scale, run, rank, only"),
        ("diff", {"before": BEFORE, "after": "nope"}, "There is no run nope"),
    ],
)
def test_a_mistake_gets_an_error_to_act_on(agent, tool, arguments, words):
    assert words in agent.refusal(tool, **arguments)


@pytest.mark.parametrize("pattern", ["(", "a{99999999999999999999}"])
def test_a_bad_regex_is_named(agent, pattern):
    assert "not a regular expression" in agent.refusal(
        "what_if", run=AFTER, rank=0, scale={pattern: 0}
    )


@pytest.mark.parametrize(
    "sql",
    [
        "COPY (SELECT 1) TO 'wh/new.csv'",
        "WITH a AS (COPY (SELECT 1) TO 'wh/new.csv') SELECT 1",
        "SELECT 1; COPY (SELECT 1) TO 'wh/new.csv'",
        "SELECT 1) LIMIT 1; COPY (SELECT 1) TO 'wh/new.csv'; SELECT 1 FROM (SELECT 1",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO 'wh/new.csv'",
        "FROM query('WITH a AS (COPY (SELECT 1) TO ''wh/new.csv'') SELECT 1')",
        "FROM query('FROM enable_' || 'logging()')",
        "FROM query('FROM enable_logging()')",
        "FROM enable_logging(storage = 'file', storage_path = 'wh/log')",
        "FROM json_execute_serialized_sql(json_serialize_sql('SELECT 1'))",
        "SELECT json_serialize_plan('SELECT 1')",
        "ATTACH 'wh/new.duckdb'",
        "EXPORT DATABASE 'wh/export'",
        "CREATE TABLE t AS SELECT 1",
        "SET enable_external_access = true",
        "PRAGMA enable_profiling",
        "CALL checkpoint()",
        "INSTALL 'wh/absent.duckdb_extension'",
        "LOAD json",
    ],
)
def test_sql_changes_nothing(agent, wh, sql):
    before = files(wh.path.parent)

    refusal = agent.refusal("query", sql=sql)

    assert any(words in refusal for words in ("read-only", "not available", "does not parse"))
    assert files(wh.path.parent) == before


@pytest.mark.parametrize(
    "sql",
    [
        "FROM read_text('{}/secret.csv')",
        "FROM read_csv('{}/wh/../secret.csv')",
        "FROM read_blob('{}/wh2/secret.csv')",
        "FROM read_text('{}/wh*/secret.csv')",
        "FROM glob('{}/*')",
        "FROM 'secret.csv'",
        "FROM query_table('secret.csv')",
        "FROM leak",
    ],
)
def test_sql_reads_nothing_outside(agent, wh, sql):
    refusal = agent.refusal("query", sql=sql.format(wh.path.parent))

    assert "SQL can read only the warehouse" in refusal
    assert SECRET not in refusal


def test_sql_has_no_environment_network_or_spill_folder(agent):
    names = ["enable_external_access", "autoload_known_extensions", "lock_configuration"]
    settings = ", ".join(f"current_setting('{name}')" for name in [*names, "temp_directory"])

    assert agent.ask("query", sql=f"SELECT {settings}")["rows"] == [[False, False, True, ""]]
    assert "getenv does not exist" in agent.refusal("query", sql="SELECT getenv('PATH')")


def test_a_new_run_shows_at_once(hasty, small):
    write_trace(small.parent / "later/rank0.json", [step(1, 5, 50)])
    assert hasty.ask("query", sql="SELECT run FROM ranks")["rows"] == [["job"]]

    wh = tracewh.ingest(small.parent / "later", small)

    assert hasty.ask("query", sql="SELECT count(*) FROM ranks")["rows"] == [[2]]
    wh.drop("later")


def test_a_link_in_the_warehouse_is_refused(hasty, small):
    hasty.ask("query", sql="SELECT 1")
    (small / "deep").mkdir()
    (small / "deep/link").symlink_to(small.parent / "job")
    try:
        assert "symbolic link" in hasty.refusal("query", sql="SELECT 1")
        assert "symbolic link" in error(cli("mcp", "-w", small))
    finally:
        shutil.rmtree(small / "deep")


def test_a_call_is_stopped_at_the_time_limit(hasty):
    assert "time limit of 2 s" in hasty.refusal("query", sql=ENDLESS)
    assert hasty.ask("query", sql="SELECT 1")["rows"] == [[1]]


def test_a_cancelled_call_holds_up_no_other(agent):
    from mcp import MCPError

    with pytest.raises(MCPError):
        agent.portal.call(agent.client.call_tool, "query", {"sql": ENDLESS}, 0.2)

    result = agent.portal.call(agent.client.call_tool, "query", {"sql": "SELECT 7 AS a"}, 30)
    assert json.loads(result.content[0].text)["rows"] == [[7]]


@pytest.mark.slow
def test_without_a_folder_to_serve_one_line_says_why(tmp_path):
    assert "There is no warehouse at" in error(cli("mcp", cwd=tmp_path))
    assert "Copy the warehouse to a folder" in error(cli("mcp", "-w", "s3://bucket/wh"))


@pytest.mark.slow
def test_without_the_extra_one_line_names_it(warehouse):
    script = (
        "import sys, runpy; sys.modules['mcp'] = None; runpy.run_module('tracewh', {}, '__main__')"
    )

    result = cli_support.run(
        sys.executable, "-c", script, "mcp", "-w", warehouse([step(1, 5, 50)]).path
    )

    assert "pip install '.[mcp]'" in error(result)
