"""Gains, the plan and the verdict, on synthetic jobs whose answers are worked out by hand."""

import json
import shlex
from functools import cache

import pytest
from click.testing import CliRunner

import tracewh
from benchmarks import simulate
from tests.cli_support import output, run
from tests.folders import ROOT
from tests.jobs import ADD, JOBS, WORKERS, Job, collective, queued, sync
from tests.jobs import run as launch
from tests.traces import LOADER, annotation, call, frame, op, step
from tracewh.cli.analyze import analyze as analyze_command

pytestmark = pytest.mark.slow


def two_faults(*_):
    """300 us of loading, 20 launches in 600 us, and 1,000 us on the device, half of it unfused."""
    names = ["gemm"] * 10 + [ADD] * 10
    work = [launch(name, 300 + 30 * n, 310 + 50 * n, 50) for n, name in enumerate(names)]
    return [annotation(LOADER, 0, 300), *(e for each in work for e in each), *sync(900, 1312)]


def behind_the_host(*_):
    """The host takes 1,000 us for 500 us of kernels, of which 200 convert layouts."""
    names = ["nchwToNhwcKernel"] * 4 + ["xmma_fprop_kernel"] * 6
    return [e for n, name in enumerate(names) for e in launch(name, 100 * n, 100 * n + 10, 50)]


def slow_chain(*_):
    """A chain of 12 kernels of 20 us is launched 40 us apart, and then a GEMM of 2,000 us."""
    chain = [e for n in range(12) for e in launch(ADD, 40 * n, 40 * n + 6, 20)]
    return [*chain, *launch("gemm", 450, 466, 2000), *sync(460, 2467)]


def host_ahead(rank, number):
    """The host needs 800 us of each 1,000, and has no sync."""
    names = ["nchwToNhwcKernel"] * 4 + ["xmma_fprop_kernel"] * 4
    late = 200 * number + 10
    return [e for n, name in enumerate(names) for e in launch(name, 100 * n, late + 125 * n, 125)]


def sync_at_the_end(*_):
    """It prepares for 200 us, which it could do while the last step's kernel runs."""
    wait = call(220, 790, 0, "cudaStreamSynchronize")
    return [annotation("prepare", 0, 200), *launch("gemm", 200, 208, 800), wait]


def work_after_the_sync(*_):
    """Of one step, so no gap follows. The profiler's own sync ends it."""
    wait, closing = (
        call(20, 790, 0, "cudaStreamSynchronize"),
        call(1002, 5, 0, "cudaDeviceSynchronize"),
    )
    return [*launch("gemm", 0, 8, 800), wait, annotation("log", 811, 190), closing]


def first_call(*_):
    work = [e for n in range(20) for e in launch("gemm", 90_000 + 500 * n, 90_010 + 500 * n, 10)]
    return [annotation("entire_frame_compile (dynamo_timed)", 0, 90_000), *work]


def stalling(name, stall_us, ranks=1, steps=6):
    """Steps of 1,000 us that end in an all-reduce, and begin with `stall_us(rank, step)`."""

    def length(number):
        return 1000 + max(stall_us(rank, number) for rank in range(ranks))

    def entries(rank, number):
        own, end = stall_us(rank, number), length(number)
        reduce = collective("allreduce", own + 12, own + 990, end - own - 995, 1000)
        work = [*launch("gemm", own + 2, own + 8, 982), *reduce * (ranks > 1)]
        return [annotation(name, 0, own + 1), *work, *sync(own + 25, end - 1)]

    return Job(entries, length, ranks, steps)


def slower_gpu(rank, _):
    done = 6000 + 3000 * rank
    reduce = collective("allreduce", 10, done, 9010 - done, 1000)
    return [*launch("gemm", 0, 10, done - 10), *reduce, *sync(20, 9015)]


# Each step's GEMM, and how much longer it takes on one rank or the other.
TURNS = [(800, 0), (800, 1600), (800, 1600), (2000, 0)] * 2


def late_in_turns(rank, number):
    gemm_us, late_us = TURNS[number]
    done, end = 10 + gemm_us + late_us * (rank == number % 2), 20 + gemm_us + late_us
    reduce = collective("allreduce", 10, done, end - done, 1000)
    return [*launch("gemm", 0, 10, done - 10), *reduce, *sync(20, end + 5)]


