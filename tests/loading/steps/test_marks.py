"""Steps from marks: an engine's, the optimizer's, and those that the user names."""

import pytest

import tracewh
from tests.loops import BACKWARD, launching, program
from tests.traces import annotation, frame, rows, step, value, write_trace
from tracewh import TracewhError

UPDATE = "Optimizer.step#AdamW.step"
PASS = ["aten::linear", "aten::relu", BACKWARD, BACKWARD]


def steps(db, columns="step, source, gpu_events"):
    return rows(db, f"SELECT {columns} FROM steps ORDER BY rank, ts_ns")


def marked(*names):
    """A mark each 100 us, with a launch inside it and one after it."""
    return [
        entry
        for place, name in enumerate(names, 1)
        for entry in (
            annotation(name, 100 * place, 30),
            *launching("aten::mm", 100 * place + 5),
            *launching("aten::argmax", 100 * place + 50),
        )
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "batch"),
    [
        ("execute_context_0(0)_generation_4(4)", ("decode", 4, 4)),
        ("execute_context_2(900)_generation_3(6)", ("mixed", 5, 906)),
        ("execute_context_1(888_788544)_generation_0(0)", ("prefill", 1, 888)),
        (
            "execute_39_context_1(sq7sk7sqsq49sqsk49)_generation_32(sq32sk5sqsq32sqsk5)",
            ("mixed", 33, 39),
        ),
        ("execute_new_2_cached_0", ("prefill", 2, None)),
        ("execute_new_0_cached_5", (None, 5, None)),
        ("step[DECODE bs=16 g_sq=16]", ("decode", 16, 16)),
        ("step[EXTEND bs=2 toks=512]", ("prefill", 2, 512)),
        ("step[IDLE bs=0]", (None, 0, None)),
        ("[Executor] _forward_step: 1 ctx reqs, 70 ctx tokens, 3 gen reqs", ("mixed", 4, 73)),
        ("[Executor] _forward_step: 2 ctx reqs, 0 gen reqs", ("prefill", 2, None)),
        ("[pl][profile]run_training_batch", (None, None, None)),
    ],
)
def test_an_engines_mark_is_a_step_that_owns_what_follows_it(warehouse, name, batch):
    db = warehouse(marked(name, name))

    found = steps(db, "step, source, gpu_events, name, batch_type, requests, tokens")

    assert found == [(number, "engine", 2, name, *batch) for number in (0, 1)]


def test_marks_that_nest_are_one_step_and_one_batch(warehouse):
    inner = annotation("step[DECODE bs=16]", 102, 20)

    db = warehouse([*marked("execute_context_0(0)_generation_16(16)"), inner])

    assert steps(db, "step, requests, tokens") == [(0, 16, 16)]


def test_a_draft_and_its_verification_are_one_step(warehouse):
    names = ["step[DRAFT bs=2]", "step[VERIFY bs=2 toks=8]", "step[DRAFT_EXTEND bs=2]"]

    db = warehouse(marked(*names * 2))

    assert steps(db, "gpu_events, batch_type, tokens") == [(6, "decode", 8)] * 2


def test_a_marks_own_number_is_the_steps(warehouse):
    names = (
        f"[Executor] _forward_step {n}: 0 ctx reqs, 0 ctx tokens, 3 gen reqs" for n in (41, 42)
    )

    assert steps(warehouse(marked(*names)), "step, tokens") == [(41, 3), (42, 3)]


def test_the_profilers_step_takes_the_batch_of_an_engines_mark_inside_it(warehouse):
    db = warehouse([step(7, 90, 90), *marked("execute_context_0(0)_generation_4(4)")])

    assert steps(db, "step, source, batch_type, tokens") == [(7, "profiler", "decode", 4)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("loop", "launches"),
    [
        ([*PASS, UPDATE], 4),
        ([*PASS, *PASS, UPDATE], 8),
        ([*PASS, UPDATE, "Optimizer.step#SGD.step"], 4),
        ([*PASS, UPDATE, *PASS, BACKWARD, "Optimizer.step#SGD.step"], 9),
    ],
    ids=["plain", "accumulating", "two optimizers", "two models in turn"],
)
def test_a_step_ends_with_its_last_update(warehouse, loop, launches):
    db = warehouse(program(loop * 4))

    assert steps(db) == [(number, "optimizer", launches) for number in range(4)]


