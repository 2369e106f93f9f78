"""FLOPs, MFU and tokens a second of steps worked out by hand."""

import pytest

import tracewh
from tests.formats.test_xspace import PLANES, plane, write
from tests.sql.job.test_phase_breakdown import numbered, root
from tests.sql.test_roofline import HALF, aten
from tests.traces import H100, annotation, call, kernel, memcpy, op, rows, step

pytestmark = pytest.mark.slow

FLOPS = 2 * 10**9
COLUMNS = "SELECT flops, tflops, mfu_pct, covered_pct FROM efficiency"


def product(ts, dtype=HALF, device=0, times=1):
    sides = ([1000 * times, 1000], dtype), ([1000, 1000], dtype)
    return aten("mm", *sides, ts=ts), call(ts + 1, 1, ts), kernel("gemm", ts + 2, 6, ts, 7, device)


def row(db):
    [only] = rows(db, COLUMNS)
    return pytest.approx(only)


def test_only_the_typical_step_counts(warehouse):
    entries = [step(1, 100, 50), step(2, 150, 100), step(3, 250, 400)]
    entries += [*product(110, times=3), *product(160), *product(260, times=5)]
    entries += [call(180, 1, 1), kernel("custom", 182, 2, 1)]
    entries += [call(190, 1, 2), kernel("ncclDevKernel_AllReduce", 192, 30, 2)]

    db = warehouse(entries, deviceProperties=H100)

    assert row(db) == (FLOPS, 20, 100 * 20 / 989, 75)
    assert rows(db, "SELECT step, step_ns, tokens_per_s FROM efficiency") == [(2, 100_000, None)]


def test_each_type_has_its_own_peak(warehouse):
    entries = [step(1, 100, 100), *product(110), *product(130, "float")]

    assert row(warehouse(entries, deviceProperties=H100)) == (
        *(2 * FLOPS, 40, 2000 / 989 + 2000 / 67, 100),
    )


def test_the_peaks_of_the_devices_that_compute_add_up(warehouse):
    four = [H100[0] | {"id": index} for index in range(4)]
    entries = [step(1, 100, 100), *product(110), *product(130, device=1)]

    assert row(warehouse(entries, deviceProperties=four)) == (2 * FLOPS, 40, 2000 / 989, 100)


def test_neither_recomputed_work_nor_the_hosts_is_the_models(warehouse):
    entries = [step(1, 100, 100), *product(110), aten("mm", [9, 9], [9, 9], ts=120)]
    entries += [root(140, 30, 1, tid=10), numbered("aten::linear", 145, 20, 2), *product(150)]

    assert row(warehouse(entries, deviceProperties=H100)) == (FLOPS, 20, 2000 / 989, 100)


def test_a_copy_is_not_compute_time(warehouse):
    copy = [aten("copy_", [0], [0], ts=130), call(131, 1, 1), memcpy(132, 20, 1)]

    assert row(warehouse([step(1, 100, 100), *product(110), *copy])) == (FLOPS, 20, None, 100)


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ([op("aten::mm", 110, 8), *product(110)[1:]], (None, None, None, None)),
        (product(110)[:1], (FLOPS, 20, None, None)),
        ([*product(110), *product(130, "double")], (2 * FLOPS, 40, None, 100)),
        (
            [
                *(aten("relu", [5], ts=110), call(111, 1, 1), kernel("relu", 112, 2, 1)),
                *(aten("convolution", [1, 4, 9], [4, 4, 3], ts=130), *product(130)[1:]),
            ],
            (None, None, None, 25),
        ),
    ],
    ids=["no shapes", "no device", "a type with no peak", "products of unknown size"],
)
def test_what_is_unknown_is_null(warehouse, entries, expected):
    assert row(warehouse([step(1, 100, 100), *entries], deviceProperties=H100)) == expected


def test_a_server_has_tokens_a_second(warehouse):
    mark = annotation("execute_context_0(0)_generation_4(4)", 100, 500)

    db = warehouse([mark, call(110, 1, 1), kernel("gemm", 112, 50, 1)])

    assert rows(db, "SELECT tokens_per_s, flops FROM efficiency") == [(8000, None)]


def test_a_tpu_states_its_flops_and_its_peak(tmp_path):
    us = 1_000_000
    ops = [
        ("while.1", 10 * us, 0, {"hlo_category": "while", "flops": FLOPS}),
        ("fusion.1", 10 * us, 30 * us, {"hlo_category": "convolution fusion", "flops": FLOPS}),
        ("custom-call.1", 50 * us, 10 * us, {"hlo_category": "custom-call", "flops": 0}),
    ]
    lines = [(1, "XLA Ops", ops), (2, "XLA Modules", [("jit_f", 10 * us, 60 * us, {"_c": 3})])]
    host = [("loop", 0, 100 * us, {"step_num": 1}), ("DoEnqueueProgram", us, us, {"_p": 3})]
    planes = [
        plane("/device:TPU:0", lines, device_type_string="TPU v5", peak_teraflops_per_second=200),
        plane("/host:CPU", [(1, "python", host)]),
        PLANES[-1],
    ]

    db = tracewh.ingest(write(tmp_path / "h.xplane.pb", planes), tmp_path / "wh")

    assert row(db) == (FLOPS, 20, 10, 75)
    assert rows(db, "SELECT device FROM _device_names") == [("TPU v5",)]
