"""Which run and rank each file becomes."""

from pathlib import Path

import pytest

import tracewh
from tests.traces import kernel, rows, step, value, write_trace


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(name, at=0, number=1, rank=None):
    """Write one step that lasts a millisecond, and that no other file's content equals."""
    write_trace(
        Path(name), [step(number, at * 1000 + 1, 900), kernel(name, at * 1000 + 5, 9)], rank
    )


def ingest(*paths, **options):
    """Return the name that each run and rank was recorded under."""
    warehouse = tracewh.ingest(paths, "wh", **options)
    return {
        (run, n): name for run, n, name in rows(warehouse, "SELECT run, rank, name FROM gpu_events")
    }


def test_the_cycles_of_a_real_tensorboard_handler_are_runs_in_time_order(caplog):
    warehouse = tracewh.ingest(Path(__file__).parents[1] / "data/tensorboard_repeat", "wh")

    assert rows(warehouse, "SELECT run, rank FROM ranks ORDER BY start_ns") == [
        ("tensorboard_repeat", 0),
        ("tensorboard_repeat.2", 0),
    ]
    assert "went to run tensorboard_repeat.2" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("states_rank", [True, False])
@pytest.mark.parametrize("at_once", [True, False])
def test_the_cycles_of_several_workers_stay_together(states_rank, at_once):
    expected = {}
    for cycle, run in enumerate(["log", "log.2", "log.3"]):
        for rank in (0, 1) if cycle == 1 else (0, 1, 2):
            name = f"log/worker1_4{rank}.179819935715720872{cycle}.pt.trace.json"
            record(name, at=cycle * 10, number=cycle * 5, rank=rank if states_rank else None)
            expected[run, rank] = name
        if not at_once:
            assert ingest("log") == expected

    assert ingest("log") == expected


@pytest.mark.slow
@pytest.mark.parametrize("at_once", [True, False])
def test_a_job_started_again_numbers_its_workers_from_zero(at_once):
    expected = {}
    for start, run in enumerate(["log", "log.2"]):
        for rank in (0, 1):
            expected[run, rank] = f"log/host_{start}0{rank}.1798199357157.pt.trace.json"
            record(expected[run, rank], at=start * 60)
        if not at_once:
            ingest("log")

    assert ingest("log") == expected


LAYOUTS = {
    "torchtitan": {
        ("iteration_10", 0): "t/iteration_10/rank0_trace.json",
        ("iteration_10", 1): "t/iteration_10/rank1_trace.json",
        ("iteration_20", 1): "t/iteration_20/rank1_trace.json",
    },
    "vllm": {
        ("t", 2): "t/dp1_pp0_tp0_dcp0_ep2_rank2.1773709742341.pt.trace.json",
        ("t", 3): "t/dp1_pp0_tp1_dcp0_ep3_rank3.1773709742342.pt.trace.json",
        ("h_7.async_llm", 0): "t/h_7.async_llm.1773709742343.pt.trace.json",
    },
    "sglang": {
        ("t", 2 * pp + tp): f"t/17.5-TP-{tp}-PP-{pp}.trace.json" for pp in (0, 1) for tp in (0, 1)
    },
    "simultaneous": {("t", 0): "t/alpha.json", ("t", 1): "t/beta.json"},
    "a folder a host": {("n0", 0): "t/n0/trace.json", ("n1", 0): "t/n1/trace.json"},
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_understood_and_stays_put(layout):
    for name in LAYOUTS[layout].values():
        record(name)

    assert ingest("t") == ingest("t") == LAYOUTS[layout]


def test_sglangs_stages_are_cycles_and_its_merged_file_is_skipped():
    expected = {}
    for at, (run, stage) in enumerate([("t", "EXTEND"), ("t.2", "DECODE")]):
        for rank in (0, 1):
            expected[run, rank] = f"t/1-TP-{rank}-{stage}.trace.json"
            record(expected[run, rank], at=at)
    record("t/merged-1.trace.json")

    assert ingest("t") == expected


def test_the_header_outranks_the_name():
    record("t/rank0.json", rank=34)

    assert ingest("t") == {("t", 34): "t/rank0.json"}


@pytest.mark.slow
def test_a_second_folder_of_one_name_gets_its_parents_in_front():
    record("a/traces/rank0.json")
    record("b/traces/rank1.json")
    ingest("a/traces")
    expected = {("traces", 0): "a/traces/rank0.json", ("b/traces", 1): "b/traces/rank1.json"}

    assert ingest("b/traces") == ingest("b", "a") == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ingests", "rank"),
    [
        ([["t"]], None),
        ([["t/before.json", "t/after.json"]], 0),
        ([["t/before.json"], ["t/after.json"], ["t"]], None),
    ],
)
def test_before_and_after_are_runs_of_their_own(ingests, rank):
    record("t/before.json", rank=rank)
    record("t/after.json", at=60, rank=rank)

    for paths in ingests:
        held = ingest(*paths)

    assert held == {("before", 0): "t/before.json", ("after", 0): "t/after.json"}


def test_a_late_rank_joins_the_cycle_of_its_steps():
    record("t/rank0.a.json", at=0, number=1)
    record("t/rank0.b.json", at=10, number=7)
    ingest("t")
    record("t/rank1.b.json", at=500, number=7)

    assert ingest("t/rank1.b.json")["t.2", 1] == "t/rank1.b.json"


