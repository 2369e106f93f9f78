"""Steps inferred from calls that repeat, and repeats that are no steps."""

import gzip
import json

import pytest

import tracewh
from tests.loops import BACKWARD, LAYER, MODEL, program
from tests.traces import LOADER, annotation, rows, value, write_trace

TRAINING = [*MODEL, BACKWARD, BACKWARD, "aten::_foreach_add_"]


def launches(db):
    found = rows(db, "SELECT step, source, gpu_events FROM steps ORDER BY step")
    assert [row[:2] for row in found] == [(number, "inferred") for number in range(len(found))]
    return [row[2] for row in found]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (MODEL * 3, [len(MODEL)] * 3),
        (["aten::uniform_", "aten::fill_", *TRAINING * 4], [len(TRAINING)] * 4),
        (TRAINING[9:] + TRAINING * 3, [len(TRAINING)] * 3),
        ([LOADER, "aten::linear", "aten::relu"] * 3, [2] * 3),
        (
            [*TRAINING * 2, "aten::sum", *TRAINING],
            [len(TRAINING), len(TRAINING) + 1, len(TRAINING)],
        ),
        (["aten::mm"] * 20, [1] * 20),
    ],
    ids=["inference", "after set-up", "begun midway", "a loader", "one that logs", "a benchmark"],
)
def test_a_loop_gives_steps(warehouse, names, expected):
    assert launches(warehouse(program(names))) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "names",
    [
        MODEL,
        MODEL * 2,
        LAYER * 24,
        ["aten::conv2d", "aten::batch_norm", "aten::relu"] * 12,
        TRAINING,
        ["aten::mm"] * 3,
        ["aten::conv2d", "aten::relu", "aten::conv2d", "aten::relu", "aten::max_pool2d"] * 5,
        ["aten::embedding_bag", "aten::linear", "aten::relu"] * 10,
        [*["aten::embedding", "aten::lstm", "aten::add"] * 8, BACKWARD],
    ],
    ids=[
        "one pass",
        "two passes",
        "layers",
        "convolutions",
        "one training step",
        "three calls",
        "stages",
        "towers",
        "unrolled",
    ],
)
def test_what_may_be_no_loop_gives_none_and_points_to_the_option(warehouse, names):
    db = warehouse(program(names))

    assert launches(db) == []
    assert "--steps" in value(db, "SELECT message FROM trace_health WHERE problem = 'no_steps'")


def test_repeats_that_the_program_names_apart_are_no_steps(warehouse):
    names = [annotation(f"expert_{n}", 999 + 30 * n, 30) for n in range(9)]
    entries = program(["aten::mul", "aten::sin", "aten::sum"] * 9)

    assert launches(warehouse(entries)) == [3] * 9
    assert launches(warehouse(names + entries)) == []


@pytest.mark.parametrize("kept", ["ops", "launches"])
@pytest.mark.parametrize(
    ("folder", "count", "period_ms"),
    [
        ("a100_ddp", 3, 222),
        ("v100_epoch_ns", 5, 95.6),
        ("a100_rank3", 6, 76.8),
        ("h100_qwen", 0, 0),
    ],
)
def test_real_traces_without_their_marks(shared, tmp_path, folder, count, period_ms, kept):
    [file] = (shared / "traces/public" / folder).glob("*.gz")
    gone = {"user_annotation", "gpu_user_annotation"} | (
        {"cpu_op"} if kept == "launches" else set()
    )
    entries = [
        entry
        for entry in json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
        if entry.get("cat") not in gone
        and not entry["name"].startswith(("ProfilerStep", "Optimizer"))
    ]

    db = tracewh.ingest(
        write_trace(tmp_path / "t.json", entries, baseTimeNanoseconds=0), tmp_path / "w"
    )

    assert len(launches(db)) == count
    assert value(db, "SELECT coalesce(median(period_ns), 0) / 1e6 FROM steps") == pytest.approx(
        period_ms, rel=0.03
    )


@pytest.mark.parametrize(("with_optimizer", "source"), [(True, "optimizer"), (False, "inferred")])
def test_a_live_loop_with_no_schedule(torch, tmp_path, with_optimizer, source):
    model = torch.nn.Sequential(*(torch.nn.Linear(8, 8) for _ in range(6)))
    optimizer = torch.optim.Adam(model.parameters())
    with torch.profiler.profile() as profiler:
        for _ in range(5):
            model.zero_grad()
            model(torch.ones(4, 8)).sum().backward()
            if with_optimizer:
                optimizer.step()
    profiler.export_chrome_trace(str(tmp_path / "t.json"))

    db = tracewh.ingest(tmp_path / "t.json", tmp_path / "warehouse")

    assert rows(db, "SELECT source, count(*) FROM steps GROUP BY source") == [(source, 5)]
    linears = "SELECT count(*) FROM events WHERE name = 'aten::linear' GROUP BY step"
    assert rows(db, linears) == [(6,)] * 5