def woken_early(rank, _):
    """The optimizer starts 300 us before gloo closes the span that it waited for."""
    done = 30_000 + 20_000 * rank
    return [
        op("aten::mm", 10, done - 100),
        op("c10d::allreduce_", done - 50, 40),
        annotation("gloo:all_reduce", done, 52_000 - done, tid=11),
        op("aten::add_", 51_700, 1000),
    ]


def slow_prefill(rank, number):
    if number != 3:
        mark = annotation("execute_context_0(0)_generation_32(32)", 1, 997)
        return [mark, *launch("gemm", 2, 8, 985), *sync(20, 995)]
    work = [e for n in range(10) for e in launch("gemm", 400 * n + 300, 400 * n + 310, 40)]
    return [annotation("execute_context_4(4096)_generation_0(0)", 1, 3997), *work]


MORE = {
    "saving": stalling("save", lambda rank, number: 6000 * (number % 3 == 2)),
    "rarely_late": stalling("log", lambda rank, n: 6000 * (rank == 1 and n % 3 == 2), ranks=2),
    "bursts_in_turn": stalling(WORKERS, lambda rank, n: 3000 * (n == 3 * rank + 1), ranks=2),
    "one_slow_loader": stalling(LOADER, lambda rank, _: 500 * rank, ranks=2),
    "briefly_late": Job(slower_gpu, lambda _: 9020, ranks=2, steps=2),
    "late_in_turns": Job(late_in_turns, lambda n: sum(TURNS[n]) + 30, ranks=2, steps=8),
    "woken_early": Job(woken_early, lambda _: 53_000, ranks=2),
    "numbered_by_epoch": stalling(LOADER, lambda *_: 500)._replace(label=lambda n: n % 3),
    "recompiling": stalling("entire_frame_compile (dynamo_timed)", lambda *_: 9000),
    "slow_prefill": Job(slow_prefill, lambda number: 4000 if number == 3 else 1000),
    "two_faults": Job(two_faults, lambda _: 1315),
    "slow_chain": Job(slow_chain, lambda _: 2468),
    "behind_the_host": Job(behind_the_host),
    "host_ahead": Job(host_ahead, lambda _: 800),
    "sync_at_the_end": Job(sync_at_the_end, lambda _: 1012),
    "last_step": Job(work_after_the_sync, lambda _: 1010, steps=1),
    "first_call": Job(first_call, lambda _: 100_000, steps=1),
    "tiny_gain": queued(("gemm", 2000), ("nchwToNhwcKernel", 10)),
}


@pytest.fixture(scope="module")
def analyze(tmp_path_factory):
    @cache
    def of(name):
        folder = tmp_path_factory.mktemp("job")
        return tracewh.ingest((JOBS | MORE)[name].write(folder / name), folder / "wh").analyze()

    return of


def gains_us(found):
    return {fix["finding"]: fix["gain_ns"] / 1000 for fix in found.to_dict()["fixes"]}


def plan_us(found, column="step_ns"):
    return {stage["finding"]: stage[column] / 1000 for stage in found.to_dict()["plan"]}


@pytest.mark.parametrize(
    ("job", "expected"),
    [
        ("sync_at_the_end", {"host_sync": 210}),
        ("last_step", {"host_sync": 205}),
        ("bursty_loader", {"data_loading": 200}),
        ("pageable", {"pageable_copy": 400}),
        ("slow_link", {"slow_network": 13_105}),
        ("moving_input", {"straggler": 400, "exposed_communication": 100}),
        # No rank is late in the typical step, but one is in every other.
        ("late_in_turns", {"straggler": 800}),
        ("woken_early", {"straggler": 20_000}),
        ("bursts_in_turn", {"data_loading": 1000}),
        ("one_slow_loader", {"data_loading": 500}),
        ("numbered_by_epoch", {"data_loading": 500}),
        # Four micro-batches and one to fill the pipeline: 200 + 4 x 400 become 5 x 300.
        ("uneven_stages", {"pipeline_imbalance": 300}),
    ],
)
def test_the_cause_is_a_fix_and_its_symptoms_are_not(analyze, job, expected):
    assert gains_us(analyze(job)) == pytest.approx(expected, rel=0.04)


