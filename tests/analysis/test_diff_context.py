"""What a diff begins with, and diffs by op, category and shape."""

import pytest

import tracewh
from tests.cli_support import output, squeezed
from tests.traces import H100, call, kernel, op, step, write_trace


def job(gemm, gemm_us, batch, host_us=10):
    entries, dims = [], {"Input Dims": [[batch, 8], [8, 8]]}
    for number in range(4):
        at = 1 + number * (gemm_us + host_us + 50)
        launch = at + host_us
        entries += [step(number, at, gemm_us + host_us + 50), op("aten::linear", launch, 9, **dims)]
        entries += [op("aten::mm", launch + 1, 7, **dims), call(launch + 2, 2, number + 1)]
        entries.append(kernel(gemm, launch + 10, gemm_us, number + 1))
    return entries


@pytest.fixture(scope="module")
def moved(tmp_path_factory):
    folder, other = tmp_path_factory.mktemp("moved"), [{"id": 0, "name": "AMD Instinct MI300X"}]
    write_trace(
        folder / "a.json", job("sm90_gemm", 1_000, 4), deviceProperties=H100, nccl_version=1
    )
    write_trace(
        folder / "b.json", job("Cijk_Ailk", 1_300, 6, 210), deviceProperties=other, nccl_version=2
    )
    for run in "ab":
        wh = tracewh.ingest(folder / f"{run}.json", folder / "w")
    return wh


def on_device(wh, by, runs="ab"):
    found = wh.diff(*runs, by=by).to_pylist()
    return {r["name"]: (r["before_ns"], r["after_ns"]) for r in found if r["side"] == "device"}


def test_ops_and_categories_match_whatever_the_kernels_are_called(moved):
    assert on_device(moved, "op") == {"aten::mm": (1_000_000, 1_300_000)}
    assert on_device(moved, "category") == {"gemm": (1_000_000, 1_300_000)}


def test_by_shape_counts_nested_ops_once(moved):
    assert list(map(sum, zip(*on_device(moved, "shape").values(), strict=True))) == [
        1_000_000,
        1_300_000,
    ]


@pytest.mark.slow
def test_it_begins_with_what_differs_and_an_account_that_sums(moved):
    text = output("diff", "a", "b", "-w", moved.path)

    first = " ".join(text.partition("Step time")[0].split())
    assert "device: NVIDIA H100 80GB HBM3 -> AMD Instinct MI300X" in first
    assert "nccl version: 1 -> 2" in first and "[[4,8],[8,8]] -> [[6,8],[8,8]]" in first
    assert {
        "compute: gemm 1.00 ms 1.30 ms +300 us",
        "idle: host work 54.0 us 254 us +200 us",
        "step 1.06 ms 1.56 ms +500 us",
    } <= set(squeezed(text))
    assert "try --by op" in " ".join(text.split())


def test_one_model_on_two_vendors(shared, tmp_path):
    runs = "h100_qwen", "mi300_qwen"
    for run in runs:
        wh = tracewh.ingest(shared / "traces/public" / run, tmp_path / "w", run=run)

    found = {
        k: [round(ns / 1e6, 2) for ns in v] for k, v in on_device(wh, "category", runs).items()
    }
    assert (found["gemm"], found["attention"]) == ([8.86, 11.65], [2.72, 3.91])
    assert found["elementwise"][1] < found["elementwise"][0]
