"""The script of `tracewh views --dialect spark`, run on a real local Spark."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import tracewh
from tests.cli_support import output
from tests.graph_traces import captured, model, replayed
from tests.traces import annotation, call, frame, kernel, memcpy, op, span, step, write_trace
from tracewh.integrations.spark.script import script
from tracewh.query.library import Library
from tracewh.storage.schema import TABLES

pytestmark = [
    pytest.mark.xdist_group("spark"),
    pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas"),
]

QUICK_JAVA = (
    "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xms1g -Xmn500m -XX:MetaspaceSize=300m "
    "-XX:ReservedCodeCacheSize=200m -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
)
ODD_RUN = "é a/b%2F+;'"
REAL = {
    "007": "public/v100_dlrm_8_ranks/worker3_step_12.1694128201557.pt.trace.json.gz",
    "08": "public/h100_bert/gaunernst_bert-small-uncased__1016001.json.gz",
    "1e3": "public/sampled_2_of_128/sampled_rank-1.json.gz",
}
WITH_CATEGORY = {"gpu_events", "kernel_breakdown", "category_breakdown"}
NESTED_JOINS = {"memory_bandwidth", "steps", "op_breakdown", *WITH_CATEGORY}
SYNTHETIC = [
    frame("before.py(1): steps", 1, 2),
    step(1, 10.001, 90),
    frame("train.py(1): at_the_start", 10.001, 50),
    annotation("forward", 11, 40),
    op("aten::mm", 12, 30),
    call(13, 2, 1),
    call(16, 2, 2),
    call(19, 2, 3),
    frame("train.py(2): between", 110, 5),
    step(2, 200, 100),
    annotation("execute_context_1(70)_generation_3(3)", 201, 20),
    frame("train.py(3): second", 250, 5),
    call(210, 5, 4),
    step(3, 400, 10),
    step(3, 420, 10),
    span("gpu_user_annotation", "forward", 20, 30, pid=0, tid=7),
    kernel("gemm", 20.003, 30.001, 1),
    kernel("gemm", 205, 10, 4),
    kernel("ncclKernel_AllReduce", 40, 30, 2, stream=20),
    kernel("my_ring;${x}", 60, 30, 3, stream=20),
    kernel("énccl", 95, 0, device=1),
    memcpy(100, 3, bytes=1000),
    memcpy(101, 0, bytes=7, stream=8),
    memcpy(102, 5, bytes=64, stream=9, **{"memory bandwidth (GB/s)": 0.012345678901}),
    memcpy(120, 5, name="dma_request", direction="DEVICE_TO_HOST", bytes=5),
    kernel("Memset (Device)", 130, 1, cat="gpu_memset"),
    *captured(model()),
    *replayed(model()),
]
IS_MINE = r"CREATE MACRO is_mine(name) AS name LIKE 'gem\m' OR name ILIKE 'MY_RING;${%'"
OWN_SQL = r"""
CREATE MACRO twice(x) AS x * 2;

