"""Inferred waits where they must not be found, and those that the simulator does not draw."""

import json

import pytest

import tracewh
from tests.cases import CASES
from tests.cli_support import output
from tests.critical_paths import assert_tiles, time_in
from tests.loops import launching
from tests.traces import LOADER, annotation, call, kernel, memcpy, op, step

US = 1000


def gain_us(db, pattern, factor=0.5):
    path = db.critical_path()
    return (path.window_ns - path.what_if({pattern: factor}).window_ns) // US


@pytest.mark.slow
def test_a_loop_of_queries_waits_for_the_device(warehouse):
    polls = [call(120 + 50 * n, 2, 1000 + n, "cudaEventQuery") for n in range(41)]
    entries = [
        step(1, 100, 2100),
        call(105, 5, 1),
        kernel("gemm", 115, 2000, 1),
        op("next", 2130, 70),
    ]

    assert gain_us(warehouse(entries + polls), "gemm") == 1000
    assert gain_us(warehouse(entries + polls[:5]), "gemm") == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("work", "kernel_us"),
    [
        (annotation(LOADER, 0, 5000), [4950, 4960, 4940]),
        (op("collate", 0, 5000), [4950, 3000, 4000]),
    ],
    ids=["a loader", "once by chance"],
)
def test_host_work_that_ends_with_a_kernel_is_no_poll(warehouse, work, kernel_us):
    entries = []
    for n, dur in enumerate(kernel_us):
        entries += [*launching("aten::mm", 1000 + 5020 * n, dur), work | {"ts": 1010 + 5020 * n}]

    assert warehouse(entries).critical_path().inferred_edges == 0


@pytest.mark.slow
def test_a_slow_launch_behind_a_short_queue_is_the_hosts(warehouse):
    first = [*launching("aten::mm", 100, 400), *launching("aten::mm", 110, 100, at=508)]

    db = warehouse(
        [*first, call(120, 400, 9000), kernel("next", 610, 10, 9000), op("rest", 530, 900)]
    )

    assert (db.critical_path().inferred_edges, gain_us(db, "aten::mm kernel")) == (0, 0)


def test_removing_a_pageable_copy_shortens_its_call_in_a_saved_path_too(warehouse, tmp_path):
    copy = memcpy(300, 3600, 1, "Memcpy HtoD (Pageable -> Device)")
    db = warehouse(
        [call(100, 3700, 1, "cudaMemcpyAsync"), copy, *launching("aten::mm", 3810, 900, at=3902)]
    )
    db.critical_path().save(tmp_path / "path")

    path = tracewh.load_critical_path(tmp_path / "path")

    assert path.what_if({"Pageable": 0}).window_ns == pytest.approx(920 * US, abs=20 * US)
    assert path.ranking(1, 0)["name"].to_pylist() == [copy["name"]]


def test_an_overlong_kernel_is_cut_short_and_lengthens_no_step(ingest_once):
    db = ingest_once(CASES / "recordings/rocm_overlong.json")

    path = db.critical_path(annotation="ProfilerStep", instance=1)

    assert path.window_ns == pytest.approx(4030 * US, rel=0.01)
    assert ["cut short" in warning for warning in path.warnings] == [True]
    assert db.view("steps")["period_ns"].to_pylist() == [pytest.approx(4030 * US, rel=0.01)] * 3


def test_earlier_work_is_on_the_device_under_no_name_and_is_not_drawn(ingest_once, tmp_path):
    path = ingest_once(CASES / "recordings/queued_before_recording.json").critical_path()
    path.overlay(tmp_path / "overlay.json")

    first = path.segments().to_pylist()[0]

    assert_tiles(path)
    assert (first["event_id"], first["name"], first["bound_by"]) == (
        None,
        None,
        "gpu_compute_bound",
    )
    assert first["dur_ns"] == pytest.approx(40e6, rel=0.01)
    assert "sm90_xmma" in json.dumps(json.loads((tmp_path / "overlay.json").read_text()))


@pytest.mark.slow
def test_a_busy_device_that_explains_nothing_puts_the_path_in_doubt(warehouse):
    work = [launching("aten::mm", 100 + 10 * n, 9.8) for n in range(200)]
    db = warehouse([step(1, 100, 2020), *(entry for entries in work for entry in entries)])

    path = db.critical_path(step=1)

    assert time_in(path, ["cpu_bound"]) > 0.9 * path.window_ns
    assert "no wait for it was found" in path.doubt
    assert (path.warnings, path.ranking().num_rows) == ([path.doubt], 0)
    for words in ["analyze"], ["critical-path", "--step", "1", "--scale", "mm=0.5"]:
        printed = " ".join(output(*words, "-w", db.path).split())
        assert "no gain is predicted" in printed
        assert not any(text in printed for text in ("would gain", "Predicted:", "path: 100% host"))


@pytest.mark.slow
def test_a_window_whose_kernels_were_dropped_is_in_doubt(ingest_once):
    db = ingest_once(CASES / "recordings/dropped_kernels.json")

    assert db.critical_path(step=1).doubt is None
    assert "are missing from the trace" in db.critical_path().doubt


@pytest.mark.slow
@pytest.mark.parametrize("pause", [-2, 40])
def test_a_graphs_chain_across_streams_holds_whatever_lies_between(warehouse, pause):
    starts = [120 + (200 + pause) * n for n in range(9)]
    chain = [kernel("gemm", ts, 200, 1, stream=n % 3) for n, ts in enumerate(starts)]

    db = warehouse([call(100, 5, 1, "cudaGraphLaunch"), *chain])

    assert gain_us(db, "gemm") == pytest.approx(900, abs=10)


def test_a_full_queue_of_short_kernels_holds_the_host_back(warehouse):
    ends = [130 + 25 * n for n in range(1, 3001)]
    returns = [110]
    for n in range(3000):
        returns.append(max(returns[-1] + 5, ends[n - 1024] + 2 if n >= 1024 else 0))
    calls = [call(returns[n] + 1, returns[n + 1] - returns[n] - 1, n + 1) for n in range(3000)]

    db = warehouse([*calls, *(kernel("gemm", end - 25, 25, n + 1) for n, end in enumerate(ends))])

    assert gain_us(db, "gemm") == pytest.approx(37_500, rel=0.01)
