"""The category of a device event. The names under cases/kernels are model-labelled."""

import pyarrow.parquet as pq
import pytest

import tracewh
from tests.cli_support import output
from tests.folders import ROOT
from tests.traces import annotation, call, in_shell, kernel, memcpy, op, rows, value

GEMM = "_ZN7cutlass13device_kernelINS_4gemm6kernel13GemmUniversalI{}EEEEvNT_6ParamsE"
BOTH = "SELECT name, class, category FROM gpu_events ORDER BY ts_ns"


def labelled(file):
    lines = (ROOT / "tests/cases/kernels" / file).read_text("utf-8").splitlines()[1:]
    return {name: category for category, name in (line.split("\t") for line in lines)}


def with_own(db, sql):
    (db.path / "sql").mkdir()
    (db.path / "sql/own.sql").write_text(sql)
    return tracewh.open(db.path)


@pytest.mark.slow
@pytest.mark.parametrize("file", ["names.tsv", "families.tsv"])
def test_labelled_names(warehouse, file):
    expected = labelled(file)
    db = warehouse([kernel(name, 10, 1) for name in expected])

    found = rows(db, BOTH)

    assert {name: category for name, _, category in found} == expected
    assert {name for name, class_, _ in found if class_ == "communication"} == {
        name for name, category in expected.items() if category == "communication"
    }


def test_mangled_names_that_an_earlier_release_stored(warehouse):
    expected = labelled("names.tsv") | labelled("families.tsv")
    expected = {name: category for name, category in expected.items() if name.startswith("_Z")}
    db = warehouse([kernel(name, 10, 1) for name in expected])
    [symbols] = db.path.glob("symbols/*/*/*.parquet")
    pq.write_table(pq.ParquetFile(symbols).read().drop_columns("demangled"), symbols)

    assert dict(rows(tracewh.open(db.path), "SELECT name, category FROM gpu_events")) == expected


def test_the_op_decides_only_where_the_name_says_nothing(warehouse):
    launches = [
        (op, "aten::addmm", "main_kernel"),
        (op, "aten::native_layer_norm", "main_kernel"),
        (op, "aten::addmm", "elementwise_kernel"),
        (op, "vllm::all_reduce", "mine"),
        (annotation, "attention", "yours"),
    ]
    db = warehouse(
        entry
        for n, (host, around, name) in enumerate(launches, 1)
        for entry in (host(around, 10 * n, 5), call(10 * n + 1, 1, n), kernel(name, 10 * n, 1, n))
    )

    assert [row[2] for row in rows(db, BOTH)] == ["gemm", "norm", "elementwise", "other", "other"]
    query = "SELECT calls, category FROM kernel_breakdown WHERE name = 'main_kernel'"
    assert rows(db, query) == [(2, "other")]


@pytest.mark.slow
def test_the_breakdown_sums_each_ranks_events(warehouse):
    db = warehouse(
        [kernel("sgemm", 10, 10), kernel("nvjet", 10, 20, stream=8), memcpy(60, 10)],
        [kernel(None, 10, 5)],
    )
    query = "SELECT * EXCLUDE (run) FROM category_breakdown ORDER BY rank, pct"

    assert rows(db, query) == in_shell(db, query)
    assert rows(db, query) == [
        (0, "copy", 1, 10_000, 25),
        (0, "gemm", 2, 30_000, 75),
        (1, "other", 1, 5_000, 100),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("macro", "halo", "nccl"),
    [
        (
            "kernel_class(kind, name) AS if(name = 'halo_gemm', 'communication', 'compute')",
            ("communication", "communication"),
            ("compute", "other"),
        ),
        (
            "own_kernel_category(name) AS if(name = 'halo_gemm', 'communication', 'norm')",
            ("communication", "communication"),
            ("compute", "norm"),
        ),
        (
            "kernel_category(name, words) AS if(words = 'halo gemm', 'moe', NULL)",
            ("compute", "moe"),
            ("communication", "communication"),
        ),
        (
            "kernel_category(name, words) AS 'communication'",
            ("compute", "other"),
            ("communication", "communication"),
        ),
    ],
)
def test_class_and_category_agree_whichever_rule_is_replaced(warehouse, macro, halo, nccl):
    db = warehouse([kernel("halo_gemm", 10, 1), kernel("ncclAllReduce", 20, 1)])

    db = with_own(db, f"CREATE MACRO {macro}")

    assert rows(db, BOTH) == in_shell(db, BOTH) == [("halo_gemm", *halo), ("ncclAllReduce", *nccl)]


@pytest.mark.slow
def test_an_own_gpu_events_without_a_category_reaches_every_view(warehouse):
    db = with_own(
        warehouse([kernel("gemm", 10, 1), kernel("gemm", 20, 5, stream=8)]),
        """CREATE VIEW gpu_events AS
        SELECT run, rank, event_id, device, stream, kind, kernel_class(kind, name) AS class, name,
            ts_ns, dur_ns, launch_id, step, bytes
        FROM events WHERE stream = 8""",
    )
    query = "SELECT compute_ns, total_ns, category FROM temporal_breakdown, kernel_breakdown"

    assert rows(db, query) == in_shell(db, query) == [(5_000, 5_000, "gemm")]


@pytest.mark.slow
def test_no_output_shows_a_mangled_name(warehouse):
    names = [GEMM.format("f"), GEMM.format("d")]
    db = warehouse([kernel(names[n % 2], 10 + 2 * n, 1) for n in range(60)])

    for words in (["analyze"], ["show", "kernel_breakdown"]):
        text = output(*words, "-w", db.path, COLUMNS="160")
        assert "device_kernel<float>" in text
        assert "_Z" not in text
    evidence = value(db, "SELECT evidence FROM findings WHERE finding = 'small_kernels'")
    assert "commonest is cutlass::device_kernel." in evidence
    assert rows(db, "SELECT DISTINCT short_name FROM symbols") == [("cutlass::device_kernel",)]
    assert {name for name, _, _ in rows(db, BOTH)} == set(names)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["_Z", "_Z9f", "_Z1f\0v", pytest.param("_Z1f" + "P" * 100_000 + "i", id="deep"), "_Zé"]
)
def test_a_damaged_mangled_name_is_stored_as_it_is(warehouse, name):
    assert rows(warehouse([kernel(name, 10, 1)]), BOTH) == [(name, "compute", "other")]


@pytest.mark.parametrize(
    ("trace", "category", "total_ns"),
    [
        ("h100_qwen", "gemm", 8_860_000),
        ("h100_qwen", "attention", 2_720_000),
        ("mi300_qwen", "gemm", 11_650_000),
        ("mi300_qwen", "attention", 3_910_000),
        ("a100_ddp", "layout", 15_100_000),
    ],
)
def test_real_steps(reference, trace, category, total_ns):
    query = "SELECT sum(dur_ns)::BIGINT FROM gpu_events WHERE category = ? AND step IS NOT NULL"

    found = value(reference(f"traces/public/{trace}"), query, [category])

    assert found == pytest.approx(total_ns, rel=0.02)


@pytest.mark.parametrize(("trace", "category"), [("gb10_vllm", "gemm"), ("tpu_inference", "copy")])
def test_real_jobs_of_one_category(reference, trace, category):
    query = "SELECT pct FROM category_breakdown WHERE category = ?"

    assert value(reference(f"traces/public/{trace}"), query, [category]) >= 90
