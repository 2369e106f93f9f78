"""The `key_averages` view, against the tables that PyTorch made while recording."""

import pytest

from tests.traces import call, kernel, memory, op, rows, span, step

RECORDED = [
    "transformer",
    "checkpoint_reentrant",
    "checkpoint_nonreentrant",
    "checkpoint_two_threads",
    "compiled",
    "tensorboard_repeat",
    "ddp_baseline",
    "ddp_straggler",
    "odd_names",
]
FIGURES = ("count", "self_ns", "total_ns", "self_memory_bytes")


@pytest.mark.parametrize("folder", RECORDED)
def test_every_row_is_pytorchs(reference, truth_of, folder):
    truth = truth_of(folder)
    for file, tables in truth["files"].items():
        db = reference(f"traces/recorded/{folder}/{file}")

        found, expected = (
            {row["name"]: {figure: row[figure] for figure in FIGURES} for row in table}
            for table in (db.view("key_averages").to_pylist(), tables["key_averages"])
        )

        if gloo := expected.get("gloo:all_reduce"):
            # PyTorch gives asynchronous ops no self time, and the trace does not mark them.
            gloo["self_ns"] = gloo["total_ns"]
        if (folder, file) == ("odd_names", "trace.json.gz"):
            # The default writer altered some names, so those rows can only match in sum.
            assert expected.keys() - found.keys() <= set(truth["names_given"])
            for table, other in ((found, set(expected)), (expected, set(found))):
                altered = [table.pop(name) for name in table.keys() - other]
                table["altered"] = {
                    figure: sum(row[figure] for row in altered) for figure in FIGURES
                }
        assert found == expected != {}


def test_only_an_only_child_merges_into_its_namesake(warehouse):
    chain = [op("a", 2, 30), op("a", 3, 20), op("a", 4, 10)]
    siblings = [op("b", 40, 30), op("b", 41, 5), op("b", 50, 5)]

    db = warehouse([step(1, 1, 34), *chain, step(2, 35, 45), *siblings])

    assert rows(db, "SELECT name, count, self_ns, total_ns FROM key_averages ORDER BY name") == [
        ("ProfilerStep*", 2, 19_000, 79_000),
        ("a", 1, 30_000, 30_000),
        ("b", 3, 30_000, 40_000),
    ]


def test_device_time_and_memory_count_once_in_a_merged_call(warehouse):
    ops = [op("outer", 1, 30), op("sum", 2, 20), op("sum", 3, 10), call(4, 1, 1)]
    allocations = [memory(6, 512, gpu=0), memory(15, 8), memory(25, -2)]

    db = warehouse([*ops, kernel("reduce", 50, 7, 1), *allocations])

    assert rows(db, "SELECT name, COLUMNS('gpu|memory') FROM key_averages ORDER BY name") == [
        ("cudaLaunchKernel", 0, 0, 0, 0, 0, 0),
        ("outer", 0, 7000, -2, 6, 0, 512),
        ("sum", 7000, 7000, 8, 8, 512, 512),
    ]


def test_unfinished_calls_end_where_profiling_stopped(warehouse):
    profiling = span("Trace", "PyTorch Profiler (0)", 1, 49, pid="Spans", tid="PyTorch Profiler")

    db = warehouse([profiling, op("a", 10, 90, finished=False), op("b", 30, 70, finished=False)])

    assert rows(db, "SELECT name, self_ns, total_ns FROM key_averages ORDER BY name") == [
        ("a", 20_000, 40_000),
        ("b", 20_000, 20_000),
    ]
