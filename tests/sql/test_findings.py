"""Each finding on a job where it must fire, and on its twin where it must not."""
# ruff: noqa: E501

import re

import pytest

import tracewh
from tests.jobs import ADD, JOBS, run
from tests.traces import in_shell

pytestmark = pytest.mark.slow

# The job, its finding's rank and cost in microseconds, its evidence and advice, and the twin.
CASES = [
    ("data_loading", "loader", 0, 300, "waits 300 us .* no workers.*num_workers=4", "hidden_loader"),
    ("data_loading", "bursty_loader", 0, 200, "up to 600 us, in 2 of 6 steps.*Raise", "one_slow_fetch"),
    ("host_bound", "eager", 0, 800, r"20 launches.*aten::mm.*torch\.compile", "healthy"),
    ("host_bound", "compiled", 0, 800, "compiled already", "healthy"),
    ("host_bound", "tokenizing", 0, 5000, r"tokenize \(4.90 ms\).*long gaps", "healthy"),
    ("host_sync", "item", 0, 105, r"aten::item at app/train\.py\(9\): log.*\.item\(\)", "last_item"),
    ("pageable_copy", "pageable", 0, 400, r"4.00 MB \(10.0 GB/s\).*\.pin_memory\(\)", "pinned"),
    ("small_kernels", "small", 0, 294, "30 kernels.*commonest is gemv", "healthy"),
    ("unfused_elementwise", "unfused", 0, 600, "3 elementwise .* 1 chain.*60%.*mostly", "alternating"),
    ("layout_conversion", "nchw", 0, 300, "nchwToNhwcKernel.*channels_last", "transposing"),
    ("slow_matmul", "odd_matmul", 0, 768, "14% of the peak.*4097 is no multiple of 8", "fast_matmul"),
    ("slow_matmul", "fp32_matmul", 0, 2305, "no tensor cores.*Allow TF32", "fast_matmul"),
    ("recompute", "checkpointed", 0, 985, "1 forward op .* in Block_0.*costs memory", "healthy"),
    ("exposed_communication", "exposed", 0, 400, "1 x all_reduce of 40.0 MB", "overlapped"),
    ("slow_network", "slow_link", 0, 13_105, "3.00 GB/s, where links within a host give 450", "exposed"),
    ("many_small_collectives", "per_parameter", 0, 600, "20 collectives a step, all small", "tensor_parallel"),
    ("straggler", "long_input", 1, 400, r"\[8, 192\] against \[8, 128\].*Balance", "even_input"),
    ("straggler", "slow_gpu", 1, 400, "400 us more in gemm.*no larger.*throttling", "even_input"),
    ("straggler", "moving_input", 1, 400, "changes from step to step.*input is larger", "even_input"),
    ("garbage_collection", "collecting", 0, 500, r"3.00 ms \(step 2\), in 1 of 6.*gc\.freeze", "healthy"),
    ("pipeline_imbalance", "uneven_stages", 1, 400, "rank 1 works for 1.60 ms.*rank 0 for 800 us", "even_stages"),
]  # fmt: skip


@pytest.fixture(scope="module")
def wh(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    for name, job in JOBS.items():
        job.write(folder / "in" / name)
    return tracewh.ingest(folder / "in", folder / "warehouse")


@pytest.fixture(scope="module")
def found(wh):
    return wh.view("findings").to_pylist()


@pytest.mark.parametrize(
    ("finding", "job", "rank", "cost_us", "says", "twin"), CASES, ids=[case[1] for case in CASES]
)
def test_a_finding_fires_on_its_job_and_not_on_the_twin(
    found, finding, job, rank, cost_us, says, twin
):
    own = [row for row in found if (row["run"], row["finding"]) == (job, finding)]

    assert own[0]["rank"] == rank
    assert own[0]["cost_ns"] == pytest.approx(1000 * cost_us, rel=0.01)
    assert re.search(says, f"{own[0]['evidence']} {own[0]['advice']}")
    assert twin in JOBS
    assert (twin, finding) not in {(row["run"], row["finding"]) for row in found}


def test_every_finding_has_a_case_and_a_healthy_job_has_none(wh, found):
    [meaning] = [
        row["meaning"]
        for row in wh.views().to_pylist()
        if (row["name"], row["column"]) == ("findings", "finding")
    ]

    assert set(re.findall(r"`(\w+)`", meaning)) == {case[0] for case in CASES}
    assert [row for row in found if row["run"] == "healthy"] == []
    assert all(row["evidence"] and row["advice"] and 2 <= row["pct"] <= 100 for row in found)


def test_three_of_many_like_ops_are_not_called_most_of_them(warehouse):
    ops = [run(ADD, 10 * n, 100 + 100 * n, 100, by=f"aten::op{n}") for n in range(7)]
    job = warehouse([entry for entries in ops for entry in entries])

    [evidence] = job.view("_unfused_elementwise", "job")["evidence"].to_pylist()

    assert "many kinds, led by aten::op6, aten::op5, aten::op4" in evidence


def test_the_stock_shell_gives_the_same_rows(wh, found):
    wanted = [tuple(row.values()) for row in found if row["run"] == "long_input"]

    assert sorted(in_shell(wh, "FROM findings WHERE run = 'long_input'")) == sorted(wanted) != []


def test_a_findings_pattern_replays_its_what_if(wh, found):
    [row] = [row for row in found if (row["run"], row["finding"]) == ("nchw", "layout_conversion")]

    path = wh.critical_path("nchw", step=3)

    # The convolution's own launch takes 9 us longer than that of the kernel before it.
    assert path.window_ns - path.what_if({row["pattern"]: row["factor"]}).window_ns == 291_000


def test_skewed_clocks_make_no_straggler(reference):
    found = reference("cases/ranks/balanced_skewed").view("findings")

    assert found["finding"].to_pylist() == ["exposed_communication"] * 4
