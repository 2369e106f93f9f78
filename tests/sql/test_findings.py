import pytest

from tests.traces import (
    H100,
    LOADER,
    annotation,
    call,
    frame,
    kernel,
    memcpy,
    op,
    rows,
    step,
    value,
)
from tracewh.analysis.diagnosis.result import Diagnosis
from tracewh.query.run import find_run
from tracewh.query.session import Session

pytestmark = pytest.mark.slow

FORWARD = {"Sequence number": 3, "Fwd thread id": 0}


def found(db):
    return dict(rows(db, "SELECT finding, cost_ns // 1000 FROM findings"))


def top(db, limit=None):
    return Diagnosis(find_run(Session(db.path)), limit).findings


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("traces/public/v100_2021", {"data_loading"}),
        ("traces/public/h100_bert", {"host_bound", "small_kernels"}),
        ("traces/public/mi300_resnet_checkpoint", {"exposed_communication"}),
        ("cases/ranks/slow_kernel_skewed", {"straggler"}),
    ],
)
def test_the_known_fault_comes_first(reference, folder, expected):
    assert reference(folder).view("findings")["finding"][0].as_py() in expected


def test_a_host_that_keeps_a_real_device_busy_is_not_blamed(reference):
    db = reference("traces/public/v100_epoch_ns")

    assert value(db, "SELECT round(compute_ns / span_ns, 3) FROM temporal_breakdown") == 0.975
    assert value(db, "SELECT count(*) FROM steps WHERE gpu_events > 0") == 5
    assert found(db) == {}


def test_skewed_clocks_make_no_straggler(reference):
    query = "SELECT rank, finding FROM findings ORDER BY ALL"

    assert rows(reference("cases/ranks/balanced_skewed"), query) == [
        (rank, "exposed_communication") for rank in range(4)
    ]


def test_a_busy_device_has_no_findings_and_one_that_waits_for_its_launch_has(warehouse):
    def launched_at(ts):
        work = [
            call(100, 0, 2),
            memcpy(100, 9, 2),
            call(ts, 5, 1),
            kernel("gemm", ts + 10, 1090 - ts, 1),
        ]
        return [step(1, 100, 1000), *work]

    db = warehouse(launched_at(100), launched_at(600))

    assert rows(db, "SELECT rank, finding, cost_ns FROM findings") == [(1, "host_bound", 501_000)]


def test_only_loading_that_starves_the_device_costs(warehouse):
    db = warehouse(
        [
            step(1, 100, 1000),
            call(100, 5, 1),
            kernel("gemm", 110, 290, 1),
            annotation(LOADER, 200, 500),
            call(700, 5, 2),
            kernel("gemm", 710, 390, 2),
        ]
    )

    [finding] = top(db)

    assert (finding.name, finding.cost_ns) == ("data_loading", 300_000)
    assert "num_workers" in finding.advice
    assert finding.gain_ns == 305_000


def test_a_sync_costs_the_idle_time_after_it_not_the_time_blocked(warehouse):
    db = warehouse(
        [
            step(1, 100, 1000),
            call(100, 5, 1),
            kernel("gemm", 110, 500, 1),
            op("aten::item", 120, 495),
            call(121, 492, 2, "cudaStreamSynchronize"),
            call(700, 5, 3),
            kernel("gemm", 710, 390, 3),
        ]
    )

    assert found(db) == {"host_sync": 100, "host_bound": 100}
    assert "cudaStreamSynchronize in aten::item" in str(rows(db, "SELECT evidence FROM findings"))


def test_small_kernels_and_pageable_copies(warehouse):
    small = [kernel("add", 100 + 10 * n, 4) for n in range(30)]
    copy = memcpy(394, 706, name="Memcpy HtoD (Pageable -> Device)")

    assert found(warehouse([step(1, 100, 1000), *small, copy])) == {
        "small_kernels": 294,
        "pageable_copy": 706,
    }


def test_recompute_costs_its_device_time(warehouse):
    root = op("autograd::engine::evaluate_function: CheckpointFunctionBackward", 100, 50)
    entries = [
        step(1, 100, 1000),
        root,
        frame("nn.Module: Block_0", 105, 20),
        op("mm", 106, 9, **FORWARD),
    ]

    db = warehouse([*entries, call(107, 5, 1), kernel("gemm", 115, 985, 1)])

    assert found(db) == {"recompute": 985}


def test_a_matmul_far_from_the_peak(warehouse):
    shapes = {"Input Dims": [[4096, 4096]] * 2, "Input type": ["c10::BFloat16"] * 2}
    entries = [step(1, 100, 1000), op("aten::mm", 100, 9, **shapes), call(101, 5, 1)]

    db = warehouse([*entries, kernel("gemm", 100, 1000, 1)], deviceProperties=H100)

    at_60_percent_us = 2 * 4096**3 / (0.6 * 989e6)
    assert found(db) == {"slow_matmul": int(1000 - at_60_percent_us)}


def test_the_stragglers_gain_is_a_replay_across_ranks(example):
    [first] = top(example("slow_kernel_skewed"), limit=1)

    assert (first.name, first.rank) == ("straggler", 1)
    assert first.gain_ns == pytest.approx(25_698_184 - 23_765_890, rel=0.06)


def test_a_gain_is_a_steps_share_of_a_window_with_queued_work(reference):
    [first] = top(reference("traces/public/mi300_resnet_checkpoint"), limit=1)

    step_ns = 100 * first.cost_ns / first.pct
    assert 0.3 * step_ns < first.gain_ns < 0.5 * step_ns