def test_the_plan_says_why_it_leaves_out_a_fix(analyze):
    found = analyze("slow_chain")

    assert list(gains_us(found)) == ["unfused_elementwise", "host_bound"]
    assert list(plan_us(found)) == ["unfused_elementwise"]
    assert "Then host_bound would gain under 1%." in " ".join(str(found).split())
    assert "Then" not in str(analyze("two_faults"))


def test_gains_do_not_add_up_in_the_plan(analyze):
    found = analyze("two_faults")

    assert gains_us(found) == pytest.approx(
        {"unfused_elementwise": 450, "data_loading": 300}, abs=5
    )
    assert list(plan_us(found).items()) == [
        ("unfused_elementwise", pytest.approx(865, abs=5)),
        ("data_loading", pytest.approx(565, abs=5)),
    ]


def test_a_cost_behind_the_host_is_no_fix_until_the_host_is_fixed(analyze):
    found = analyze("behind_the_host")

    assert list(gains_us(found)) == ["host_bound"]
    # Each kernel keeps the 5 us that it took to start.
    assert plan_us(found) == pytest.approx({"host_bound": 550, "layout_conversion": 350}, abs=5)
    assert "layout_conversion costs 200 us, but the host is the limit" in str(found)


def test_a_host_that_ran_ahead_still_limits_a_faster_device(analyze):
    found = analyze("host_ahead")

    assert gains_us(found) == pytest.approx({"layout_conversion": 200}, abs=5)
    assert "the host soon becomes the limit" in " ".join(str(found).split())


def test_a_pause_counts_by_the_mean_step(analyze):
    found = analyze("collecting")

    assert gains_us(found) == pytest.approx({"garbage_collection": 500}, abs=2)
    assert (
        plan_us(found)
        == plan_us(found, "mean_step_ns")
        == pytest.approx({"garbage_collection": 1000}, abs=2)
    )
    assert "for the mean step: 1.50 ms now -> 1.00 ms" in str(found)


def test_a_healthy_job_is_told_so(analyze):
    found = analyze("tiny_gain")

    result = found.to_dict()
    assert (result["is_healthy"], result["bound_by"]) == (True, "compute")
    assert result["fixes"] == result["plan"] == result["costs"] == []
    assert "It looks healthy" in str(found)


@pytest.mark.parametrize(
    ("job", "says"),
    [
        ("saving", "(2 of 6) lift the mean to 3.00 ms"),
        ("rarely_late", "takes 7.00 ms, with 6.00 ms more in log on rank 1"),
        ("briefly_late", "No fix is sure: a rank is late"),
        ("recompiling", "It recurs in 6 steps"),
        (
            "slow_prefill",
            "Prefill steps take 44% of the time, and the device computes for only 10%",
        ),
        ("even_stages", "in sends and receives, as a pipeline's stages do"),
    ],
)
def test_what_no_fix_mends_is_said_and_is_not_healthy(analyze, job, says):
    found = analyze(job)

    assert says in " ".join(str(found).split())
    assert not found.to_dict()["is_healthy"]


def test_a_first_call_is_the_compilation_itself(analyze):
    found = analyze("first_call")

    result = found.to_dict()
    assert (result["step_ns"], result["set_aside_ns"]) == (10_000_000, 90_000_000)
    assert (result["fixes"], result["is_healthy"], result["bound_by"]) == ([], False, "unknown")
    assert "Compilation" in str(found)


def test_past_16_ranks_those_that_matter_are_replayed(tmp_path):
    job = simulate.Job(24, 2, steps=4, faults=[simulate.Fault(21, simulate.GEMM, 3)])

    found = tracewh.ingest(simulate.write(job, tmp_path / "job"), tmp_path / "wh").analyze()

    result = found.to_dict()
    first, true_ns = (
        result["fixes"][0],
        simulate.step_ns(job) - simulate.step_ns_without_faults(job),
    )
    assert (first["finding"], first["rank"]) == ("straggler", 21)
    assert first["gain_ns"] == pytest.approx(true_ns, rel=0.05)
    assert len(result["replayed_ranks"]) == 16
    assert "replays 16 of the 24 ranks" in str(found)