def test_a_cycle_does_not_take_the_name_of_a_folder_beside_it():
    record("all/job/rank0.a.json")
    record("all/job/rank0.b.json", at=10)
    record("all/job.2/rank0.json")

    assert ingest("all") == {
        ("job", 0): "all/job/rank0.a.json",
        ("job.2", 0): "all/job.2/rank0.json",
        ("job.3", 0): "all/job/rank0.b.json",
    }


def test_a_chosen_name_gathers_the_folders_of_several_hosts():
    for name in LAYOUTS["a folder a host"].values():
        record(name)

    assert ingest("t", run="x") == {("x", 0): "t/n0/trace.json", ("x", 1): "t/n1/trace.json"}


@pytest.mark.slow
def test_a_run_joined_by_name_still_knows_its_folder():
    record("job/rank0.json")
    record("other/rank1.json")
    ingest("job")

    assert set(ingest("other", run="job")) == set(ingest("job")) == {("job", 0), ("job", 1)}


def test_a_chosen_name_is_no_cycle_of_another():
    record("t/trace.json")
    ingest("t", run="torch2.13")
    record("t/trace.json", at=10)

    assert set(ingest("t", run="torch2", replace=True)) == {("torch2.13", 0), ("torch2", 0)}


def test_what_is_no_trace_is_skipped_when_found_and_refused_when_named(caplog):
    record("t/rank0.json")
    record("t/rank1.json.tmp")
    Path("t/config.json").write_text('{"lr": 0.1}')
    Path("t/train.log").write_text("loss 0.1")

    assert set(ingest("t")) == {("t", 0)}
    assert "config.json" in caplog.text
    assert "train.log" not in caplog.text

    record("more.json")
    with pytest.raises(tracewh.TracewhError, match=r"config\.json"):
        ingest("t/config.json", "more.json")
    assert value(tracewh.open("wh"), "SELECT count(*) FROM ranks") == 2


@pytest.mark.slow
def test_odd_names_are_kept():
    names = ["a b", "it's", 'say "x"', "[0-9]", "rank=3", "größe 速度", "100%25", "*", "a\\b"]
    expected = {(name, 1): f"{name}/{name} rank1.json" for name in names}
    for name in expected.values():
        record(name)

    assert ingest(*names) == ingest(".") == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "states_rank", "run"),
    [
        ("job/rank{}/trace.json", False, "job"),
        ("job/node{0}/rank{0}.json", False, "job"),
        ("job/gpu-{0}f{0}-{1}/trace.json", True, "job"),
        ("job/rank{}/iteration_10/trace.json", True, "iteration_10"),
    ],
)
def test_a_folder_for_each_rank_is_one_run_which_a_late_rank_joins(pattern, states_rank, run):
    expected = {}
    for ranks in ((0, 1), (2,)):
        for rank in ranks:
            expected[run, rank] = pattern.format(rank, "abc"[rank])
            record(expected[run, rank], rank=rank if states_rank else None)
        assert ingest("job" if 0 in ranks else expected[run, 2]) == expected

    assert ingest("job") == expected


def test_the_cycles_in_each_ranks_folder_stay_together():
    for rank in (0, 1):
        for at, name in ((0, "a"), (60, "b")):
            record(f"job/rank{rank}/{name}.json", at, number=at)

    assert ingest("job") == {
        (run, rank): f"job/rank{rank}/{name}.json"
        for run, name in (("job", "a"), ("job.2", "b"))
        for rank in (0, 1)
    }


@pytest.mark.parametrize(("at", "rank"), [(60, 1), (0, 0)])
def test_folders_of_other_times_or_of_the_same_ranks_stay_apart(at, rank):
    record("all/try1/trace.json", rank=0)
    record("all/try2/trace.json", at, rank=rank)

    assert set(ingest("all")) == {("try1", 0), ("try2", rank)}


def test_two_jobs_at_once_with_a_folder_for_each_rank_are_two_runs():
    for job in ("old", "new"):
        for rank in (0, 1):
            record(f"all/{job}_rank{rank}/trace.json", rank=rank)

    assert set(ingest("all")) == {(job, rank) for job in ("old", "new") for rank in (0, 1)}


def test_a_rank_that_is_stored_under_its_own_folder_stays_there():
    for rank in (0, 1):
        record(f"job/rank{rank}/trace.json")
        held = ingest(f"job/rank{rank}")

    assert set(held) == set(ingest("job")) == {("rank0", 0), ("rank1", 1)}


def test_a_job_that_is_split_so_gets_a_warning(caplog):
    for rank in range(3):
        record(f"job/rank{rank}/trace.json")
    ingest("job/rank0")

    assert set(ingest("job")) == {("rank0", 0), ("job", 1), ("job", 2)}
    assert "rank0 looks like part of the job in" in caplog.text


def test_linked_folders_are_followed_once_and_never_upwards(caplog):
    record("elsewhere/b/trace.json")
    record("all/a/trace.json", at=60)
    record("beside/trace.json", at=120)
    links = {"b": "../elsewhere/b", "latest": "a", "a/loop": "..", "up": "..", "gone": "nothing"}
    for name, target in links.items():
        Path("all", name).symlink_to(target)

    assert set(ingest("all")) == {("a", 0), ("b", 0)}
    assert "all/gone is a link that leads nowhere" in caplog.text