CREATE VIEW own_values AS
SELECT
    run, rank, event_id, twice(dur_ns + 1) AS doubled, doubled + 1 AS by_alias,
    (event_id / 2)::BIGINT AS to_even, (event_id * 0.5)::BIGINT AS away, -dur_ns // 7 AS quotient,
    -dur_ns % 7 AS remainder, 1.0 / 3 AS third, ts_ns + 1 AS exact, abs(-dur_ns) AS size,
    greatest(bytes, 1) AS most, least(bytes, NULL) AS fewest, bytes IS NOT NULL = false AS lacks,
    bytes IS NOT DISTINCT FROM 7 AS is_seven, dur_ns BETWEEN 1 AND 5000 AS is_short,
    regexp_replace(name, '([me])', '<\1\01$>') AS first_only, name LIKE '%\' AS backslash,
    regexp_matches(name || '
', '^[^é].*m$') AS at_end, regexp_matches(name, 'É|GEMM', 'i') AS any_case,
    regexp_extract(name, '(\w+)\s(\S+)', 2) AS word, upper(lower(name)) || device AS label,
    contains(name, 'cc') OR starts_with(name, 'g') OR ends_with(name, ')') AS has,
    length(name) AS letters, dur_ns::VARCHAR AS spelt,
    lag(name, device + 1) OVER (w ORDER BY event_id) AS earlier,
    rank() OVER (w ORDER BY bytes DESC) AS place, dense_rank() OVER (w ORDER BY bytes) AS dense
FROM gpu_events
WHERE run LIKE 'é%'
WINDOW w AS (PARTITION BY run, rank)
QUALIFY row_number() OVER (w ORDER BY event_id) > 1;

CREATE VIEW own_rows AS
WITH work AS (FROM gpu_events WHERE run LIKE 'é%'),
paired AS (
    SELECT a.run, a.rank, a.name, b.event_id AS next_id, unnest([1, 2, 3]) AS x, unnest([4]) AS y
    FROM work AS a ASOF JOIN work AS b ON a.run = b.run AND a.rank = b.rank AND b.ts_ns > a.ts_ns
)
SELECT
    run, rank, name, avg(next_id) AS mean, count(DISTINCT x) AS xs, count(y) AS ys,
    bool_and(x > 1) AS every_one, bool_or(x > 1) AS any_one
FROM paired GROUP BY ALL HAVING count(*) > 1;
"""


@pytest.fixture(scope="module")
def spark(needs, tmp_path_factory):
    needs("sqlglot", "pyspark", program="java")
    from pyspark.sql import SparkSession

    folder = tmp_path_factory.mktemp("spark")
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.extraJavaOptions": QUICK_JAVA,
        "spark.broadcast.compress": "false",
        "spark.shuffle.compress": "false",
        "spark.sql.ui.explainMode": "simple",
        "spark.sql.maxPlanStringLength": "100",
        "spark.local.dir": str(folder),
        "spark.sql.warehouse.dir": str(folder),
        "spark.sql.shuffle.partitions": "1",
        # On so few rows, compiling and replanning a query take longer than running it.
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.sql.icu.caseMappings.enabled": "false",
        "spark.sql.files.minPartitionNum": "1",
        # The script must not count on the default.
        "spark.sql.ansi.enabled": "false",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    java = session.sparkContext._gateway.proc
    session.stop()
    java.stdin.close()
    java.wait()


@pytest.fixture(scope="module")
def db(shared, tmp_path_factory):
    """Three real traces and two synthetic ranks, amid files that no commit names."""
    folder = tmp_path_factory.mktemp("parent")
    root = folder / "step=500" / "it's [a] {ware;house} 100%"
    for run, trace in REAL.items():
        tracewh.ingest(shared / "traces" / trace, root, run=run)
    ranks = [write_trace(folder / f"{n}.json", SYNTHETIC[n:], rank=n * 10) for n in range(2)]
    db = tracewh.ingest(ranks, root, run=ODD_RUN)
    for table in TABLES.keys() - {"ranks"}:
        [stored] = root.glob(f"{table}/run=007/*/*.parquet")
        shutil.copy(stored, stored.with_stem("0" * 32))
        (root / table / "run=crashed/rank=0").mkdir(parents=True)
        shutil.copy(stored, root / table / "run=crashed/rank=0" / f"{'1' * 32}.parquet")
    (root / "sql").mkdir()
    (root / "sql/own.sql").write_text(OWN_SQL, encoding="utf-8")
    (root / "sql/is_mine.sql").write_text(IS_MINE)
    builtin = Library().definitions["kernel_class"].text
    own_class = builtin.replace("CASE\n", "CASE WHEN is_mine(name) THEN 'communication'\n", 1)
    (root / "sql/kernel_class.sql").write_text(own_class, encoding="utf-8")
    return db


def run_script(spark, printed):
    """Run the script as printed, and return the names of the public views that it defines."""
    *statements, rest = printed.split(";")
    assert not rest.strip()
    for statement in statements:
        spark.sql(statement)
    return re.findall(r"^CREATE OR REPLACE TEMPORARY VIEW ([a-z]\w*)", printed, re.MULTILINE)


@pytest.fixture(scope="module")
def views(spark, db):
    printed = output("views", "--dialect", "spark", "-w", db.path)
    return [name for name in run_script(spark, printed) if name not in TABLES]


@pytest.fixture(scope="module")
def results(spark, views):
    """Every row of every table and view. Each is computed once, as planning is what takes time."""
    names = [*TABLES, *views]
    with ThreadPoolExecutor(2) as pool:
        return dict(zip(names, pool.map(lambda n: spark.table(n).toArrow(), names), strict=True))


def in_order(table):
    exact_first = sorted(table.schema, key=lambda field: field.type == "double")
    keys = [(field.name, "ascending") for field in exact_first if not field.type.num_fields]
    return table.sort_by(keys)


def test_every_table_and_view_has_duckdbs_rows(db, results):
    for name, result in results.items():
        expected = in_order(db.sql(f"FROM {name}"))
        result = in_order(result)

        assert expected.num_rows > 0, name
        assert result.column_names == expected.column_names, name
        for field in expected.schema:
            wanted = expected[field.name].to_pylist()
            if field.type == "double":
                wanted = [x if x is None else pytest.approx(x, 1e-12, 1e-10) for x in wanted]
            assert result[field.name].to_pylist() == wanted, (name, field.name)
            if not name.startswith("own_") and not field.type.num_fields:
                assert result.schema.field(field.name).type == field.type, (name, field.name)


@pytest.mark.parametrize("run", REAL)
def test_the_reference_figures_are_exact(shared, results, run):
    import duckdb

    expected = json.loads((shared / "traces/expected.json").read_text())
    figures = expected["traces"][REAL[run]]
    # DuckDB only adds up the rows that Spark gave.
    with duckdb.connect() as adder:
        for name, table in results.items():
            if "run" in table.column_names:
                adder.register(
                    name, table.filter([each == run for each in table["run"].to_pylist()])
                )
        found = {name: adder.sql(expected["queries"][name]).fetchall()[0][0] for name in figures}

    assert len(figures) == len(expected["queries"])
    assert found == figures


def test_run_names_and_own_macros_carry_over(results):
    classes = {(row["name"], row["class"]) for row in results["gpu_events"].to_pylist()}

    assert set(results["events"]["run"].to_pylist()) == {*REAL, ODD_RUN}
    assert {("my_ring;${x}", "communication"), ("énccl", "communication")} <= classes
    assert {"own_values", "own_rows"} <= results.keys()


def test_a_filter_reads_only_that_ranks_files(spark, views):
    def files_per_scan(view):
        query = spark.sql(f"SELECT * FROM {view} WHERE run = :run AND rank = 10", {"run": ODD_RUN})
        leaves = query._jdf.queryExecution().sparkPlan().collectLeaves()
        scans = map(leaves.apply, range(leaves.size()))
        return {scan.selectedPartitions().totalNumberOfFiles() for scan in scans}

    names = [name for name in views if not name.startswith("own_")]
    assert {"temporal_breakdown", *NESTED_JOINS} < set(names)
    with ThreadPoolExecutor(2) as pool:
        for view, files in zip(names, pool.map(files_per_scan, names), strict=True):
            # Spark does not carry a filter to the far side of a join that is itself on a far side.
            assert min(files) == 1 if view in NESTED_JOINS else files == {1}, view


def test_one_view_of_an_emptied_warehouse(spark, warehouse):
    db, session = warehouse([kernel("gemm", 10, 5)]), spark.newSession()
    db.drop("job")

    printed = script(str(db.path), Library(), "gpu_events")

    assert run_script(session, printed) == ["ranks", "events", "symbols", "gpu_events"]
    assert session.sql("SELECT run, rank, class FROM gpu_events").collect() == []