def test_a_step_with_a_further_loss_is_a_step_like_any_other(warehouse):
    plain, longer = [*PASS, UPDATE], [*PASS, BACKWARD, UPDATE]

    db = warehouse(program((plain * 3 + longer) * 4))

    assert [launches for *_, launches in steps(db)] == [4, 4, 4, 5] * 4


def test_a_step_that_the_recording_began_in_is_left_out(warehouse):
    db = warehouse(program([BACKWARD, UPDATE, *[*PASS, *PASS, UPDATE] * 2]))

    assert steps(db) == [(0, "optimizer", 8), (1, "optimizer", 8)]


@pytest.mark.slow
def test_ranks_agree_on_numbers_though_one_began_later(warehouse, tmp_path):
    loop = [*PASS, UPDATE]

    db = warehouse(program(loop * 4), program(loop * 3, start=10 * len(loop)))

    assert steps(db, "rank, step") == [(0, 0), (0, 1), (0, 2), (0, 3), (1, 1), (1, 2), (1, 3)]
    assert value(db, "SELECT min(step) FROM gpu_events WHERE rank = 1") == 1


def test_a_rank_whose_clock_is_off_keeps_its_numbers(warehouse):
    loop = [*PASS, UPDATE]

    db = warehouse(program(loop * 3), program(loop * 3, start=10 * len(loop)))

    assert rows(db, "SELECT DISTINCT first_step FROM ranks") == [(0,)]


@pytest.mark.slow
def test_a_pattern_overrules_other_marks_and_lasts_until_another_is_given(tmp_path):
    entries = [step(1, 50, 400), *marked("iteration 5", "iteration 6", "evaluate")]
    trace, path = write_trace(tmp_path / "t.json", entries), tmp_path / "warehouse"
    assert steps(tracewh.ingest(trace, path)) == [(1, "profiler", 6)]

    assert steps(tracewh.ingest(trace, path, steps="^iter"), "step, source") == [
        (5, "user"),
        (6, "user"),
    ]
    assert steps(tracewh.ingest(trace, path), "step") == [(5,), (6,)]
    db = tracewh.ingest(trace, path, steps="evaluate")

    assert steps(db) == [(0, "user", 2)]
    assert db.runs().select(["run", "steps"]).to_pylist() == [{"run": "t", "steps": 1}]


def test_a_pattern_can_name_a_python_function(tmp_path):
    frames = [frame("train.py(9): train_step", 995 + 20 * n, 19) for n in range(2)]
    trace = write_trace(tmp_path / "t.json", [*frames, *program(["aten::mm", "aten::relu"] * 2)])

    db = tracewh.ingest(trace, tmp_path / "warehouse", steps="train_step")

    assert steps(db, "step, dur_ns, gpu_events") == [(0, 19_000, 2), (1, 19_000, 2)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (
            "epoch",
            r"matches --steps 'epoch'. Its commonest annotations are: 'batch N' \(2\), 'log'",
        ),
        ("step[", "is not a regular expression"),
        ("", "is empty"),
    ],
)
def test_a_pattern_that_cannot_serve_says_why_and_loses_nothing(tmp_path, pattern, message):
    trace = write_trace(tmp_path / "t.json", marked("batch 1", "batch 2", "log"))
    db = tracewh.ingest(trace, tmp_path / "warehouse", steps="batch")

    with pytest.raises(TracewhError, match=message):
        tracewh.ingest(trace, db.path, steps=pattern)

    assert steps(db, "step") == [(1,), (2,)]


def test_the_rhythm_of_steps_aligns_ranks_whose_clocks_differ(warehouse):
    starts = [1000, 1100, 1350, 1500, 1610, 1900, 2020]

    def rank(starts, skew):
        return [annotation("step[DECODE bs=1]", ts + skew, 50) for ts in starts]

    db = warehouse(rank(starts[2:], -70_000), rank(starts, 0))

    assert rows(db, "SELECT first_step, last_step FROM ranks ORDER BY rank") == [(2, 6), (0, 6)]