def test_a_sample_of_ranks_is_evened_out_to_the_mean_of_all(analyze, monkeypatch):
    monkeypatch.setattr("tracewh.analysis.diagnosis.ranks.MAX_RANKS", 1)

    found = analyze.__wrapped__("uneven_stages")

    assert found.to_dict()["replayed_ranks"] == [1]
    assert gains_us(found)["pipeline_imbalance"] == pytest.approx(400, rel=0.05)


ONE_STEP = [e | {"ts": e["ts"] + 1} for e in (step(1, 0, 1000), *behind_the_host())]


FRAMES = [frame(f"a.py({n}): f", n + 1, 0.5) for n in range(300)]


@pytest.mark.parametrize(
    ("ranks", "replayed"),
    [
        ([ONE_STEP, ONE_STEP + FRAMES], [0, 1]),
        ([ONE_STEP + FRAMES, ONE_STEP], [0, 1]),
        ([[ONE_STEP[0], *FRAMES], ONE_STEP + [op("a", n + 1, 0.5) for n in range(99)]], []),
    ],
    ids=["frames last", "frames first", "many ops last"],
)
def test_the_rank_with_most_events_sets_the_room_to_replay(warehouse, monkeypatch, ranks, replayed):
    monkeypatch.setattr("tracewh.analysis.diagnosis.ranks.MAX_EVENTS", 70)

    assert warehouse(*ranks).analyze().to_dict()["replayed_ranks"] == replayed


def test_with_room_for_one_rank_a_straggler_is_a_cost_and_not_in_vain(analyze, monkeypatch):
    monkeypatch.setattr("tracewh.analysis.diagnosis.ranks.MAX_EVENTS", 12)

    found = analyze.__wrapped__("slow_gpu").to_dict()

    assert "too long to replay, so" in found["doubt"]
    assert "straggler" in {each["finding"] for each in found["costs"]}


def test_the_path_of_a_step_too_long_to_replay_is_not_suggested(warehouse, monkeypatch):
    words = ["-w", str(warehouse(ONE_STEP).path)]
    assert "tracewh critical-path" in CliRunner().invoke(analyze_command, words).output
    monkeypatch.setattr("tracewh.analysis.diagnosis.ranks.MAX_EVENTS", 10)

    printed = CliRunner().invoke(analyze_command, words).output

    assert "Ask next" in printed and "tracewh critical-path" not in printed


def test_a_memory_cap_that_leaves_ranks_out_is_named(warehouse, monkeypatch):
    monkeypatch.setenv("TRACEWH_MEMORY", "1GB")
    monkeypatch.setattr("tracewh.analysis.diagnosis.ranks._BYTES_PER_EVENT", 10_000_000)

    printed = str(warehouse(ONE_STEP, ONE_STEP, ONE_STEP).analyze())

    assert "replays 2 of the 3 ranks, as memory allows no more" in " ".join(printed.split())


def test_a_memory_cap_that_stops_the_replay_is_named_and_changes_no_cost(warehouse, monkeypatch):
    path = warehouse(ONE_STEP).path
    free = tracewh.open(path).analyze().to_dict()
    monkeypatch.setenv("TRACEWH_MEMORY", "1GB")
    monkeypatch.setattr("tracewh.analysis.diagnosis.ranks._BYTES_PER_EVENT", 40_000_000)

    capped = tracewh.open(path).analyze().to_dict()

    assert "too long to replay within the memory allowed" in capped["doubt"]
    assert capped["fixes"] == [] != free["fixes"]
    assert {each["finding"]: each["cost_ns"] for each in capped["costs"]}.items() >= {
        (each["finding"], each["cost_ns"]) for each in free["fixes"]
    }


def test_json_is_the_same_result_with_documented_keys_and_commands_that_run(tmp_path):
    traces = MORE["behind_the_host"].write(tmp_path / "it's a job")

    [printed] = json.loads(output("analyze", traces, "--format", "json", cwd=tmp_path))

    assert printed == tracewh.open(tmp_path / "warehouse").analyze().to_dict()
    keys = {*printed, *printed["fixes"][0], *printed["plan"][0], *printed["health"][0]}
    page = (ROOT / "docs/guides/diagnosis.md").read_text(encoding="utf-8")
    assert {key for key in keys if f"`{key}`" not in page} == set()
    shown = run(*shlex.split(printed["fixes"][0]["command"]))
    assert "aten::mm" in shown.stdout
